"""k-prototypes and k-modes."""
