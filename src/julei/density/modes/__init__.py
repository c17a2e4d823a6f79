"""Mean shift: clusters about the modes of the density."""
