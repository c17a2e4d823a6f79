"""The steps of a search of wide rows, which a sample's exact neighbours steer.

1. The rows are quantized, as coarsely as the sample allows.
2. Each row joins its nearest k-means cells: so many that most of the sample's neighbours share one with it.
3. For an approximate result, nearest-neighbour descent improves the lists until the sample's recall is high, or stops
   rising. For an exact one, every pair meets once in integers, with those lists as the bar.
"""

from threading import Lock

import numpy as np

from julei._backends.arrays import Array
from julei._backends.threads import Block, Threads, split
from julei._simd.byte_products import HAS_BYTE_PRODUCTS
from julei._simd.host import CODES_PER_LANE, LANES
from julei.neighbors._foreign import Exits
from julei.neighbors.wide._cells import NO_KEY, cut_crowded, find_centers, nearest_keys, search_cells
from julei.neighbors.wide._codes import QuantizedTiles, Quantizer
from julei.neighbors.wide._descent import MAX_CELLS, Candidates, descend
from julei.neighbors.wide._exact import ExactLists, Wanted, contending_pairs, measure_pairs

_SAMPLE = 512
_MAX_CONTENDERS = 0.02  # of all pairs; if the integers rule out fewer, a tree's search is faster
_MAX_BYTE_CONTENDERS, _MIN_BYTE_FEATURES = 0.004, 64  # beyond these, AVX2 is faster with 16 bits than with 8
_MET_SHARE = 0.78  # of the sample's neighbours
_MIN_CELLS = 3  # of one row
_MIN_CROWDING = 3  # A cell of up to this many times the mean size is never cut.
_MAX_CUT_SHARE = 0.2  # of the sample's neighbours, that cutting cells may part from it
_WANTED_RECALL = 0.85
_MIN_GAIN = 0.01  # in recall, for one more iteration
_MIN_CANDIDATES = 20
_QUERIES = 2048  # whose lists are measured in one task
_SCAN_WORK = 2**33  # products of lanes in a task, after which Ctrl-C is still prompt


def beats_index(n_rows: int, n_features: int, unpruned_share: float) -> bool:
    """Return whether an exact search is faster than that of an index whose prefilter meets a share of the pairs."""
    by_index = n_rows * unpruned_share * (1 + n_features / 12)  # roughly a row's cycles
    return by_index > 55_000 + 200 * n_features + n_rows * (0.6 + n_features / 24 / CODES_PER_LANE)


def _met_share(cells: Array) -> float:
    """Return the share of the rows that are in a cell with the first of their list, given all their cells."""
    return float((cells[:, :1, :, None] == cells[:, 1:, None, :]).any(axis=(2, 3)).mean())


