"""Messages as data. A message becomes a sentence only where a person reads it."""

from julei._messages._errors import InputError, MessageWarning, warn
from julei._messages._language import phrase
from julei._messages._message import Message, flag, merged, option, sentences, shareable
from julei._messages._render import Style, quote, quote_some

__all__ = [
    "InputError",
    "Message",
    "MessageWarning",
    "Style",
    "flag",
    "merged",
    "option",
    "phrase",
    "quote",
    "quote_some",
    "sentences",
    "shareable",
    "warn",
]
