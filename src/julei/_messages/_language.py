"""The language in which messages are worded."""

from typing import Any

from julei._messages._render import fill


def phrase(template: str, /, **facts: Any) -> str:
    """Return a template with its facts filled in, as a message's are."""
    return fill(template, facts, "command")
