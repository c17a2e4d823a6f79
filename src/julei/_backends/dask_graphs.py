"""Dask's graphs as plain dicts of tasks. A delayed call for each of many tasks would copy the graph each time."""

import sys
import uuid
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph

Graph = dict[Hashable, Any]

FAN = 16  # results that one task joins


class Keyed(NamedTuple):
    """A key, a future or a constant for each block, and the graph that has the keys."""

    graph: Graph
    items: Sequence[Any]

    @classmethod
    def of(cls, results: list[Any], source: Any = None) -> "Keyed":
        """Return the keys of delayed results. `source` is any collection that they were cut from."""
        graphs = {id(result.dask): result.dask for result in results}.values()
        graph = HighLevelGraph.merge(*graphs).to_dict()
        futures = futures_of(source)  # optimising drops them, and leaves their keys as plain tuples
        return cls(graph | futures, [futures.get(result.key, result.key) for result in results])


def new_name(job: str) -> str:
    return f"julei-{job}-{uuid.uuid4().hex}"


def add_tasks(graph: Graph, job: str, calls: Iterable[Any]) -> list[Hashable]:
    """Return the keys of some new tasks. Dask times tasks by their job, and schedules them by that."""
    name = new_name(job)
    tasks: Graph = {(name, number): call for number, call in enumerate(calls)}
    graph.update(tasks)
    return list(tasks)


def add_tree(graph: Graph, keys: Sequence[Hashable], join: Callable[[list[Any]], Any]) -> Hashable:
    """Return the key of all results joined. The tree is fixed, so it doesn't matter which worker ends first."""
    while len(keys) > 1:
        keys = add_tasks(graph, "sum", [(join, list(keys[at : at + FAN])) for at in range(0, len(keys), FAN)])
    return keys[0]


def as_delayed(graph: Graph, keys: Iterable[Hashable]) -> list[Any]:
    name = new_name("layer")
    layers = HighLevelGraph.from_collections(name, graph)
    return [Delayed(key, layers, layer=name) for key in keys]


def futures_of(collection: Any) -> Graph:
    """Return the persisted blocks that a collection rests on."""
    if "distributed" not in sys.modules or not hasattr(type(collection), "__dask_graph__"):
        return {}
    return {future.key: future for future in sys.modules["distributed"].futures_of(collection)}
