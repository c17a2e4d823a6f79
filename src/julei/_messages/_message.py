"""A message's code, wording and facts; how messages of one kind merge; and what of them may be passed on."""

from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from julei._messages._language import translate
from julei._messages._render import Style, fill, phrase

_PRIVATE = ("cells", "files")


@dataclass(frozen=True, init=False)
class Message:
    """Something to tell the user. Code looks at `code` and `facts`, and never at the wording.

    The template is a constant, so that a user's text is only ever a fact. In it, ``{count}`` is a fact, and
    ``{row:d}`` is one with a format; ``{count:row has|rows have}`` is the singular or the plural, to suit a number;
    ``{columns!r}`` is a user's text, or the first few of a list, in quotes;
    ``{--method}`` and ``{--method:genie}`` are options, spelled for the command or for Python; and a part in square
    brackets is left out if one of its facts is absent. A fact is text, a number, a path, another message, or a list,
    which unquoted reads "a, b or c". Some names have a meaning:

    columns       The columns that the message is about. It is not passed on for a column that wasn't used.
    cells, files  Lists of text from the input, and of paths. They are never passed on, so they stand in brackets.
    count         Added up when messages merge.
    in_sample     Says that the message is about a sample of the rows.
    row, line     A data row and a line of the file, from 1; an array's rows count from 0. The first is kept when
                  messages merge.

    >>> text = "Put {columns!r} in {--ignore}[: it holds {cells!r}]."
    >>> message = Message("word", text, columns=["a"], cells=["?"])
    >>> message.render("command")
    "Put 'a' in --ignore: it holds '?'."
    >>> sentences(shareable([message], used=["a"]), "python")
    ["Put 'a' in ignore=."]
    """

    code: str
    template: str
    facts: dict[str, Any]

    def __init__(self, code: str, template: str, /, **facts: Any) -> None:
        vars(self).update(code=code, template=template, facts=facts)

    def render(self, style: Style) -> str:
        """Return the sentence. One that is about some parts of a table starts with their files."""
        files = list(map(PurePath, self.facts.get("files", [])))
        sentence = fill("[{files!r}: ]" + translate(self.template), self.facts | {"files": files}, style)
        return (
            phrase("In the sample: {sentence}", sentence=sentence) if "in_sample" in self.facts else sentence
        )

    def __str__(self) -> str:
        return self.render("python")

    def with_facts(self, **facts: Any) -> "Message":
        return Message(self.code, self.template, **self.facts | facts)

    def renumbered(self, row: Callable[[int], int], lines_above: int = 0) -> "Message":
        """Return a message about some of a table's rows, with its rows and line counted as in the whole."""
        numbers = {"row": row, "other_row": row, "line": lines_above.__add__}
        return self.with_facts(
            **{name: numbers[name](int(self.facts[name])) for name in numbers.keys() & self.facts}
        )


Text = str | Message  # `str` gives either's words


def fragment(template: str, /, **facts: Any) -> Message:
    """Return a few words as a fact for another message, or as a label. Unlike text, they are translated when read."""
    return Message("fragment", template, **facts)


def option(name: str, value: object = "") -> Message:
    """Return an option, given by its name in Python, as a fact for another message."""
    return Message("option", f"{{{flag(name)}:{{value}}}}", value=value)


def flag(name: str) -> str:
    """Return an argument's name as the command line spells it."""
    return f"-{name}" if len(name) == 1 else f"--{name.replace('_', '-')}"


def merged(messages: Iterable[Message]) -> list[Message]:
    """Return one message for all that differ only in their lists, count, row and line."""
    kinds: dict[str, list[Message]] = {}
    for message in messages:
        fixed = [
            (name, fact)
            for name, fact in message.facts.items()
            if not isinstance(fact, list) and name not in ("count", "row", "line")
        ]
        kinds.setdefault(repr((message.code, message.template, fixed)), []).append(message)
    return list(map(_merge, kinds.values()))


def _merge(alike: list[Message]) -> Message:
    facts = dict(alike[0].facts)
    for name, fact in facts.items():
        if isinstance(fact, list):
            facts[name] = list(dict.fromkeys(text for each in alike for text in each.facts.get(name, [])))
        elif name == "count":
            facts[name] = sum(each.facts[name] for each in alike)
    return alike[0].with_facts(**facts)


def sentences(messages: Iterable[Message], style: Style) -> list[str]:
    """Return a sentence for each kind of message."""
    return [message.render(style) for message in merged(messages)]


def shareable(messages: Iterable[Message], used: Container[str]) -> list[Message]:
    """Return what a report or a saved model may hold: no cell, no path, and nothing about an unused column."""
    return [
        _without_private(message)
        for message in messages
        if all(name in used for name in message.facts.get("columns", []))
    ]


def _without_private(message: Message) -> Message:
    facts = {
        name: _without_private(fact) if isinstance(fact, Message) else fact
        for name, fact in message.facts.items()
        if name not in _PRIVATE
    }
    return Message(message.code, message.template, **facts)
