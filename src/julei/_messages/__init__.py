"""Messages as data. A message becomes a sentence only where a person reads it."""

from julei._messages._errors import InputError, MessageWarning, warn
from julei._messages._language import LANGUAGES, in_language, language
from julei._messages._message import Message, Text, flag, fragment, merged, option, sentences, shareable
from julei._messages._render import Style, enumerated, phrase, quote, quote_some

__all__ = [
    "LANGUAGES",
    "InputError",
    "Message",
    "MessageWarning",
    "Style",
    "Text",
    "enumerated",
    "flag",
    "fragment",
    "in_language",
    "language",
    "merged",
    "option",
    "phrase",
    "quote",
    "quote_some",
    "sentences",
    "shareable",
    "warn",
]
