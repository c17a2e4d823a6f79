"""k-medoids."""

from julei._catalog._method import Automatic, Method
from julei._catalog._settings import K

KMEDOIDS = Method(
    "julei.kmedoids:KMedoids",
    "kmedoids",
    "k-medoids",
    settings=[K],
    needs=["k"],
    examples=[{"k": 4}, {"k": 4, "metric": "manhattan"}, {"k": 4, "metric": "cosine"}],
    automatic=Automatic("central", rank=1),
)
