"""Tables that the kmodes package was run on.

With it installed, write kmodes_package.json: python -m tests.frozen.kmodes_package
"""

import json
from pathlib import Path

import numpy as np

RESULTS = Path(__file__).with_suffix(".json")
N_CLUSTERS, N_NUMBERS, CATEGORICAL = 4, 3, list(range(3, 11))
NOISES = (0.1, 0.4, 0.6)


def table(noise):
    """Return three standardised numbers and eight codes, a share of which are random, and a weight for each row."""
    random = np.random.RandomState(0)
    groups = np.arange(240) % N_CLUSTERS
    numbers = random.normal(size=(N_CLUSTERS, N_NUMBERS))[groups] + random.normal(
        0, 2 * noise, (240, N_NUMBERS)
    )
    codes = random.randint(5, size=(N_CLUSTERS, 8))[groups]
    codes = np.where(random.random_sample(codes.shape) < noise, random.randint(5, size=codes.shape), codes)
    return np.hstack([(numbers - numbers.mean(axis=0)) / numbers.std(axis=0), codes]), random.randint(
        1, 4, 240
    )


def results(KModes, KPrototypes, noise):
    """Fit either library, in the same words, from the first rows and by its defaults."""
    (X, weights), k = table(noise), N_CLUSTERS
    codes, weights = X[:, N_NUMBERS:].astype(int), weights.tolist()
    start = [X[:k, :N_NUMBERS].copy(), codes[:k].copy()]
    models = {
        "modes, given": KModes(k, init=codes[:k].copy()).fit(codes, sample_weight=weights),
        "modes, Cao": KModes(k, n_init=1).fit(codes),
        "modes": KModes(k, random_state=0).fit(codes),
        "prototypes, given": KPrototypes(k, init=start, gamma=0.5).fit(
            X, categorical=CATEGORICAL, sample_weight=weights
        ),
        "prototypes": KPrototypes(k, random_state=0).fit(X, categorical=CATEGORICAL),
    }
    return {
        name: {
            "cost": float(model.cost_),
            "labels": "".join(map(str, model.labels_)),
            "centroids": model.cluster_centroids_.tolist(),
        }
        for name, model in models.items()
    }


if __name__ == "__main__":
    import kmodes
    from kmodes.kmodes import KModes
    from kmodes.kprototypes import KPrototypes

    found = {str(noise): results(KModes, KPrototypes, noise) for noise in NOISES}
    RESULTS.write_text(json.dumps({"kmodes": kmodes.__version__, "results": found}) + "\n")
