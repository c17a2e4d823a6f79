"""Vectors, loads and register tiles, from which all kernels are written."""
