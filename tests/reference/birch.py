"""BIRCH's tree, in which an entry is the list of its rows."""

from dataclasses import dataclass

import numpy as np

from tests.reference.kmeans import nearest, squared_distances


@dataclass
class Entry:
    rows: list
    child: list | None = None


def centers(entries):
    return np.array([np.mean(entry.rows, axis=0) for entry in entries])


def radius(rows):
    return np.sqrt(np.var(rows, axis=0).sum())


def halves(node):
    squared = squared_distances(centers(node), centers(node))
    first, second = np.unravel_index(squared.argmax(), squared.shape)
    is_first = squared[first] < squared[second]
    is_first[first] = True
    groups = ([node[slot] for slot in np.flatnonzero(side)] for side in (is_first, ~is_first))
    return [Entry([row for entry in group for row in entry.rows], group) for group in groups]


def insert(node, row, threshold, branching_factor):
    slot = nearest([row], centers(node))[0]
    entry = node[slot]
    if entry.child is None and radius([*entry.rows, row]) > threshold:
        node.append(Entry([row]))
        return
    entry.rows.append(row)
    if entry.child:
        insert(entry.child, row, threshold, branching_factor)
        if len(entry.child) > branching_factor:
            node[slot], last = halves(entry.child)
            node.append(last)


def leaves(node):
    return [leaf for entry in node for leaf in (leaves(entry.child) if entry.child else [entry])]


def subclusters(X, threshold, branching_factor):
    first, *others = np.asarray(X, float)
    root = [Entry([first])]
    for row in others:
        insert(root, row, threshold, branching_factor)
        root = halves(root) if len(root) > branching_factor else root
    return leaves(root)
