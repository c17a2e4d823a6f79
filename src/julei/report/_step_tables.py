"""The rounds of a fit as sentences and tables, which the terminal and the page both show."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import pstdev
from typing import NamedTuple

from rich.cells import cell_len

from julei._messages import Message, Style, phrase
from julei._messages.numerals import format_number
from julei.report._steps import Round, Steps
from julei.report._text import GAP, align, shorten, wrap

# Of a long run, these are shown, with the last.
_MILESTONES = {"gmm": (0, 1, 2, 5, 10, 20, 50, 100, 200), "lvq": (0, 50, 100, 200)}
_DRAWN_CUTS = 4


class StepTable(NamedTuple):
    """A title over a table. The last column, of row numbers or words, is flush left and may wrap."""

    title: str
    rows: list[list[str]]
    round: Round | None = None  # to draw beside it


def introduction(steps: Steps, style: Style) -> list[str]:
    """Return the sentences that say what a round is, and how to read the numbers."""
    rules = {
        "kmeans": phrase(
            "Each round gives every row to its nearest centre, and moves each centre to its rows' mean."
        ),
        "gmm": phrase(
            "Each round shares every row among the components (E), and fits each one to its share (M)."
        ),
        "lvq": phrase(
            "Each round takes the next row, and moves the nearest prototype by {rate} of their distance: towards the "
            "row if they have the same class, and otherwise away.",
            rate=steps.rate,
        ),
        "dbscan": phrase(
            "Each round grows a cluster from a core row, through the neighbourhoods of its core rows."
        ),
        "agglomerative": phrase("Each round merges the two closest clusters."),
    }
    notes = [rules[steps.method], phrase("Rows are counted from 1.")]
    if steps.is_scaled:
        text = "Distances are measured on scaled columns; {--scale:none} takes them as they are, as a textbook does."
        notes.append(Message("steps_scaled", text).render(style))
    if steps.has_logarithms and steps.start_rows:
        notes.append(phrase("In a column that is on a logarithm's scale, a centre is a geometric mean."))
    if len(_shown(steps)) < len(steps.rounds):
        text = "Only some rounds are shown; --json or to_dict() has all {count}."
        notes.append(Message("steps_omitted", text, count=steps.rounds[-1].round).render(style))
    return notes


def conclusion(steps: Steps) -> list[str]:
    notes = [phrase("Noise: {rows}.", rows=_listed(steps.noise))] if steps.noise else []
    if steps.cluster_numbers and steps.cut is None:
        pairs = ", ".join(f"C{index + 1} → {number}" for index, number in enumerate(steps.cluster_numbers))
        notes.append(phrase("The result numbers the clusters by size, from 0: {pairs}.", pairs=pairs))
    return notes


def step_tables(steps: Steps) -> Iterator[StepTable]:
    if steps.core_rows is not None:
        return _growth(steps)
    return _centers(steps) if steps.start_rows else _merges(steps)


def _shown(steps: Steps) -> list[Round]:
    milestones = _MILESTONES.get(steps.method)
    return [
        each
        for each in steps.rounds
        if not milestones or each.round in milestones or each is steps.rounds[-1]
    ]


def _listed(rows: Iterable[int] | None) -> str:
    return ", ".join(map(str, rows or []))


def _values(steps: Steps, state: Round, index: int) -> list[str]:
    """Return a centre's cells. A column has the same decimals in every round."""
    first, cells = steps.rounds[0].centers or [], []
    for name, value in (state.centers or [])[index].items():
        if isinstance(value, float):
            ends = steps.plane.ranges.get(name) or [each[name] for each in first]
            cells.append(format_number(value, 2 * pstdev(ends) or abs(ends[0])))
        else:
            cells.append(shorten(value))
    return cells


def _centers(steps: Steps) -> Iterator[StepTable]:
    columns = [shorten(name) for name in (steps.rounds[0].centers or [])[0]]
    for state in _shown(steps):
        extras = [phrase("class")] * bool(steps.classes) + [phrase("mixing weight")] * bool(state.weights)
        covariances = state.covariances if len(columns) <= 2 else None
        last = phrase("members") if state.round else phrase("starting row")
        rows = [["", *extras, *columns, *[phrase("covariance")] * bool(covariances), last]]
        for index, start in enumerate(steps.start_rows or []):
            cells = [f"p{index + 1}", shorten(steps.classes[index])] if steps.classes else [f"C{index + 1}"]
            cells += [f"{state.weights[index]:.3f}"] if state.weights else []
            cells += _values(steps, state, index)
            cells += [_matrix(covariances[index])] if covariances else []
            rows.append(
                [*cells, _listed(state.clusters[index] if state.round and state.clusters else [start])]
            )
        yield StepTable(_title(steps, state), rows, state)
        if not state.round and steps.first_probabilities:
            yield _first_shares(steps, steps.first_probabilities)
        if not state.round and steps.classes:
            yield _first_moves(steps, columns)


