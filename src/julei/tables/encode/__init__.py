"""Give each column a role, and turn the used ones into a matrix."""
