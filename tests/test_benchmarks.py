"""How the benchmarks judge and report. Nothing is timed here."""

from functools import partial

import numpy as np
import pytest

from benchmarks import command, page, results, standing
from benchmarks.model import Contender, Limits, Race, Reading, Settings, SkipError, relative_error
from benchmarks.rows import ROWS, kmeans, kmeans_fits


def race(row, data, ratio, floor=1, target=None):
    goals = {"floor": floor, "target": target, "agrees": True, "passed": ratio >= floor}
    return {"row": row, "work": "work", "data": data, "ratio": ratio} | goals


@pytest.mark.parametrize("path", page.PAGES, ids=lambda path: path.name)
def test_the_page_shows_the_recorded_results(path):
    text = path.read_text(encoding="utf-8")
    assert page.filled(text, results.load()) == text


def test_the_headline_has_the_real_rows_family_by_family():
    races = [{"row": name} for name in ("K1", "RAa", "R1a", "RH1", "RH2", "RK1a", "M1")]
    assert [race["row"] for race in results.headline_of(races)] == ["RK1a", "RH1", "RH2", "RAa"]
    headline = results.headline_of([{"row": row.name, "is": row} for row in ROWS])
    assert all(isinstance(race["is"], Race) and race["is"].is_real for race in headline)


def test_lettered_rows_meet_a_goal_only_together_and_real_data_is_not_counted():
    races = [race("A1a", "blobs", 9, 2, 8), race("A1b", "blobs", 3, 2, 8), race("A2", "blobs", 1.5, 2, 8)]
    races += [race("A2", "uniform", 1), race("R1a", "real", 0.9)]
    counts = [line[1:] for line in standing.tally(races)]
    assert counts == [["1 of 2", "2 of 3"], ["0 of 2", "1 of 3"], ["1 of 1", "1 of 1"]]
    assert "furthest first:** A2, A1b" in standing.weakest(races, [])


@pytest.mark.parametrize(
    ("error", "n_failed", "recorded"), [(None, 0, ["row"]), (SkipError, 0, []), (MemoryError, 1, [])]
)
def test_a_row_is_recorded_unless_it_skips_or_crashes_and_neither_ends_the_run(
    error, n_failed, recorded, monkeypatch
):
    def measure(settings):
        yield Reading("what", 1, 2)
        if error:
            raise error

    keys = []
    monkeypatch.setattr(results, "machine", lambda packages: {})
    monkeypatch.setattr(results, "replace", lambda key, entry: key)
    monkeypatch.setattr(page, "write", keys.append)
    assert len(command.run_row(Limits("row", "work", measure), Settings())) == n_failed
    assert keys == recorded


def test_only_zero_is_near_zero():
    assert relative_error(np.array([0, 3.0]), np.array([0, 2.0])) == 0.5
    assert relative_error(np.array([1e-300]), np.zeros(1)) == np.inf


@pytest.mark.parametrize(
    ("excess", "scatter", "n_seeds", "agrees"),
    [
        (0.001, 0.0001, 6, True),
        (0.001, 0.01, 48, True),  # every other seed misses the margin
        (0.009, 0.01, 48, False),  # every other seed meets it
        (0.0045, 0.01, 192, False),  # within the margin, but not beyond doubt
    ],
)
def test_seeds_are_added_until_the_mean_inertia_is_beyond_doubt(
    excess, scatter, n_seeds, agrees, monkeypatch
):
    seeds = set()

    def prepare(excess, scatter, problems, seed):
        seeds.add(seed)
        return lambda: [kmeans_fits.Fit(np.sqrt([[1 + excess + scatter * (-1) ** seed]]))]

    own = Contender("julei", None, partial(prepare, excess, scatter))
    peer = Contender("peer", None, partial(prepare, 0, 0))
    monkeypatch.setattr(kmeans_fits, "JULEI_DEFAULT", own)
    monkeypatch.setattr(kmeans, "inertia", lambda X, centers: np.square(X - centers).sum())
    problems = [kmeans_fits.Problem(np.zeros((4, 1)), 1)]
    answers = {side.name: side.prepare(problems, 0)() for side in (own, peer)}
    assert kmeans.mean_inertia_within(0.005, peer, problems, answers).agrees == agrees
    assert seeds == set(range(n_seeds))
