"""Mini-batch k-means."""

from julei._catalog._method import Method
from julei._catalog._settings import K, Setting

MINIBATCH = Method(
    "julei.kmeans:MiniBatchKMeans",
    "minibatch",
    "mini-batch k-means",
    settings=[K, Setting("batch_size", int, "the rows in each random batch", default=1024, min=1)],
    needs=["k"],
    takes=lambda metric: metric.is_euclidean,
    takes_float32=True,
)
