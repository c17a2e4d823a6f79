"""Time a race."""

import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

from benchmarks.model import Contender, Race, Settings, Verdict


def alone(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function in a new process, so that no OpenMP or BLAS thread is left spinning for the next."""
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def best_time(
    make: Callable[[str, float], Any], contender: Contender, kind: str, settings: Settings
) -> tuple[float, Any]:
    run = contender.prepare(make(kind, settings.scale))
    if contender.compiles:
        run()
    times = []
    for _ in range(settings.repeats):
        start = time.perf_counter()
        answer = run()
        times.append(time.perf_counter() - start)
    return min(times) / contender.share, answer


def _check(race: Race, kind: str, settings: Settings, answers: dict[str, Any]) -> Verdict:
    check = race.uniform_check if kind == "uniform" and race.uniform_check else race.check
    return check(race.make(kind, settings.scale), answers)


def run_race(race: Race, kind: str, settings: Settings) -> dict[str, Any]:
    """Return the race's entry for the results file."""
    seconds, answers = {}, {}
    for contender in (race.ours, *race.peers):
        seconds[contender.name], answers[contender.name] = alone(
            best_time, race.make, contender, kind, settings
        )
    agrees, detail, objectives = alone(_check, race, kind, settings, answers)
    ratio = min(seconds[peer.name] for peer in race.peers) / seconds[race.ours.name]
    floor, target = (race.floor, race.target) if kind != "uniform" else (1, None)
    return {
        "row": race.name,
        "work": race.work,
        "data": kind,
        "seconds": {name: float(f"{value:.4g}") for name, value in seconds.items()},
        "ratio": round(ratio, 3),
        "floor": floor,
        "target": target,
        "agrees": bool(agrees),
        "check": detail,
        "passed": bool(agrees and ratio >= floor),
    } | ({"objectives": objectives} if objectives else {})
