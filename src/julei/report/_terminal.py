"""The summary as plain text. It holds no markup and no escape codes, so a user's text can't act as either."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from rich.cells import cell_len, set_cell_size

from julei._messages import Message, Style, phrase, sentences
from julei._messages.numerals import format_count, format_share
from julei.report import _tables, _words
from julei.report._results import AnalysisSummary, CategoryProfile, Profile
from julei.report._step_tables import format_steps
from julei.report._text import GAP, align, clip, fit_list, printable, shorten, shorten_apart, wrap

MAX_LINES = 60

_MIN_WIDTH = 72
_MIN_LINES = 46  # that are left to the summary, however many warnings follow it
_WORD = 12  # letters
_ITEMS = (30, 24, 20, 16, 14, 12, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1)


def format_summary(summary: AnalysisSummary, width: int, style: Style = "command") -> str:
    """Return the summary for that width. Its lists are cut until it fits `MAX_LINES`, along with the warnings."""
    layout = _SummaryLayout(summary, max(width, _MIN_WIDTH), style)
    n_warned = sum(
        len(wrap("julei: " + phrase("warning: {sentence}", sentence=each), layout.width))
        for each in sentences(_words.warnings_beside_verdict(summary), style)
    )
    for n_items in _ITEMS:
        text = "\n\n".join(filter(None, map("\n".join, layout.sections(n_items))))
        if text.count("\n") < max(MAX_LINES - n_warned - 1, _MIN_LINES):
            break
    return f"{format_steps(summary.steps, width, style)}\n\n{text}" if summary.steps else text


@dataclass(frozen=True)
class _SummaryLayout:
    summary: AnalysisSummary
    width: int
    style: Style

    def sections(self, n_items: int) -> list[Iterator[str]]:
        """Return each section's lines, with at most that many items in a list."""
        shown = sorted(self._by_size[:n_items])
        return [
            self._headline(),
            self._columns(n_items),
            self._clusters(shown),
            *(self._keywords(name, shown, n_items) for name in self.summary.texts),
            self._rules(shown),
            self._members(shown, n_items),
            self._profiles(shown, n_items),
            self._described(shown, n_items),
            self._truth(shown, n_items),
            self._scores(),
        ]

    @cached_property
    def _by_size(self) -> list[int]:
        return sorted(range(self.summary.n_clusters), key=self.summary.totals.__getitem__, reverse=True)

    @cached_property
    def _by_contrast(self) -> list[str]:
        profile, sizes = self.summary.profile, self.summary.totals[:-2]
        return sorted(profile, key=lambda name: -_contrast(profile[name], sizes))

    def _note(self, text: str) -> list[str]:
        return wrap(text, self.width, GAP)

    def _lines(self, rows: Sequence[Sequence[str]], n_left: int) -> Iterator[str]:
        return (clip(line, self.width) for line in align(rows, n_left))

    def _headline(self) -> Iterator[str]:
        summary = self.summary
        yield from wrap(_words.title(summary), self.width)
        verdict = list(_words.distinctness(summary)) if summary.structure and summary.n_clusters > 1 else []
        levels = list(_words.other_levels(summary))
        for part in (verdict, levels, list(_words.rows_outside(summary))):
            yield from wrap(" ".join(part), self.width)
        yield from wrap(
            phrase("Distance: {metric}, {unit}", metric=summary.metric, unit=summary.unit), self.width
        )

    def _columns(self, n_items: int) -> Iterator[str]:
        summary = self.summary
        if summary.estimated and summary.estimated.is_sample_alone:
            yield phrase("Columns (as in a sample of {n} rows)", n=summary.estimated.sample_size)
        else:
            yield phrase("Columns")
        if len(summary.columns) > n_items:
            yield from self._column_groups(n_items // 4)
            return
        names, uses = shorten_apart(list(summary.columns)), summary.columns.values()
        rows = [
            [name, phrase(use.role), use.reason.render(self.style)]
            for name, use in zip(names, uses, strict=True)
        ]
        yield from self._lines(rows, n_left=3)

    @cached_property
    def _by_group(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for name, use in self.summary.columns.items():
            for key in (use.role, *_codes_in(use.reason)):
                groups.setdefault(key, []).append(name)
        return groups

    def _column_groups(self, n_reasons: int) -> Iterator[str]:
        """Yield a line for each role and each thing that was done to values, and why columns were excluded."""
        groups = self._by_group
        titles = {key: phrase(_GROUPS[key], n=len(groups[key])) for key in _GROUPS if key in groups}
        room = self.width - 2 * len(GAP) - max(map(cell_len, titles.values()))
        rows = [[title, fit_list(list(map(shorten, groups[key])), room)] for key, title in titles.items()]
        by_reason: dict[str, list[str]] = {}
        for name in groups.get("excluded", []):
            reason = self.summary.columns[name].reason.render(self.style)
            by_reason.setdefault(reason, []).append(shorten(name))
        if 0 < len(by_reason) <= max(n_reasons, 1):
            texts = [
                phrase("{name} ({reason})", name=fit_list(names, room // 2), reason=reason)
                for reason, names in by_reason.items()
            ]
            rows[-1:] = [["" if index else titles["excluded"], text] for index, text in enumerate(texts)]
        return self._lines(rows, n_left=2)

    def _ids(self, shown: list[int]) -> list[str]:
        return shorten_apart([self.summary.cluster_ids[cluster] for cluster in shown])

    def _clusters(self, shown: list[int]) -> Iterator[str]:
        summary, shares = self.summary, self.summary.shares
        if not shown:
            return
        if len(shown) < summary.n_clusters:
            yield phrase("Clusters (the {n} largest of {total})", n=len(shown), total=summary.n_clusters)
        else:
            yield phrase("Clusters")
        columns = [[phrase("cluster"), *self._ids(shown)]]
        sizes = [summary.sizes[cluster] for cluster in shown]
        columns.append([phrase("rows"), *(f"{size:,}" for size in sizes)])
        if summary.weights:
            columns.append([phrase("weight"), *(format_count(summary.weights[cluster]) for cluster in shown)])
        columns.append([phrase("share"), *(format_share(shares[cluster]) for cluster in shown)])
        if summary.stability:
            columns.append([phrase("stability"), *(f"{summary.stability[cluster]:.2f}" for cluster in shown)])
        if has_names := bool(summary.cluster_names or summary.suggested_names):
            title, names = (
                phrase("name") if summary.cluster_names else phrase("suggested name"),
                summary.names,
            )
            room = self.width - len(GAP) - sum(len(GAP) + max(map(cell_len, column)) for column in columns)
            columns.insert(
                1, [title, *(clip(printable(names[cluster]), max(room, _WORD)) for cluster in shown)]
            )
        yield from self._lines(list(zip(*columns, strict=True)), n_left=1 + has_names)
        if summary.stability:
            yield from self._note(
                phrase("Stability, from 0 to 1, is how well a cluster comes back on resampled rows.")
            )

    def _margins(self, ids: list[str]) -> list[str]:
        """Return what goes before each cluster's text, all equally wide."""
        width = max(map(cell_len, ids := list(map(printable, ids))), default=0)
        return [GAP + set_cell_size(each, width) + GAP for each in ids]

    def _keywords(self, name: str, shown: list[int], n_items: int) -> Iterator[str]:
        profile = self.summary.texts[name]
        text = "Keywords in {name}, with the share of the cluster's rows that have each"
        yield from wrap(phrase(text, name=shorten(name)), self.width)
        for margin, cluster in zip(self._margins(self._ids(shown)), shown, strict=True):
            yield wrap(_words.keyword_list(profile, cluster), self.width, margin)[0].rstrip(",、")
            for typical in profile.typical[cluster][: 1 + n_items // 20] if profile.typical else []:
                yield clip(" " * cell_len(margin) + printable(f"“{typical}”"), self.width)

    def _rules(self, shown: list[int]) -> Iterator[str]:
        rules = [self.summary.rules[cluster] if self.summary.rules else None for cluster in shown]
        if any(rules):
            yield phrase("Rules that roughly pick out each cluster")
            for margin, rule in zip(self._margins(self._ids(shown)), rules, strict=True):
                yield from wrap(_words.rule_sentence(rule), self.width, margin)

    def _members(self, shown: list[int], n_items: int) -> Iterator[str]:
        summary = self.summary
        if summary.members is None:
            return

        def listed(names: list[str], total: int, margin: str) -> list[str]:
            room = self.width - cell_len(margin)
            room += (room - _WORD) * (n_items // 10)  # more lines, each of which may end early
            return wrap(fit_list(list(map(shorten, names)), room, total), self.width, margin)

        yield phrase("Members, from the most typical")
        margins = self._margins([*self._ids(shown), phrase("noise") if summary.n_noise else ""])
        for margin, cluster in zip(margins, shown, strict=False):
            members = summary.members[cluster]
            yield from listed(members.names, summary.sizes[cluster], margin)
            if members.borderline:
                yield from wrap(
                    _words.borderline_sentence(summary, members), self.width, " " * cell_len(margin)
                )
        yield from listed(summary.noise_members or [], summary.n_noise, margins[-1])

    def _side_by_side(self, rows: _tables.Rows) -> Iterator[str]:
        """Yield a table with as many of its first clusters as there is room for, and its last column."""
        first, *clusters, last = zip(
            *([clip(printable(cell), self.width // 3) for cell in row] for row in rows), strict=True
        )
        widths = [len(GAP) + max(map(cell_len, column)) for column in (first, last, *clusters)]
        n_fitting = max(
            n
            for n in range(len(clusters) + 1)
            if n < 2 or sum(widths[: n + 2]) + 5 * (n < len(clusters)) <= self.width
        )
        more = [["..."] * len(rows)] * (n_fitting < len(clusters))
        yield from self._lines(list(zip(first, *clusters[:n_fitting], *more, last, strict=True)), n_left=1)

    def _profiles(self, shown: list[int], n_items: int) -> Iterator[str]:
        summary, chosen = self.summary, set(self._by_contrast[:n_items])
        if not chosen:
            return
        if len(chosen) < len(summary.profile):
            yield from wrap(
                phrase(
                    "Profiles (means or commonest values, in the {n} columns that differ most)", n=len(chosen)
                ),
                self.width,
            )
        else:
            yield phrase("Profiles (a number's mean; a category's commonest value)")
        profiles = {name: profile for name, profile in summary.profile.items() if name in chosen}
        yield from self._side_by_side(_tables.brief_rows(summary, shown, profiles))

    def _described(self, shown: list[int], n_items: int) -> Iterator[str]:
        described = sorted(self.summary.described.items(), key=lambda each: -(each[1].effect_size or 0))
        if not described:
            return
        listed = described[: max(n_items // 2, 1)]
        if len(listed) < len(described):
            yield phrase(
                "Described, not clustered (the {n} of {total} that differ most)",
                n=len(listed),
                total=len(described),
            )
        else:
            yield phrase("Described, not clustered")
        yield from self._side_by_side(
            _tables.brief_rows(self.summary, shown, {name: each.profile for name, each in listed})
        )
        for name, each in listed:
            yield from self._note(_words.difference_sentence(name, each))

    def _truth(self, shown: list[int], n_items: int) -> Iterator[str]:
        summary = self.summary
        if not summary.external:
            return
        yield phrase("Agreement with {name}", name=printable(shorten(_words.truth_name(summary))))
        if (truth := summary.truth_profile) and len(truth.levels) <= n_items:
            yield from self._side_by_side(_tables.cross_rows(summary, shown, truth))
        yield from self._note(_words.agreement_sentence(summary))

    def _scores(self) -> Iterator[str]:
        notes = [*_words.score_sentences(self.summary), *_words.sampling_notes(self.summary)]
        source = "--json" if self.style == "command" else "to_dict()"
        notes.append(Message("more", "{source} has every cluster, column and index.", source=source))
        yield from wrap(" ".join(note.render(self.style) for note in notes), self.width)


# By a role, or by the code of a reason.
_GROUPS = {
    "number": "numbers ({n})",
    "series": "  scaled as one series ({n})",
    "skewed": "  as logarithms ({n})",
    "marker": "  with a code for none ({n})",
    "category": "categories ({n})",
    "text": "texts ({n})",
    "vector": "vectors ({n})",
    "missing": "with missing cells ({n})",
    "described": "only described ({n})",
    "names": "row names",
    "weight": "weight",
    "truth": "known classes",
    "excluded": "excluded ({n})",
}


def _codes_in(reason: Message) -> Iterator[str]:
    if reason.code in ("series", "skewed", "marker", "missing"):
        yield reason.code
    if isinstance(inner := reason.facts.get("reason", reason.facts.get("scaled")), Message):
        yield from _codes_in(inner)


def _contrast(profile: Profile, sizes: list[float]) -> float:
    """Return the share of a column's variance that lies between the clusters; for a category, of its Gini impurity."""
    n_rows = sum(sizes) or 1
    if not isinstance(profile, CategoryProfile):
        means = zip(sizes, profile.means, strict=True)
        spread = profile.overall_std or 1
        return (
            sum(n * ((mean - profile.overall_mean) / spread) ** 2 for n, mean in means if mean is not None)
            / n_rows
        )
    overall = sum((sum(level) / n_rows) ** 2 for level in zip(*profile.counts, strict=True))
    within = (
        sum(sum(n * n for n in counts) / size for counts, size in zip(profile.counts, sizes, strict=False))
        / n_rows
    )
    return (within - overall) / (1 - overall or 1)
