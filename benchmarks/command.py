"""The command line, inside the benchmarks' environment."""

import argparse
import re
import subprocess
import sys
import time
import traceback
from collections.abc import Iterator
from typing import Any

from benchmarks import page, results
from benchmarks.model import KINDS, REAL, Limits, Race, Settings, SkipError
from benchmarks.rows import ROWS
from benchmarks.timing import run_race


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description="Time julei beside its peers, and update docs/performance.md and benchmarks/results.md.",
        epilog="rows:\n" + "\n".join(f"  {row.name:16} {row.work}" for row in ROWS),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "rows", nargs="*", help="K6a is one row, K6 is K6a and K6b, K is a family; default: all"
    )
    parser.add_argument("--data", choices=KINDS, help="only this kind of generated data")
    parser.add_argument(
        "--quick", action="store_true", help="one repeat, on blobs unless --data; not recorded"
    )
    parser.add_argument("--scale", type=float, default=1.0, help="times the number of rows; not recorded")
    parser.add_argument("--page", action="store_true", help="only rewrite the page from the recorded results")
    return parser


def _is_named(row: Race | Limits, name: str) -> bool:
    suffix = r"[A-Z]?\d*[a-z]?" if name == "R" else r"\d*[a-z]?" if name.isalpha() else "[a-z]?"
    return re.fullmatch(re.escape(name) + (suffix if isinstance(row, Race) else ""), row.name) is not None


def _run(row: Race | Limits, settings: Settings) -> Iterator[tuple[str, dict[str, Any]]]:
    """Print each result as it comes, and yield it with its key in the results file."""
    if isinstance(row, Race):
        for kind in (REAL,) if row.is_real else settings.kinds:
            entry = run_race(row, kind, settings)
            times = ", ".join(f"{name} {seconds:.3g} s" for name, seconds in entry["seconds"].items())
            print(f"  {kind}: {times}: {entry['ratio']:.2f}×, {page.outcome(entry)}\n    {entry['check']}")
            yield f"{row.name} {kind}", entry | results.machine(peer.package for peer in row.peers)
        return
    readings = []
    for reading in row.measure(settings):
        readings.append(reading._asdict() | {"value": float(f"{reading.value:.4g}")})
        readings[-1]["passed"] = bool(reading.value <= reading.limit)
        value, limit = (page.amount(readings[-1], key) for key in ("value", "limit"))
        print(f"  {reading.what}: {value} (at most {limit}): {'met' if readings[-1]['passed'] else 'missed'}")
    passed = all(reading["passed"] for reading in readings)
    yield row.name, {"row": row.name, "readings": readings, "passed": passed} | results.machine(row.packages)


def run_row(row: Race | Limits, settings: Settings) -> list[str]:
    """Record each result as it comes, and return the names of those that fail. A crash is such a failure."""
    print(f"{row.name}: {row.work}")
    # A race has an entry for each kind of data. Limits have one, which a partial run must not replace.
    record = settings == Settings(settings.kinds if isinstance(row, Race) else KINDS)
    failed, start = [], time.perf_counter()
    try:
        for key, entry in _run(row, settings):
            if not entry["passed"]:
                failed.append(key)
            if record:
                page.write(results.replace(key, entry))
    except SkipError as reason:
        print(f"  skipped: {reason}")
    except Exception:
        traceback.print_exc()
        failed.append(f"{row.name} (crashed, so its old results stand)")
    print(f"  took {time.perf_counter() - start:.0f} s")
    return failed


def _draw_charts() -> None:
    from benchmarks import chart  # not above: every contender's process imports this module anew

    races = results.races_of(results.load())
    chart.draw_headline(results.headline_of(races), page.SUMMARY.with_name("speed.png"))
    chart.draw_races(races, page.DETAILS.with_suffix(".png"))


def main() -> int:
    parser = _parser()
    options = parser.parse_args()
    if options.page:
        page.write(results.load())
        _draw_charts()
        return 0
    for name in options.rows:
        if not any(_is_named(row, name) for row in ROWS):
            parser.error(f"there is no row {name}; --help lists them")
    rows = [row for row in ROWS if not options.rows or any(_is_named(row, name) for name in options.rows)]
    if options.data:
        rows = [row for row in rows if not (isinstance(row, Race) and row.is_real)]
    kinds = (options.data,) if options.data else KINDS[:1] if options.quick else KINDS
    settings = Settings(kinds, repeats=1 if options.quick else 3, scale=options.scale)

    peers = {peer.package for row in rows if isinstance(row, Race) for peer in row.peers}
    if packages := peers.union(*(row.packages for row in rows)) - {None}:
        subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", *sorted(packages)], check=True)
    sys.stdout.reconfigure(line_buffering=True)
    failed = []
    try:
        for row in rows:
            failed += run_row(row, settings)
    finally:
        if settings == Settings(kinds):
            _draw_charts()
    if failed:
        print("Short of a floor, a limit or a check:", ", ".join(failed))
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
