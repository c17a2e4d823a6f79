"""The compiled code that measures distances."""
