"""File formats: reading a table, and writing it back with new columns."""
