"""The linkages other than single, in linear memory."""
