"""Rewrite a document of format 1 as one of format 2."""

import re
from typing import Any

import numpy as np

from julei._backends.arrays import Array

# The kinds, and by each kind's name in format 1 its fields, that format 2 names differently: old name to new.
_RENAMED_KINDS: dict[str, str] = {
    "figures.reach": "figures.k_distances",
}
# A plain dictionary in a field of any kind is listed as a dot and that field's name.
_RENAMED_FIELDS: dict[str, dict[str, str]] = {
    ".state": {"kept": "reference", "reach": "max_distance", "reaches": "max_levels"},
    "encoding": {"parts": "encoders"},
    "encoding.scaling": {"lift": "offset", "least": "minimum", "most": "maximum"},
    "figures": {"reach": "k_distances"},
    "figures.map": {"codes": "labels"},
    "figures.tree": {"codes": "labels"},
}
# The fitted attributes that format 1 lacked, by kind.
_ADDED_ATTRIBUTES = {"HDBSCAN": {"approximate_": False, "recall_": 1.0}}

# Format 1 held warnings as sentences. The report's verdict depends on these two.
_CODES = {
    "The rows show no cluster structure": "no_structure",
    "These clusters mostly meet where the rows are dense": "dense_borders",
}
_SEPARATE = 0.75
_QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_VALUE = r"\d+(?:\.\d+)?(?:e[-+]\d+)?|kmeans|kmedoids|genie|tied|glvq|euclidean|gower|hamming|jaccard"
_TOKEN = re.compile(rf"{_QUOTED}|[][{{}}]|(?<![\w-])(?P<flag>--[a-z][a-z-]*|-k\b)(?: (?P<value>{_VALUE})\b)?")


def upgrade_from_1(model: Any, arrays: dict[str, Array]) -> Any:
    if summary := model.get("summary"):
        summary["warnings"] = list(map(_message, summary["warnings"]))
        if model["$kind"] == "Analysis":
            summary["structure"] = _structure(summary)
        for use in summary["columns"].values():
            use["reason"] = _message(use["reason"])
        for key, reason in summary.get("omitted", {}).items():
            summary["omitted"][key] = _message(reason.replace(" or exact=True", ""))
    if profiles := model.get("figures", {}).get("profiles"):
        _replace_geometric_means(profiles, model["figures"]["named"], summary["profile"], arrays)
    return _rename(model)  # last, so the steps above read format 1's names


def _structure(summary: Any) -> str | None:
    """Return the verdict that format 1 gave by its warnings, and by the separation of a clustering that it chose."""
    codes = {warning["code"] for warning in summary["warnings"]}
    if "no_structure" in codes:
        return "none"
    candidates = (summary.get("search") or {}).get("candidates") or [{"evidence": {}}]
    if candidates[0]["evidence"].get("separation", 0) >= _SEPARATE:
        return "separate"
    return "overlapping" if "dense_borders" in codes else None


def _rename(node: Any, field: str = "") -> Any:
    """Return the node with its kinds and fields renamed at any depth. `field` is the one that holds it, if any."""
    if isinstance(node, list):
        return list(map(_rename, node))
    if not isinstance(node, dict):
        return node
    kind = node.get("$kind")
    names = _RENAMED_FIELDS.get(kind or f".{field}", {})
    renamed = {names.get(key, key): _rename(value, key if kind else "") for key, value in node.items()}
    if kind in _ADDED_ATTRIBUTES and "attributes" in renamed:
        renamed["attributes"] |= _ADDED_ATTRIBUTES[kind]
    if kind == "GaussianMixture" and "attributes" in renamed:
        renamed["attributes"]["covariance_type_"] = renamed["parameters"]["covariance_type"]
    return renamed | {"$kind": _RENAMED_KINDS[kind]} if kind in _RENAMED_KINDS else renamed


def _replace_geometric_means(profiles: Any, named: list[int], columns: Any, arrays: dict[str, Array]) -> None:
    """Replace format 1's geometric means by the summary's plain means. Medians would need the rows, which are gone."""
    values, contrasts, overall, spreads = (
        arrays[profiles[key]["file"]] for key in ("values", "contrasts", "overall", "spreads")
    )
    is_geometric, names = profiles.pop("is_geometric"), profiles["columns"]
    profiles["is_median"] = [False] * len(is_geometric)
    for feature in np.flatnonzero(is_geometric):
        if names[feature] not in columns:
            names[feature] = names[feature].removeprefix("non-zero ")
        column = columns[names[feature]]
        values[feature] = np.array(column["means"], float)[named]
        overall[feature], spreads[feature] = column["overall_mean"], column["overall_std"]
        contrasts[feature] = np.nan_to_num((values[feature] - overall[feature]) / spreads[feature])


def _message(sentence: str) -> dict[str, Any]:
    """Return a sentence as a message, in which options are marked as such and a user's text is a fact."""
    facts: dict[str, str] = {}

    def field(token: re.Match[str]) -> str:
        if token["flag"]:
            return f"{{{token['flag']}:{token['value'] or ''}}}"
        facts[name := f"text{len(facts)}"] = token[0]
        return f"{{{name}}}"

    code = next((code for start, code in _CODES.items() if sentence.startswith(start)), "sentence")
    return {"$kind": "message", "code": code, "template": _TOKEN.sub(field, sentence), "facts": facts}
