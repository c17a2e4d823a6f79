"""The candidates of a search, in the order of their scores."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array
from julei._messages.progress import Advance
from julei.analysis.selection._counts import EVERY_K
from julei.analysis.selection._families import Trial
from julei.analysis.selection._gap import inertia_share
from julei.analysis.selection._score import Scorer
from julei.analysis.selection._stability import FEW_RESAMPLES
from julei.report import STABLE, Candidate, Search

NEARLY = 0.9  # of the best score, within which stable clusters beat unstable ones
_STEADY = 0.85  # a stability that is safe although it is measured on few resamples


class Entry(NamedTuple):
    trial: Trial
    candidate: Candidate
    merit: float  # the score without what clear gaps add

    @property
    def gains_by_gaps(self) -> bool:
        return self.candidate.score > self.merit


@dataclass
class CandidateRanking:
    rule: str
    advance: Advance
    entries: list[Entry] = field(default_factory=list)  # the best first; of equals, the earliest

    def add(
        self,
        trial: Trial,
        score: float,
        evidence: dict[str, float],
        merit: float | None = None,
        coordinates: Array | None = None,
    ) -> float:
        count = trial.options.k or len(np.unique(trial.labels))
        if (spec := trial.points.spec).is_euclidean or (coordinates is None and not spec.skips_missing):
            coordinates = trial.points.matrix  # the scorer's are dithered
        share = None if coordinates is None else inertia_share(coordinates, trial.labels)
        candidate = Candidate(trial.options.method, trial.parameters, count, score, evidence, share)
        self.entries.append(Entry(trial, candidate, score if merit is None else merit))
        self.entries.sort(key=lambda entry: -entry.candidate.score)
        self.advance(1)
        return score

    def judge(self, trial: Trial, scorer: Scorer) -> float:
        """Add a trial with the score that suits any method, and return that score."""
        score = scorer.score(trial.labels)
        shown = {"silhouette": score.silhouette, "cohesion": score.cohesion}
        if score.evidence is not None:
            shown["separation"] = score.evidence.separation
        return self.add(trial, score.value, shown, score.distinctness, scorer.density.coordinates)

    def led_by(self, chosen: Entry) -> "CandidateRanking":
        return replace(self, entries=[chosen, *(entry for entry in self.entries if entry is not chosen)])

    def steadier(self) -> Iterator[Entry]:
        """If a cluster of the first entry is unstable, yield entries that are stable and score nearly as well."""
        best = self.entries[0]
        if min(best.trial.resampling.stability() or [1]) >= STABLE:
            return
        counts = {best.candidate.n_clusters}
        for entry in self.entries:
            k, score = entry.candidate.n_clusters, entry.candidate.score
            if k not in counts and k <= EVERY_K and score >= NEARLY * best.candidate.score:
                counts.add(k)
                if min(entry.trial.resampling.stability(FEW_RESAMPLES) or [0]) >= _STEADY:
                    yield entry

    def report(self, n_rows: int) -> Search | None:
        """Return what is reported of the search, unless there was nothing to compare."""
        candidates = [entry.candidate for entry in self.entries]
        return Search(candidates, n_rows, self.rule) if len(candidates) > 1 else None
