"""A cache for each of Dask's blocks, which lasts from one pass to the next."""

from typing import Any


class BlockCache:
    """Holds one item next to a block. The item only saves time, and may be lost.

    Dask holds it like any result, but it is empty after being moved, spilled or made again. A task takes the
    item out while it works, so one that fails, or runs twice at once, leaves nothing half done.
    """

    def __init__(self, n_bytes: int, *_near: Any) -> None:
        self._n_bytes = n_bytes
        self._items: list[Any] = []

    def take(self) -> Any:
        try:
            return self._items.pop()
        except IndexError:
            return None

    def put(self, item: Any) -> None:
        self._items = [item]

    def __sizeof__(self) -> int:
        return self._n_bytes

    def __reduce__(self) -> tuple[Any, ...]:
        return BlockCache, (self._n_bytes,)
