"""Refusing what can't fit in memory before it is allocated."""

import psutil


def require_memory(n_bytes: int, purpose: str, advice: str) -> None:
    """Raise MemoryError, with the size, if `purpose` needs more memory than the machine has."""
    if n_bytes > 2**26 and n_bytes > (limit := psutil.virtual_memory().total):
        raise MemoryError(
            f"{purpose} needs {n_bytes / 10**9:,.1f} GB, and this machine has {limit / 1e9:,.1f} GB. {advice}"
        )
