"""Put the results of an analysis into sentences."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from julei._catalog import METHODS, METRICS
from julei._messages import Message, phrase
from julei._messages._render import enumerated
from julei._messages.numerals import format_share
from julei.report._results import (
    AnalysisSummary,
    ClusterRule,
    Described,
    MemberNames,
    TextProfile,
)
from julei.report._text import listing, shorten

_MAX_QUOTE = 60
STABLE = 0.75

_BY_STRUCTURE = {
    "separate": "The clusters are separate groups: the rows thin out between them.",
    "overlapping": "The rows form groups that overlap, so some rows lie between two clusters.",
    "none": "The rows form one cloud with no natural groups. The segments divide it into rows that are alike.",
}
# The minimum value at which each sentence holds.
_BY_SILHOUETTE = [
    (0.7, "The clusters lie well apart: most rows are much nearer to their own than to the next."),
    (0.5, "The clusters are distinct: most rows are clearly nearer to their own than to the next."),
    (
        0.25,
        "The clusters are moderately distinct: rows are nearer to their own than to the next, but not by much.",
    ),
    (-1, "The clusters are diffuse or far from round: rows are hardly nearer to their own than to the next."),
]
_BY_AGREEMENT = [
    (1, "They match {name} exactly."),
    (0.8, "They match {name} closely."),
    (0.5, "They match {name} in large part."),
    (0.2, "They match {name} in part."),
    (-1, "They match {name} little, if at all."),
]
# Cohen's (1988) large, medium and small effects, as correlations.
_BY_EFFECT = [
    (0.5, "{name} differs greatly between the clusters ({effect})."),
    (0.3, "{name} differs clearly between the clusters ({effect})."),
    (0.1, "{name} differs somewhat between the clusters ({effect})."),
    (0, "{name} hardly differs between the clusters ({effect})."),
]
_SIGNIFICANT = 0.05
_WEIGHTED = (
    "Shares and profiles are weighted. Silhouettes, stability and the other indices count each row once."
)
_COUNTED = {
    "row": ("1 row", "{n} rows"),
    "column": ("1 column", "{n} columns"),
    "cluster": ("1 cluster", "{n} clusters"),
    "segment": ("1 segment", "{n} segments"),
    "prototype": ("1 prototype", "{n} prototypes"),
}


def count(number: int, noun: str) -> str:
    return phrase(_COUNTED[noun][number != 1], n=number)


def _quoted(text: str) -> str:
    return f"“{shorten(text, _MAX_QUOTE)}”"


def describe_fit(method: str, parameters: Mapping[str, Any]) -> str:
    settings = [_setting(name, value) for name, value in parameters.items() if value is not False]
    return (
        phrase("{method} with {settings}", method=method, settings=", ".join(settings))
        if settings
        else method
    )


def _setting(name: str, value: object) -> str:
    digits = ".12g" if isinstance(value, float) and value.is_integer() else "g"
    shown = "" if value is True else f" {value:{digits}}" if isinstance(value, float) else f" {value}"
    return name.replace("_", "-") + shown


def keyword_list(profile: TextProfile, cluster: int) -> str:
    """Return a cluster's keywords, each with the share of its rows that have it."""
    pairs = zip(profile.keywords[cluster], profile.shares[cluster], strict=False)
    listed = enumerated(f"{word}\N{NO-BREAK SPACE}{format_share(share)}" for word, share in pairs)
    return listed or phrase("No word stands out.")


def provenance(summary: AnalysisSummary) -> str:
    """Return where the clusters come from, and how they are measured."""
    n_used, n_columns = summary.n_used, len(summary.columns)
    columns = count(n_columns, "column")
    if n_used < n_columns:
        columns = phrase("{n} of the table's {columns}", n=n_used, columns=columns)
    facts = {"columns": columns, "metric": phrase(METRICS[summary.metric].title)}
    if summary.method is None:
        text = (
            "The clusters are those of the column {name}, measured on {columns}, under the {metric} distance."
        )
        return phrase(text, name=_quoted(summary.labels or ""), **facts)
    settings = {name: value for name, value in summary.parameters.items() if name != "seed"}
    fit = describe_fit(phrase(METHODS[summary.method].title), settings)
    n_tried = len(summary.search.candidates) if summary.search else 1
    text = "Found by {fit}, [the best of {n} candidates, ]on {columns}, under the {metric} distance."
    return phrase(text, fit=fit, n=n_tried if n_tried > 1 else None, **facts)


