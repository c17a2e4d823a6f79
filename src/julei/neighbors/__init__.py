"""Searches among the rows of a dataset, under any metric, in linear memory. `knn` is the public one.

No result depends on the number of threads or on the kind of index. Rows are compared by their reduced distances,
and a tie goes to the lowest row.

Whole answers, by row
---------------------
- `closest_foreign_pair(data, labels, threads)` and `spanning_tree(data, threads, min_samples=)`.
- `nearest_neighbors(index, k, threads, new=)` and `core_distances(index, k, threads, new=)`, where `index` is
  `build_index(data, threads)` and `new` is `data.meet(X, threads)`.
- `closest_rows(index, new, threads)`, for `predict`.
- `neighbor_graph(data, k, threads, exact=)`, which for wide rows leaves the index aside.

Writing a search
----------------
An index reorders the rows so that near ones share a tile. Kernels work on *positions*: `index.order[position]` is
the row, tile t holds the positions from `t * WIDTH`, and `index.by_row` puts results back in order.

`index.own(positions)` and `index.visiting(new, threads)` give `Queries`, and `index.map(task, queries, threads)`
calls `task(traversal, block)` for each block of them. The task's kernel takes sixteen queries at a time, one a lane:

    for first in range(0, len(traversal.queries.members), WIDTH):
        count = begin(traversal, first, radius.limit, False)
        while True:
            tile, lanes = next_tile(traversal)
            if lanes == 0:
                break
            while lanes:
                lane, lanes = lowest_bit(lanes), lanes & (lanes - 1)
                hits = within(traversal, radius, first, lane, tile)  # or measure(traversal, lane, tile)

The query of a lane is `traversal.queries.members[first + lane]`: an indexed row's position, or a new row's number.
Its own tile comes first, and near tiles tend to come before far ones. The kernel steers the traversal like this:

- Lowering `traversal.limits[lane]` narrows a search, and `RETIRED` ends it.
  With `traversal.ties[lane]` at the best row so far, equal rows are skipped too, however many they are.
- On `index.labelled(labels)`, a lane skips every subtree whose rows all have `traversal.labels[lane]`: those of its
  own component, say, or those that are not core rows.
- With `onward`, the last argument of `begin`, indexed rows meet most pairs once and not twice.
"""

from julei.neighbors._graph import NeighborGraph, knn

__all__ = ["NeighborGraph", "knn"]
