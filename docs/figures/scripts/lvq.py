"""Draw lvq.png in the folder above. It needs Matplotlib: python docs/figures/scripts/lvq.py"""

from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from julei import GLVQ, LVQ

random = np.random.default_rng(0)
y = np.arange(450) % 3
along, across = random.normal(size=(2, 450)) * [[2.0], [0.3]]
X = np.column_stack([along + 1.6 * y, 0.6 * along + across - 0.3 * y])

low, high = X.min(axis=0) - 0.3, X.max(axis=0) + 0.3
grid = np.stack(np.meshgrid(*np.linspace(low, high, 600).T), axis=-1)
colors = colormaps["tab10"]
models = {
    "LVQ(1)": LVQ(1),
    "LVQ(8)": LVQ(8),
    'GLVQ(1, relevance="matrix")': GLVQ(1, relevance="matrix"),
}

figure = Figure(figsize=(9, 2.7), layout="constrained")
for axes, (title, model) in zip(figure.subplots(1, 3), models.items(), strict=True):
    model.set_params(random_state=0).fit(X, y)
    regions = model.predict(grid.reshape(-1, 2)).reshape(grid.shape[:2])
    axes.imshow(colors(regions), alpha=0.15, origin="lower", extent=(low[0], high[0], low[1], high[1]))
    axes.scatter(*X.T, s=6, c=colors(y), linewidths=0)
    axes.scatter(*model.prototypes_.T, s=60, c=colors(model.prototype_labels_), edgecolors="black")
    axes.set(title=title, xlabel=f"{model.score(X, y):.0%} of these rows right", xticks=[], yticks=[])
figure.savefig(Path(__file__).parents[1] / "lvq.png", dpi=100, metadata={"Software": None})
