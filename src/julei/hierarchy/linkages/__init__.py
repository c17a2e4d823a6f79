"""Complete, average, weighted, Ward, centroid and median linkage, in linear memory.

Every linkage runs the one loop in `_greedy`: merge the closest pair of clusters, and find the union's nearest
neighbour. `_queue` holds the live clusters and a heap of those distances. The loop needs two operations,
*search* and *join*, and `_agglomerate` chooses among three representations of clusters that have them:

- `_lance_williams`: the textbook's matrix of distances, for few clusters or a precomputed matrix. Read it first.
- `_centroids`: a point for each cluster, for Ward, centroid and median linkage. The points are in a k-d tree,
  which `_centroid_index` keeps up to date and `_centroid_search` searches.
- `_members`: a list of rows for each cluster, for complete, average and weighted linkage, until few enough are
  left for a matrix. `_sweep` measures between the lists. Far clusters are ruled out by lower bounds, either from the
  centroids (`_geometry`) or from a graph of the closest pairs (`_link_graph`, built by `_graph_builder`), and
  `_strategy` chooses between those two.

`_along_edges` is a loop of its own, for merges that must follow the edges of a user's graph.

A *link* is the linkage between a cluster and one row, or between two sets of rows: the maximum of their distances
for complete linkage, and otherwise their weighted mean.
"""
