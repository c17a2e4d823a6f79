"""The nearest neighbours of every row, among Euclidean rows that are too wide for a tree to prune."""