class WideSearch:
    """Finds each row's k nearest rows, itself among them. The coordinates are a C-ordered array of floats."""

    def __init__(self, coordinates: Array, k: int, threads: Threads) -> None:
        self._coordinates, self._k, self._threads = coordinates, k, threads
        drawn = np.random.default_rng(0).choice(
            len(coordinates), min(_SAMPLE, len(coordinates)), replace=False
        )
        self._sample, self._quantizer = drawn.astype(np.int32), Quantizer.of(coordinates, threads)
        may_use_bytes = HAS_BYTE_PRODUCTS and coordinates.shape[1] >= _MIN_BYTE_FEATURES
        if not (may_use_bytes and self._quantize(as_bytes=True)):
            self._quantize(as_bytes=False)

    def _quantize(self, *, as_bytes: bool) -> bool:
        """Quantize the rows, and return whether that is fine enough to find the sample's neighbours."""
        self._quantizer = self._quantizer._replace(as_bytes=as_bytes)
        self._rows = self._quantizer.quantize(self._coordinates, self._threads)
        self._truth = self._search_sample(_MAX_BYTE_CONTENDERS if as_bytes else _MAX_CONTENDERS)
        return self.pays

    @property
    def pays(self) -> bool:
        """Whether the integers tell near rows from far ones. They don't among tight groups, or many equal rows."""
        return self._truth is not None

    def approximate(self) -> tuple[ExactLists, float]:
        """Return the lists, with exact distances, and the share of the sample's other neighbours that they have."""
        state, order = self._search_cells(is_rough=False)
        recall = self._recall(state.keys)
        while recall < 1:
            descend(self._rows, state, order, self._threads)
            before, recall = recall, self._recall(state.keys)
            if recall >= _WANTED_RECALL or recall < before + _MIN_GAIN:
                break
        return self._measured(state.keys, order), recall

    def exact(self) -> ExactLists:
        """Return the exact lists. After this, `find_exits` may be called."""
        state, order = self._search_cells(is_rough=True)  # The scan finds what these miss.
        lists, scale, lock = self._measured(state.keys, order), self._quantizer.scale, Lock()
        del state
        lists.add(order, order, np.zeros(len(order)))  # The scan pairs no row with itself.
        self._tiles = tiles = QuantizedTiles.of(self._rows, order, self._threads)
        positions = np.argsort(order)
        # Limits only fall, and an older one only lets more pairs be measured, so threads may read them at any time.
        by_tiles = Wanted(limits := lists.limits(tiles.rows, scale), tiles.rows)

        def scan(block: Block) -> None:
            queries = order[block.start * LANES : block.stop * LANES]
            own = Wanted(lists.limits(queries, scale), queries)
            for rows, others in contending_pairs(self._rows, queries, own, tiles, by_tiles, block.start):
                squares = measure_pairs(self._coordinates, rows, others)
                with lock:
                    lists.add(rows, others, squares)
                    lists.add(others, rows, squares)
                    limits.flat[positions[others]] = lists.limits(others, scale)
                    own.limits[:] = lists.limits(queries, scale)

        self._threads.map(scan, split(len(tiles.rows), self._max_queries // LANES))
        return lists

    def find_exits(self, exits: Exits, rows: Array) -> None:
        """Fill in the exits of some rows whose partners are unknown. Positions are rows here."""
        lightest, scale = ExactLists(exits.weights[:, None], exits.partners[:, None]), self._quantizer.scale
        by_tiles = Wanted.nothing(exits.labels[self._tiles.rows])

        def scan(block: Block) -> None:
            queries = rows[slice(*block)]
            labels = exits.labels[queries]
            exits.weights[queries] = np.nextafter(exits.ceilings[labels], np.inf)  # so that a tie is found
            own = Wanted(lightest.limits(queries, scale), labels)
            for some, others in contending_pairs(self._rows, queries, own, self._tiles, by_tiles, 0):
                cores = np.maximum(exits.cores[some], exits.cores[others])
                best = exits.weights[some]
                could_win = (cores < best) | ((cores == best) & (others < exits.partners[some]))
                some, others, cores = some[could_win], others[could_win], cores[could_win]
                lightest.add(some, others, np.maximum(measure_pairs(self._coordinates, some, others), cores))
                own.limits[:] = lightest.limits(queries, scale)
            np.minimum.at(exits.ceilings, labels, exits.weights[queries])

        size = np.clip(-(-len(rows) // self._threads.count), 1, self._max_queries)
        self._threads.map(scan, split(len(rows), int(size)))

    @property
    def _max_queries(self) -> int:
        return LANES * int(np.clip(_SCAN_WORK // self._tiles.codes.size // LANES, 1, 512 // LANES))

    def _search_sample(self, max_share: float) -> ExactLists | None:
        """Return the sample's exact lists, or None if more than a share of the pairs contend."""
        n_rows, sample = len(self._coordinates), self._sample
        tiles = QuantizedTiles.of(self._rows, np.arange(n_rows), self._threads)
        nearest = nearest_keys(self._rows, sample, tiles, self._k, self._threads).astype(np.int32)
        lists = ExactLists.empty(len(sample), self._k)
        indices = np.zeros(n_rows, np.int32)
        indices[sample] = np.arange(len(sample))
        by_tiles = Wanted.nothing(tiles.rows)

        def add(rows: Array, others: Array) -> None:
            lists.add(indices[rows], others, measure_pairs(self._coordinates, rows, others))

        def search(block: Block) -> bool:
            queries = sample[slice(*block)]
            add(queries.repeat(self._k), nearest[slice(*block)].reshape(-1))
            add(queries, queries)
            own = Wanted(lists.limits(indices[queries], self._quantizer.scale), queries)
            allowance = len(queries) * (4 * self._k + max_share * n_rows)
            for rows, others in contending_pairs(self._rows, queries, own, tiles, by_tiles, 0):
                if (allowance := allowance - len(rows)) < 0:
                    return False
                add(rows, others)
            return True

        return lists if all(self._threads.map(search, split(len(sample), 128))) else None

    def _search_cells(self, *, is_rough: bool) -> tuple[Candidates, Array]:
        """Return the first candidates, and an order of the rows in which near ones follow each other."""
        rows, threads, every = self._rows, self._threads, np.arange(len(self._coordinates))
        centers = find_centers(self._coordinates, rows, self._quantizer, threads)
        count = self._count_cells(centers, _MIN_CELLS if is_rough else MAX_CELLS)
        cells = nearest_keys(rows, every, centers, count, threads).astype(np.int32)
        order = np.argsort(cells[:, 0].astype(np.uint16), kind="stable").astype(np.int32)
        cells, members = self._cut_cells(cells, order, 1 if is_rough else _MAX_CUT_SHARE)
        keys = search_cells(rows, members, max(self._k + 2, _MIN_CANDIDATES), threads)
        if len(short := np.flatnonzero(keys[:, -1] == NO_KEY)):  # whose cells are too small
            keys[short] = nearest_keys(
                rows, short, QuantizedTiles.of(rows, every, threads), keys.shape[1], threads
            )
        cells = np.pad(cells, ((0, 0), (0, MAX_CELLS - cells.shape[1])), "edge")
        return Candidates(keys, np.ones(keys.shape, bool), cells), order

    def _count_cells(self, centers: QuantizedTiles, limit: int) -> int:
        """Return how many cells each row must join, for the wanted share of the sample's neighbours to meet it."""
        max_cells = min(limit, int(np.count_nonzero(centers.rows >= 0)))
        if not (counts := range(_MIN_CELLS, max_cells)):
            return max_cells
        listed = self._true_lists()
        cells = nearest_keys(self._rows, listed.reshape(-1), centers, max_cells, self._threads)
        cells = cells.astype(np.int32).reshape(*listed.shape, -1)
        return next((count for count in counts if _met_share(cells[..., :count]) >= _MET_SHARE), max_cells)

    def _cut_cells(self, cells: Array, order: Array, max_share: float) -> tuple[Array, list[Array]]:
        """Cut up the crowded cells, whose cost is quadratic, as long as that parts at most a share of the neighbours.

        Where rows differ in length, the short ones are everyone's neighbours, and their cell must stay whole.
        """
        listed, max_size = self._true_lists(), 1 + _MIN_CROWDING * cells.size // (1 + int(cells.max()))
        min_met = _met_share(cells[listed]) - max_share
        while True:
            numbers, members = cut_crowded(cells, order, max_size)
            if _met_share(numbers[listed]) >= min_met:
                return numbers, members
            max_size *= 2

    def _true_lists(self) -> Array:
        """Return each row of the sample, followed by its neighbours."""
        assert self._truth is not None
        return np.column_stack([self._sample, self._truth.rows[:, 1:]])

    def _candidates(self, keys: Array, queries: Array) -> tuple[Array, Array]:
        """Return the pairs that are worth measuring. The estimates may misorder the last few."""
        others = keys[queries, : self._k + 2].astype(np.int32)
        return queries.repeat(others.shape[1]), others.reshape(-1)

    def _recall(self, keys: Array) -> float:
        """A row that ties with the last true neighbour counts as one."""
        assert self._truth is not None
        squares = measure_pairs(self._coordinates, *self._candidates(keys, self._sample))
        n_found = (squares.reshape(len(self._sample), -1) <= self._truth.squares[:, -1:]).sum(axis=1)
        return float((n_found.clip(1, self._k) - 1).mean() / (self._k - 1))

    def _measured(self, keys: Array, order: Array) -> ExactLists:
        lists = ExactLists.empty(len(keys), self._k)

        def fill(block: Block) -> None:
            rows, others = self._candidates(keys, order[slice(*block)])
            lists.add(rows, others, measure_pairs(self._coordinates, rows, others))

        self._threads.map(fill, split(len(keys), _QUERIES))
        return lists
