"""Write the results between the markers of docs/performance.md, and of the full list in results.md."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from benchmarks import standing
from benchmarks.model import KINDS, REAL
from benchmarks.results import Results, fastest_peer, headline_of, races_of, times
from benchmarks.standing import Entry

SUMMARY = Path(__file__).parents[1] / "docs" / "performance.md"
DETAILS = Path(__file__).with_name("results.md")
PAGES = (SUMMARY, DETAILS)
_BLOCK = re.compile(r"(<!-- (\w+):begin -->).*?(<!-- \2:end -->)", re.DOTALL)
_KIND = re.compile(r"(, )?\b({})\b(?(1)|: )".format("|".join(KINDS)))
_START_UP = ("first-use", "later-use", "small-fit")
_CHOICE = ("choice-real", "choice-held-out", "choice-published", "choice-generated", "choice-controls")
_SHORTFALL = "1 - adjusted"
# After its headline, the summary has a race of each other kind, against scikit-learn where that was run.
_OTHERS = ("K2", "R1a", "P1", "G2", "D1", "R3b", "H1a", "A2a", "A4d", "L1", "V2")
_OTHERS += ("M1", "M2", "M3", "M4", "M5", "M6", "M7")
_USUAL_PEER = "scikit-learn"


def outcome(race: Entry) -> str:
    if not race["agrees"]:
        return "check failed"
    if not race["passed"]:
        return "below the floor"
    return "target met" if standing.at_target(race) else "floor met"


def amount(reading: Entry, key: str) -> str:
    return f"{reading[key]:g} {reading['unit']}".strip()


def _both(cells: Iterable[str]) -> str:
    return " / ".join(dict.fromkeys(cells))


def _processor(entry: Entry) -> str:
    """Shorten "AMD EPYC (znver4), 2 cores" to LLVM's name for the design."""
    return re.search(r"\((\S+)\), \d+ cores$", entry["processor"])[1].replace("znver", "Zen ")


def _ratio(race: Entry | None) -> str:
    if race is None:
        return ""
    text = f"**{times(race['ratio'])}**"
    return text if race["passed"] else f"{text} {outcome(race)}"


def _sources(races: list[Entry]) -> list[str]:
    seconds = " / ".join(f"{race['seconds']['julei']:.3g}" for race in races)
    return [seconds, _both(map(fastest_peer, races)), _both(map(_processor, races))]


def _goals(race: Entry) -> str:
    return (
        f"{race['floor']:g}× / {race['target']:g}×" + " ✓" * standing.at_target(race)
        if race["target"]
        else ""
    )


def _headline_cells(race: Entry) -> list[str]:
    peer = fastest_peer(race)
    ours, theirs = (f"{race['seconds'][name]:.3g} s" for name in ("julei", peer))
    return [f"{race['row']}: {race['work']}", ours, f"{peer} {theirs}", _ratio(race)]


def _generated_cells(races: list[Entry]) -> list[str]:
    first, kinds = races[0], {race["data"]: race for race in races}
    ratios = [_ratio(kinds.get(kind)) for kind in KINDS]
    return [first["row"], first["work"], _goals(first), *ratios, *_sources(races)]


def _other_cells(races: list[Entry]) -> list[str]:
    kinds = {race["data"]: race for race in races}
    first = kinds.get(REAL) or kinds["blobs"]
    peer = _USUAL_PEER if _USUAL_PEER in first["seconds"] else fastest_peer(first)

    def lead(race: Entry | None) -> str:
        if race is None:
            return "real data"
        return times(race["seconds"][peer] / race["seconds"]["julei"]) if race["agrees"] else outcome(race)

    ours, theirs = (f"{first['seconds'][name]:.3g} s" for name in ("julei", peer))
    ratios = [f"**{lead(first)}**", lead(kinds.get("uniform"))]
    return [f"{first['row']}: {first['work']}", ours, f"{peer} {theirs}", *ratios]


