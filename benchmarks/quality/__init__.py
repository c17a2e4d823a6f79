"""How well the automatic choice, and its peers, recover the known classes of real data sets."""

from benchmarks import sentences

PACKAGES = ("h5py", "igraph", "pandas", "scikit-learn", "umap-learn>=0.6", *sentences.PACKAGES)
