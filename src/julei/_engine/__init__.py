"""Compilation, vectors, tiles, threads, checks and progress. Nothing here knows about clustering."""