def _matrix(covariance: Sequence[Sequence[float]]) -> str:
    size = max(line[index] for index, line in enumerate(covariance))
    return "; ".join(" ".join(format_number(value, size) for value in line) for line in covariance)


def _title(steps: Steps, state: Round) -> str:
    if not state.round:
        return phrase("Start")
    if state.log_likelihood is not None:
        return phrase(
            "Round {round:d}: log-likelihood {value:.3f}", round=state.round, value=state.log_likelihood
        )
    if state.sse is None:
        return phrase("Round {round:d}", round=state.round)
    if state.clusters == steps.rounds[state.round - 1].clusters:
        return phrase("Round {round:d}: no row changes its cluster, so this is the last", round=state.round)
    return phrase("Round {round:d}: sum of squared distances {value:.4g}", round=state.round, value=state.sse)


def _first_shares(steps: Steps, probabilities: list[list[float]]) -> StepTable:
    rows = [
        [phrase("row"), *(f"C{index + 1}" for index in range(len(probabilities[0]))), phrase("likeliest")]
    ]
    for row, shares in zip(steps.plane.rows, probabilities, strict=True):
        rows.append([str(row), *(f"{share:.3f}" for share in shares), f"C{shares.index(max(shares)) + 1}"])
    return StepTable(phrase("The first E step: each row's probabilities"), rows)


def _first_moves(steps: Steps, columns: list[str]) -> StepTable:
    distances = [f"d(p{index + 1})" for index in range(len(steps.classes or []))]
    rows = [[phrase("round"), phrase("row"), *distances, *columns, phrase("move")]]
    for state in steps.rounds[1 : len(steps.plane.rows) + 1]:
        nearest, lengths = state.nearest or 1, state.distances or []
        distances = [format_number(length, max(lengths)) for length in lengths]
        name = f"p{nearest}"
        move = (
            phrase("{name} is pulled", name=name)
            if state.is_pulled
            else phrase("{name} is pushed", name=name)
        )
        rows.append([str(state.round), str(state.row), *distances, *_values(steps, state, nearest - 1), move])
    return StepTable(
        phrase("The first pass: each row's distances, and where the nearest prototype moves to"), rows
    )


def _growth(steps: Steps) -> Iterator[StepTable]:
    rows = _listed(steps.core_rows)
    yield StepTable(phrase("Core rows: {rows}", rows=rows) if rows else phrase("No row is a core row."), [])
    for state in steps.rounds:
        name = f"C{state.round}"
        table = [
            [phrase("core row"), phrase("adds")],
            *([str(each.core_row), _listed(each.adds)] for each in state.expansions or []),
            [name, _listed((state.clusters or [])[-1])],
        ]
        title = phrase(
            "Round {round:d}: {name} grows from row {row:d}", round=state.round, name=name, row=state.row
        )
        yield StepTable(title, table, state)


def _merges(steps: Steps) -> Iterator[StepTable]:
    if not steps.rounds:
        return
    heights = [state.height or 0.0 for state in steps.rounds]
    rows = [[phrase("round"), phrase("distance"), phrase("clusters left"), phrase("merged")]]
    for state, height in zip(steps.rounds, heights, strict=True):
        pair = " + ".join(f"{{{_listed(each)}}}" for each in state.merged or [])
        rows.append(
            [str(state.round), format_number(height, max(heights)), str(len(state.clusters or [])), pair]
        )
    yield StepTable(phrase("Merges"), rows)
    cut = steps.cut or 0
    for state in steps.rounds[max(cut - _DRAWN_CUTS, 0) : cut]:
        clusters = state.clusters or []
        title = phrase(
            "Round {round:d}: {count} {count:cluster|clusters}", round=state.round, count=len(clusters)
        )
        members = ([f"C{index + 1}", _listed(each)] for index, each in enumerate(clusters))
        yield StepTable(title, [["", phrase("members")], *members], state)


def format_steps(steps: Steps, width: int, style: Style = "command") -> str:
    """Return the steps as text for a terminal of that width."""
    width = max(width, 40)
    sections = [[phrase("Steps"), *_paragraph(introduction(steps, style), width)]]
    sections += [[*wrap(table.title, width), *_lines(table.rows, width)] for table in step_tables(steps)]
    sections.append(_paragraph(conclusion(steps), width))
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _paragraph(notes: list[str], width: int) -> list[str]:
    return [line for note in notes for line in wrap(note, width, GAP)]


def _lines(rows: list[list[str]], width: int) -> Iterator[str]:
    starts = list(align([row[:-1] for row in rows], n_left=1))
    indent = max(map(cell_len, starts), default=0) + len(GAP)
    for start, row in zip(starts, rows, strict=True):
        first, *others = wrap(row[-1], width - indent) or [""]
        yield (start + " " * (indent - cell_len(start)) + first).rstrip()
        yield from (" " * indent + line for line in others)
