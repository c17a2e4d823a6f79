"""The language in which messages are worded. English templates are the keys of a gettext catalog, such as zh.po."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gettext import GNUTranslations

LANGUAGES = ("en", "zh")

language: ContextVar[str] = ContextVar("language", default="en")


@contextmanager
def in_language(lang: str) -> Iterator[None]:
    """Word this thread's messages in that language, until the block ends."""
    token = language.set(lang)
    try:
        yield
    finally:
        language.reset(token)


def translate(template: str) -> str:
    """Return a template in the current language, or as it is if the catalog lacks it, as for an old saved model's."""
    lang = language.get()
    return template if lang == "en" or not template else _catalog(lang).gettext(template)


@cache
def _catalog(lang: str) -> "GNUTranslations":
    from gettext import GNUTranslations
    from importlib import resources

    import polib

    source = (resources.files("julei._messages") / f"{lang}.po").read_text("utf-8")
    return GNUTranslations(io.BytesIO(polib.pofile(source, encoding="utf-8").to_binary()))
