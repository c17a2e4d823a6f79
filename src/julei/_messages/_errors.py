"""The error and the warning that carry a message, and the one function that issues warnings."""

import sys
import warnings
from collections.abc import Iterable
from typing import Any

from julei._messages._language import in_language, language
from julei._messages._message import Message, merged


class InputError(ValueError):
    """A mistake in the input or in an option. It takes a message's template and facts, which name the cause."""

    def __init__(self, template: str, /, **facts: Any) -> None:
        super().__init__(template)
        self.message = Message("mistake", template, **facts)
        self._lang = language.get()

    def __str__(self) -> str:
        with in_language(self._lang):
            return self.message.render("python")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"


class MessageWarning(UserWarning):
    """A warning that still has its message, for a caller that collects warnings."""

    def __init__(self, message: Message) -> None:
        super().__init__(message)
        self.message, self._lang = message, language.get()

    def __str__(self) -> str:
        with in_language(self._lang):
            return self.message.render("python")


def warn(what: Warning | Iterable[Message]) -> None:
    """Issue a warning, or one for each kind of message, at the line that called into julei."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("julei."):
        frame, level = frame.f_back, level + 1
    for warning in [what] if isinstance(what, Warning) else map(MessageWarning, merged(what)):
        warnings.warn(warning, stacklevel=level)
