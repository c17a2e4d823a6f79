"""Turn a template and its facts into a sentence."""

import re
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from pathlib import PurePath
from string import Formatter
from typing import Any, Literal

from julei._messages._language import translate

Style = Literal["command", "python"]  # whether an option is spelled --min-samples or min_samples=

_OPTIONAL = re.compile(r"\[([^][]*)\]")
_FACT = re.compile(r"\{(\w+)")  # also as an option's value
_NUMBER = re.compile(r"\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?")


def quote(text: str | PurePath) -> str:
    """Return a user's text in quotes, on one line and cut to a readable length. A path is never cut."""
    return repr(str(text) if isinstance(text, PurePath) or len(text) <= 60 else f"{text[:57]}...")


def quote_some(texts: Sequence[str], limit: int = 3) -> str:
    """Return the first few texts in quotes, and how many more there are."""
    shown = enumerated(map(quote, texts[:limit]))
    return shown if len(texts) <= limit else phrase("{names} and {n} more", names=shown, n=len(texts) - limit)


def enumerated(names: Iterable[str]) -> str:
    """Return the names with the language's commas between them."""
    return translate(", ").join(names)


def either(names: Sequence[str]) -> str:
    *others, last = names
    return phrase("{others} or {last}", others=enumerated(others), last=last) if others else last


def phrase(template: str, /, **facts: Any) -> str:
    """Return a template in the current language, with its facts filled in as a message's are."""
    return fill(translate(template), facts, "command")


def fill(wording: str, facts: Mapping[str, Any], style: Style) -> str:
    """Return a template with its facts filled in, and without the optional parts whose facts are absent."""

    def optional(part: re.Match[str]) -> str:
        names = _FACT.findall(part[1])
        return part[1] if all(facts.get(name) not in (None, []) for name in names) else ""

    texts = []
    for text, name, value, conversion in Formatter().parse(_OPTIONAL.sub(optional, wording)):
        texts.append(text)
        if name and name[0] == "-":
            choices = facts.get((value or "").strip("{}"))
            values = choices if isinstance(choices, list) else [fill(value or "", facts, style)]
            texts.append(_option(name, values, style))
        elif name and value and "|" in value:
            singular, _, plural = value.partition("|")
            texts.append(singular if facts[name] == 1 else plural)
        elif name:
            texts.append(
                format(facts[name], value) if value else _fact(facts[name], conversion == "r", style)
            )
    return "".join(texts)


def _fact(fact: Any, is_quoted: bool, style: Style) -> str:
    if is_quoted:
        return quote(fact) if isinstance(fact, str | PurePath) else quote_some(fact)
    if isinstance(fact, Integral | float):
        return f"{fact:g}" if isinstance(fact, float) else f"{fact:,}"
    if isinstance(fact, list):
        return either([_fact(each, False, style) for each in fact])
    if isinstance(fact, PurePath):
        return quote(fact)
    return str(fact.render(style) if hasattr(fact, "render") else fact)


def _option(flag: str, values: list[str], style: Style) -> str:
    def spelled(value: str) -> str:
        if _NUMBER.fullmatch(value):
            return value.replace(",", "")
        return repr(value) if value and style == "python" else value

    choices = either(list(map(spelled, values)))
    return (
        f"{flag} {choices}".strip()
        if style == "command"
        else f"{flag.lstrip('-').replace('-', '_')}={choices}"
    )
