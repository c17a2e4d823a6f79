"""Figures of a clustering. Each function draws on Matplotlib axes, and returns them."""