def _choice_cells(reading: Entry) -> list[str]:
    """Show a shortfall from 1 as the index itself."""
    if _SHORTFALL not in reading["what"]:
        return [reading["what"], amount(reading, "value"), f"≤ {amount(reading, 'limit')}"]
    what = reading["what"].replace(_SHORTFALL, "adjusted")
    return [what, f"{1 - reading['value']:.3f}", f"≥ {1 - reading['limit']:.2f}"]


def _waits(limits: list[Entry]) -> str:
    own = [entry for entry in limits if entry["row"].startswith("first-use")]
    waits = [reading["value"] for entry in own for reading in entry["readings"] if reading["unit"] == "s"]
    return (
        f"With an empty cache, a first fit or command takes {min(waits):.0f} to {max(waits):.0f} seconds on this "
        "machine, most of it compiling.\nThe [full results](../benchmarks/results.md#start-up-and-small-fits) have "
        "each method's wait, and the times of later runs."
    )


def _reading_lines(entry: Entry) -> list[list[str]]:
    """Give readings that differ only in their kind of data one line."""
    groups = defaultdict(list)
    for reading in entry["readings"]:
        groups[_KIND.sub("", reading["what"])].append(reading)
    return [
        [
            entry["row"],
            what if len(own) > 1 else own[0]["what"],
            " / ".join(amount(r, "value") + ("" if r["passed"] else " **missed**") for r in own),
            _both(amount(reading, "limit") for reading in own),
            _processor(entry),
        ]
        for what, own in groups.items()
    ]


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(cells) + " |" for cells in (header, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(header), *lines[1:]])


def _readings(entries: Iterable[Entry]) -> str:
    lines = [line for entry in entries for line in _reading_lines(entry)]
    return _table(["Row", "What", "Measured", "At most", "Processor"], lines)


def _machines(entries: list[Entry]) -> str:
    processors = {entry["processor"]: _processor(entry) for entry in entries}
    versions = defaultdict(list)
    for entry in entries:
        for name, number in entry["versions"].items():
            versions[name].append(number)
    return "- Processors: {}.\n- Versions: {}.".format(
        "; ".join(f"{short} is {full}" for full, short in sorted(processors.items())),
        ", ".join(f"{name} {_both(numbers)}" for name, numbers in versions.items()),
    )


def filled(text: str, results: Results) -> str:
    races, limits = races_of(results), [entry for entry in results.values() if "readings" in entry]
    generated = defaultdict(list)
    for race in races:
        if race["data"] != REAL:
            generated[race["row"]].append(race)
    real = [[r["row"], r["work"], _goals(r), _ratio(r), *_sources([r])] for r in races if r["data"] == REAL]
    sources = ["julei, s", "Fastest peer", "Processor"]
    others = [[race for race in races if race["row"] == row] for row in _OTHERS]
    choice = [reading for entry in limits if entry["row"] in _CHOICE for reading in entry["readings"]]
    blocks = {
        "headline": _table(
            ["Work", "julei", "Fastest other library", "Ratio"], map(_headline_cells, headline_of(races))
        ),
        "times": _table(
            ["Work", "julei", "Other library", "Ratio", "On uniform rows"],
            map(_other_cells, filter(None, others)),
        ),
        "choice": _table(["Sets", "Measured", "Required"], map(_choice_cells, choice)),
        "waits": _waits(limits),
        "tally": _table(["Goal", "Rows", "Races"], standing.tally(races)),
        "weakest": standing.weakest(races, limits),
        "generated": _table(
            ["Row", "Work", "Floor / target", "Blobs", "Uniform", *sources],
            map(_generated_cells, generated.values()),
        ),
        "real": _table(["Row", "Work", "Floor / target", "Ratio", *sources], real),
        "start": _readings(entry for entry in limits if entry["row"].startswith(_START_UP)),
        "limits": _readings(entry for entry in limits if not entry["row"].startswith(_START_UP + _CHOICE)),
        "machines": _machines(list(results.values())),
    }
    return _BLOCK.sub(lambda found: "\n\n".join([found[1], blocks[found[2]], found[3]]), text)


def write(results: Results) -> None:
    for path in PAGES:
        path.write_text(filled(path.read_text(encoding="utf-8"), results), encoding="utf-8")
