"""Write the results into docs/performance.md, between its markers."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from benchmarks import chart
from benchmarks.results import Results

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
CHART, HEADLINE = PAGE.with_suffix(".png"), PAGE.with_name("speed.png")
BEGIN, END = "<!-- results:begin -->", "<!-- results:end -->"


def outcome(race: dict[str, Any]) -> str:
    if not race["agrees"]:
        return "**check failed**"
    if not race["passed"]:
        return "**below the floor**"
    return "target met" if race["target"] and race["ratio"] >= race["target"] else "floor met"


def reading_cells(reading: dict[str, Any]) -> list[str]:
    amounts = [f"{reading[key]:g} {reading['unit']}".strip() for key in ("value", "limit")]
    return [reading["what"], *amounts, "met" if reading["passed"] else "**missed**"]


def _race_cells(race: dict[str, Any]) -> list[str]:
    peers = "; ".join(f"{name} {seconds:.3g}" for name, seconds in race["seconds"].items() if name != "julei")
    goals = " / ".join(f"{goal:g}×" for goal in (race["floor"], race["target"]) if goal)
    ours, ratio = f"{race['seconds']['julei']:.3g}", f"**{race['ratio']:.1f}×**"
    return [race["row"], race["work"], race["data"], ours, peers, ratio, goals, outcome(race)]


def _machines(results: Results) -> list[list[str]]:
    rows = defaultdict(list)
    for entry in results.values():
        versions = ", ".join(f"{name} {number}" for name, number in entry["versions"].items())
        rows[entry["processor"], versions].append(entry["row"])
    return [[", ".join(dict.fromkeys(names)), *machine] for machine, names in rows.items()]


def _section(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    lines = ["| " + " | ".join(cells) + " |" for cells in rows]
    top = ["| " + " | ".join(header) + " |", "|" + "---|" * len(header)]
    return [f"### {title}", "\n".join(top + lines)] if lines else []


def write(results: Results) -> None:
    races = [entry for entry in results.values() if "ratio" in entry]
    readings = [[e["row"], *reading_cells(r)] for e in results.values() for r in e.get("readings", [])]
    parts = []
    if races:
        chart.draw_methods(races, HEADLINE)
        chart.draw_races(races, CHART)
        parts.append(f"![How many times faster julei is than the fastest peer, for each row]({CHART.name})")
    header = ["Row", "Work", "Data", "julei, s", "Peers, s", "Ratio", "Floor / target", "Outcome"]
    parts += _section("Speed", header, map(_race_cells, races))
    parts += _section(
        "Agreement", ["Row", "Data", "Check"], ([r["row"], r["data"], r["check"]] for r in races)
    )
    parts += _section(
        "Latency, memory and quality", ["Row", "What", "Measured", "At most", "Outcome"], readings
    )
    parts += _section("Machine", ["Rows", "Processor", "Versions"], _machines(results))
    text = PAGE.read_text()
    PAGE.write_text("\n\n".join([text[: text.index(BEGIN)] + BEGIN, *parts, text[text.index(END) :]]))
