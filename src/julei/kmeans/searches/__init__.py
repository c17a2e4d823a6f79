"""The exact searches for the nearest centre of dense rows, and the bounds that let rows skip them."""