def truth_name(summary: AnalysisSummary) -> str:
    return next(name for name, use in summary.columns.items() if use.role == "truth")


def are_segments(summary: AnalysisSummary) -> bool:
    return summary.n_clusters > 1 and summary.structure == "none"


def headline(summary: AnalysisSummary) -> str:
    rows = count(summary.n_rows - summary.n_left_out, "row")
    if not summary.n_clusters:
        return phrase("No cluster in {rows}: all is noise", rows=rows)
    if are_segments(summary):
        return phrase("{rows} in {n} segments of one cloud", rows=rows, n=summary.n_clusters)
    text = "{rows} in {clusters}, and noise" if summary.n_noise else "{rows} in {clusters}"
    return phrase(text, rows=rows, clusters=count(summary.n_clusters, "cluster"))


def title(summary: AnalysisSummary) -> str:
    """Return the terminal summary's first line."""
    clusters = count(summary.n_clusters, "segment" if are_segments(summary) else "cluster")
    facts = {"n": summary.n_rows, "clusters": clusters}
    if summary.method is None:
        return phrase("{n} rows in {clusters}, as labelled by {name}", name=shorten(summary.labels), **facts)
    return phrase(
        "{n} rows in {clusters}, by {fit}", fit=describe_fit(summary.method, summary.parameters), **facts
    )


def warnings_beside_verdict(summary: AnalysisSummary) -> list[Message]:
    """Return the warnings without one that only repeats the verdict of one cloud. One with facts says more."""
    is_said = are_segments(summary)
    return [each for each in summary.warnings if not is_said or each.code != "no_structure" or each.facts]


def other_levels(summary: AnalysisSummary) -> Iterator[str]:
    for k in sorted(summary.other_levels):
        text = (
            "A coarser answer has {clusters}." if k < summary.n_clusters else "A finer answer has {clusters}."
        )
        yield phrase(text, clusters=count(k, "segment" if are_segments(summary) else "cluster"))


def rows_outside(summary: AnalysisSummary) -> Iterator[str]:
    noise = "1 row ({share}) is noise, in no cluster.", "{n} rows ({share}) are noise, in no cluster."
    left_out = "1 row ({share}) is left out.", "{n} rows ({share}) are left out."
    if n := summary.n_noise:
        yield phrase(noise[n > 1], n=n, share=format_share(n / summary.n_rows))
    if n := summary.n_left_out:
        yield phrase(left_out[n > 1], n=n, share=format_share(n / summary.n_rows))


def distinctness(summary: AnalysisSummary) -> Iterator[str]:
    """Yield how distinct two clusters or more are. Without a verdict, the silhouette tells."""
    silhouette = summary.internal.get("silhouette")
    if summary.structure is not None:
        yield phrase(_BY_STRUCTURE[summary.structure])
    elif silhouette is not None:
        yield phrase(_graded(_BY_SILHOUETTE, silhouette))


def _graded(templates: Sequence[tuple[float, str]], value: float) -> str:
    return next(template for minimum, template in templates if value >= minimum)


def verdict(summary: AnalysisSummary) -> Iterator[str]:
    """Yield what the evidence says of the clusters."""
    if not summary.n_clusters:
        none_found = "No group of rows is dense or large enough to be a cluster."
        yield phrase(none_found if summary.method else "No row has a cluster.")
    elif summary.n_clusters == 1:
        but_noise = "The rows that are not noise form a single group."
        yield phrase(but_noise if summary.n_noise else "The rows form a single group.")
    else:
        yield from distinctness(summary)
    if summary.stability:
        n_weak = sum(stability < STABLE for stability in summary.stability)
        texts = [
            "Each comes back when the rows are resampled.",
            "Of the {k}, 1 does not come back reliably when the rows are resampled.",
            "Of the {k}, {n} do not come back reliably when the rows are resampled.",
        ]
        yield phrase(texts[min(n_weak, 2)], k=summary.n_clusters, n=n_weak)
    if (agreement := summary.external.get("adjusted_rand")) is not None and summary.n_clusters > 1:
        yield phrase(_graded(_BY_AGREEMENT, agreement), name=_quoted(truth_name(summary)))
    if summary.weights:
        yield phrase(_WEIGHTED)
    if summary.n_noise and summary.n_clusters:
        share = format_share(summary.shares[-2])
        one, many = (
            "Of the rows, 1 ({share}) is in no cluster.",
            "Of the rows, {n} ({share}) are in no cluster.",
        )
        yield phrase(one if summary.n_noise == 1 else many, n=summary.n_noise, share=share)


