"""Say in words where the results stand: the tally, and the weakest rows. No ratio is repeated."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from string import ascii_lowercase
from typing import Any

from benchmarks.model import REAL

Entry = dict[str, Any]
SMALL_LEAD = 2


def at_target(race: Entry) -> bool:
    return bool(race["passed"] and race["target"] and race["ratio"] >= race["target"])


def _count(races: list[Entry], holds: Callable[[Entry], bool]) -> str:
    return f"{sum(map(holds, races))} of {len(races)}"


def _count_whole(races: list[Entry], holds: Callable[[Entry], bool]) -> str:
    groups = defaultdict(list)
    for race in races:
        groups[race["row"].rstrip(ascii_lowercase)].append(holds(race))
    return f"{sum(map(all, groups.values()))} of {len(groups)}"


def tally(races: list[Entry]) -> list[list[str]]:
    """Return, for each goal, how many rows meet it and how many races. A4a to A4d are four races and one row."""
    goals = [
        ("At the floor, on blobs", "blobs", lambda race: race["passed"]),
        ("At the target, on blobs", "blobs", at_target),
        ("No slower than any peer, on uniform data", "uniform", lambda race: race["passed"]),
    ]
    return [
        [goal, _count_whole(own, holds), _count(own, holds)]
        for goal, kind, holds in goals
        if (own := [race for race in races if race["data"] == kind])
    ]


def _named(race: Entry) -> str:
    return race["row"] + {"blobs": " on blobs", "uniform": " on uniform data", REAL: ""}[race["data"]]


def _described(races: Iterable[Entry]) -> str:
    return "".join(f"\n  - {_named(race)}: {race['work']}" for race in races)


def weakest(races: list[Entry], limits: list[Entry]) -> str:
    by_ratio = sorted(races, key=lambda race: race["ratio"])
    short = [race for race in races if race["target"] and race["ratio"] < race["target"]]
    short.sort(key=lambda race: race["ratio"] / race["target"])
    missed = [(entry["row"], r["what"]) for entry in limits for r in entry["readings"] if not r["passed"]]
    lists = {
        "The check fails": _described(race for race in races if not race["agrees"]),
        "Below the floor": _described(race for race in by_ratio if race["ratio"] < race["floor"]),
        f"Less than {SMALL_LEAD}× ahead, closest first": _described(
            race for race in by_ratio if race["floor"] <= race["ratio"] < SMALL_LEAD
        ),
        "Short of the target, furthest first": ",".join(f" {race['row']}" for race in short),
        "Over a limit": "".join(f"\n  - `{row}`: {what}" for row, what in missed),
    }
    return "\n".join(f"- **{title}:**{items}" for title, items in lists.items() if items)
