"""The rows that hold julei to limits of time, memory and quality. `rows/__init__.py` lists them."""
