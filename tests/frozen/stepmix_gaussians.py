"""StepMix's diagonal mixture of the rows with missing cells in mclust.json, from the same start.

With StepMix installed, write stepmix_gaussians.json: python -m tests.frozen.stepmix_gaussians
"""

import json
from pathlib import Path

import numpy as np

if __name__ == "__main__":
    from stepmix import StepMix

    frozen = json.loads(Path(__file__).with_name("mclust.json").read_text())
    X = np.array(frozen["holes"], float)
    model = StepMix(3, measurement="gaussian_diag_nan", verbose=0, progress_bar=0, random_state=0).fit(X)
    start = {"means": np.array(frozen["means"], float), "covariances": np.ones((3, 4))}
    model.set_parameters(model.get_parameters() | {"weights": np.full(3, 1 / 3), "measurement": start})
    for _ in range(2000):
        model._m_step(X, np.exp(model._e_step(X)[1]))
    found = {"score": model.score(X), "means": model.get_parameters()["measurement"]["means"].tolist()}
    Path(__file__).with_suffix(".json").write_text(json.dumps(found) + "\n")
