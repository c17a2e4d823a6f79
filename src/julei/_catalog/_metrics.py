"""The metrics of `analyze` and of the command. `julei.distances` computes them."""

from dataclasses import KW_ONLY, dataclass
from functools import partial

from julei._messages import fragment


@dataclass(frozen=True)
class MetricSpec:
    """What an analysis must know about a metric."""

    name: str  # the value of --metric; saved files hold it
    title: str  # as in "under the ... distance"
    unit: str  # how to read a distance; a template, whose fact is the unit of the scaled columns
    _: KW_ONLY
    purpose: str = "on standardised columns"  # for --help
    category_distance: float | None = None  # between rows that differ in one category, where that is fixed
    scale: float = 1.0  # the user's units of distance in one of the library's
    has_mean: bool = True
    is_euclidean: bool = False  # on the encoded columns as they are
    whitens: bool = False  # it is Euclidean after a linear map that all the rows define
    is_angular: bool = False  # it compares directions, so a row of zeros has no distance
    centers_rows: bool = False  # it first subtracts each row's mean, so a constant row has no distance
    is_geographic: bool = False  # it takes a latitude and a longitude
    is_precomputed: bool = False  # the table holds the distances, with a column for each row
    counts_mismatches: bool = False  # it takes every value as a category
    compares_sets: bool = False  # it takes every value as present or absent
    skips_missing: bool = False  # Gower's rules: NaN stays, a range scales, and a category is one column
    learns_from_classes: bool = False  # the encoding does so, and its rows are measured as Euclidean
    takes_scale: bool = True  # --scale applies
    takes_float32: bool = False  # a large table may be encoded in single precision
    on_dask: bool = True  # a chunk of rows can be measured without the others

    @property
    def mixes_columns(self) -> bool:
        """Whether a distance is not made of one term for each column."""
        return self.whitens or self.is_angular or self.is_geographic or self.is_precomputed


_BY_COLUMN = partial(MetricSpec, takes_float32=True)
_OF_CATEGORIES = partial(MetricSpec, purpose="for categories", has_mean=False, on_dask=False)
_OF_MIXED = partial(MetricSpec, purpose="for mixed columns")

_ENTRIES = [
    _BY_COLUMN("euclidean", "Euclidean", "in {unit}", category_distance=0.71, is_euclidean=True),
    _BY_COLUMN("sqeuclidean", "squared Euclidean", "in squared {unit}", category_distance=0.5),
    _BY_COLUMN("manhattan", "Manhattan", "in {unit}", category_distance=1),
    _BY_COLUMN("chebyshev", "Chebyshev", "in {unit}", category_distance=0.5),
    MetricSpec("mahalanobis", "Mahalanobis", "in standard deviations", whitens=True, on_dask=False),
    MetricSpec("cosine", "cosine", "from 0 to 2", is_angular=True, takes_float32=True),
    MetricSpec("correlation", "correlation", "from 0 to 2", is_angular=True, centers_rows=True),
    _OF_MIXED("gower", "Gower", "from 0 to 1", has_mean=False, skips_missing=True, on_dask=False),
    _OF_MIXED(
        "minkovdm",
        "MinkovDM",
        "in {unit} and shares of classes",
        is_euclidean=True,
        learns_from_classes=True,
        takes_float32=True,
    ),
    _OF_CATEGORIES("hamming", "Hamming", "as the share of columns that differ", counts_mismatches=True),
    _OF_CATEGORIES("jaccard", "Jaccard", "from 0 to 1", compares_sets=True, takes_scale=False),
    MetricSpec(
        "haversine",
        "haversine",
        "in kilometres",
        purpose="for latitude and longitude in degrees",
        scale=6371.0088,  # the Earth's mean radius
        is_geographic=True,
        takes_scale=False,
    ),
    MetricSpec(
        "precomputed",
        "given",
        "in the table's units",
        purpose="for a square table of distances",
        has_mean=False,
        is_precomputed=True,
        takes_scale=False,
        on_dask=False,
    ),
]
METRICS = {entry.name: entry for entry in _ENTRIES}

# The library's other metrics, each with the reason why an analysis doesn't take it.
ONLY_FOR_ESTIMATORS = {
    "minkowski": fragment("manhattan, euclidean and chebyshev are its p = 1, 2 and infinity"),
}
