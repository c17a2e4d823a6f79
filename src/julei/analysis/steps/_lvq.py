"""LVQ from given rows, and the textbook's training: one row a round, at a constant rate."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from julei._backends.arrays import Array, Floats
from julei._messages import InputError
from julei.analysis.fitting._options import Options
from julei.analysis.steps._tracer import Tracer, check_size
from julei.report._steps import Round, Steps

RATE, N_ROUNDS = 0.1, 400


@dataclass(frozen=True, eq=False)
class Schedule:
    """How prototypes are trained: from which positions, if any are given, and whether as in the textbook."""

    start: Array | None = None
    is_stepped: bool = False

    @classmethod
    def of(
        cls, tracer: Tracer, classes: Array, names: list[str], per_class: int, options: Options
    ) -> "Schedule":
        start = None
        if options.init:
            if per_class > 1:
                raise InputError("{--init} names every prototype, so leave {--prototypes-per-class} out.")
            start = tracer.positions(options.init)
            if lacking := [name for label, name in enumerate(names) if label not in classes[start]]:
                raise InputError(
                    "{--init} needs a row of each class, and has none of {names!r}.", names=lacking
                )
        elif options.steps:
            members = [np.flatnonzero(classes == label) for label in range(len(names))]
            start = np.concatenate([tracer.draw(per_class, options.seed, among) for among in members])
        if options.steps and start is not None:
            check_size(len(tracer.points.matrix), tracer.points.matrix.shape[1], len(start))
        return cls(start, options.steps)

    def without(self, is_held: Array, classes: Array) -> "Schedule":
        """Return the schedule for the rows that aren't held out. A held start gives way to a row of its class."""
        if self.start is None:
            return self
        kept = np.flatnonzero(~is_held)
        start = [int(row) for row in self.start if not is_held[row]]
        for row in self.start[is_held[self.start]]:
            start += np.setdiff1d(kept[classes[kept] == classes[row]], start)[:1].tolist()
        return replace(self, start=np.searchsorted(kept, start))

    def fit(self, model: Any, X: Floats, classes: Array) -> Any:
        """Return a trained copy of the model."""
        model = self._started(model, X, classes)
        if not self.is_stepped:
            return model.fit(X, classes)
        order = np.arange(N_ROUNDS) % len(X)
        return model.partial_fit(X[order], classes[order])

    def _started(self, model: Any, X: Floats, classes: Array) -> Any:
        model = clone(model)
        if self.start is not None:
            model.set_params(initial_prototypes=X[self.start], initial_labels=classes[self.start])
        return model.set_params(learning_rate=RATE) if self.is_stepped else model

    def steps(self, model: Any, tracer: Tracer, classes: Array, names: list[str]) -> Steps | None:
        if not self.is_stepped or self.start is None:
            return None
        X, labels = tracer.points.matrix, classes[self.start]
        stepper, prototypes = self._started(model, X, classes), X[self.start]
        rounds = [Round(round=0, centers=tracer.cells(prototypes), places=tracer.place(prototypes))]
        for index in range(N_ROUNDS):
            row = index % len(X)
            distances = np.linalg.norm(prototypes - X[row], axis=1)
            prototypes = stepper.partial_fit(X[[row]], classes[[row]]).prototypes_
            rounds.append(
                Round(
                    round=index + 1,
                    clusters=tracer.members(stepper.assign(X), len(labels)),
                    centers=tracer.cells(prototypes),
                    row=int(tracer.numbers[row]),
                    distances=distances.tolist(),
                    nearest=int(distances.argmin()) + 1,
                    is_pulled=bool(labels[distances.argmin()] == classes[row]),
                    places=tracer.place(prototypes),
                )
            )
        classes_of = [names[label] for label in labels]
        return tracer.steps(
            "lvq", start_rows=tracer.rows(self.start), classes=classes_of, rate=RATE, rounds=rounds
        )