def rule_sentence(rule: ClusterRule | None) -> str:
    if rule is None:
        return phrase("No short rule picks it out.")
    conditions = [
        replace(each, column=shorten(each.column, _MAX_QUOTE), level=each.level and shorten(each.level))
        for each in rule.conditions
    ]
    text = "{rule} (fits {recall} of the cluster; right for {accuracy} of all rows)"
    shares = {"recall": format_share(rule.recall), "accuracy": format_share(rule.accuracy)}
    return phrase(text, rule=replace(rule, conditions=conditions).message, **shares)


def borderline_sentence(summary: AnalysisSummary, members: MemberNames) -> str:
    rows = [
        phrase("{name} (near {cluster})", name=shorten(name), cluster=shorten(summary.cluster_ids[cluster]))
        for name, cluster in zip(members.borderline, members.next_clusters, strict=True)
    ]
    return phrase("Borderline: {rows}", rows=listing(rows))


def difference_sentence(name: str, described: Described) -> str:
    """Say how far a column that wasn't clustered differs between the clusters, and whether chance explains that."""
    name, effect, p = shorten(name, _MAX_QUOTE), described.effect_size, described.p_value
    if effect is None:
        return phrase("{name} has no two values, or no two clusters, to compare.", name=name)
    if described.measure == "eta_squared":
        correlation, shown = (
            effect**0.5,
            phrase("they explain {share} of its variance", share=format_share(effect)),
        )
    else:
        correlation, shown = effect, phrase("effect size {effect}, from 0 to 1", effect=f"{effect:.2f}")
    if p is not None and p >= _SIGNIFICANT:
        text = "{name} differs between the clusters no more than it might by chance ({effect}; p={p})."
        return phrase(text, name=name, effect=shown, p=f"{p:.3f}")
    size = phrase(_graded(_BY_EFFECT, correlation), name=name, effect=shown)
    if described.test is None:
        return size
    if p is None:
        return f"{size} {phrase('The rows are too few to tell that from chance.')}"
    chance = (
        "That is unlikely to be chance (p<0.001)." if p < 0.001 else "That is unlikely to be chance (p={p})."
    )
    return f"{size} {phrase(chance, p=f'{p:.3f}')}"


def agreement_sentence(summary: AnalysisSummary) -> str:
    text = (
        "Paired one to one, clusters and classes agree on {share} of the rows. The adjusted Rand index is {index}, "
        "where 0 is chance and 1 is perfect."
    )
    scores = summary.external
    sentence = phrase(
        text, share=format_share(scores["matched_accuracy"]), index=f"{scores['adjusted_rand']:z.3f}"
    )
    return f"{sentence} {phrase('Noise counts as one more cluster.')}" if summary.n_noise else sentence


def score_sentences(summary: AnalysisSummary) -> Iterator[Message]:
    """Yield the main internal indices, or why there are none."""
    scores = {
        key: phrase("infinite") if value == math.inf else f"{value:z,.3f}"
        for key, value in summary.internal.items()
    }
    if "silhouette" not in scores:
        for reason in list(summary.omitted.values())[:1]:
            yield Message("no_indices", "The clusters have no validity indices. {reason}", reason=reason)
        return
    text = (
        "The silhouette is {silhouette}, where 1 means that rows are far nearer to their own cluster than to the next, "
        "and 0 that they are no nearer."
    )
    yield Message("silhouette", text, silhouette=scores["silhouette"])
    if "dunn" in scores:
        text = (
            "To compare runs: [Davies-Bouldin {davies_bouldin} (lower is better), Calinski-Harabasz "
            "{calinski_harabasz} and ]Dunn {dunn} (higher is better)."
        )
        yield Message("indices", text, **scores)
    yield from list(summary.omitted.values())[:1]
    if summary.n_noise:
        yield Message("without_noise", "The indices leave the noise out.")


def sampling_notes(summary: AnalysisSummary) -> Iterator[Message]:
    if summary.weights:
        yield Message("weighted", _WEIGHTED)
    if summary.estimated is None:
        return
    if summary.estimated.is_sample_alone:
        text = "Medians, names, rules, stability and these indices come from a sample of {n} rows."
    elif summary.internal.keys().isdisjoint(summary.estimated.keys):
        return
    else:
        text = "Some indices are estimated from a sample of {n} rows; {--exact} takes every pair."
    yield Message("estimated", text, n=summary.estimated.sample_size)
