"""Messages name options as the command line does. A caller in Python gets them as arguments."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from julei.tables._errors import InputError

_QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""  # a user's text, which stays as it is
_FLAG = r"(?<![\w-])(?:--(?=[a-z])|-(?=k\b))(?P<name>[a-z-]+)"
_NUMBER = r"\d+(?:\.\d+)?(?:e[-+]\d+)?"


def as_arguments(message: str, choices: Collection[str] = ()) -> str:
    """Spell `--min-samples` as `min_samples=`. A number after it is its value, and so are words among `choices`.

    >>> as_arguments("compare --method genie or gmm with -k 2, or put '--x' in --ignore", ["genie", "gmm"])
    "compare method='genie' or 'gmm' with k=2, or put '--x' in ignore="
    """
    choice = rf"\b(?:{'|'.join(choices) or '(?!)'})\b"
    value = rf"(?: (?P<number>{_NUMBER})| (?P<words>{choice}(?:(?:,| or) {choice})*))?"

    def respell(match: re.Match[str]) -> str:
        if match["name"] is None:
            return match[0]
        words = re.sub(choice, r"'\g<0>'", match["words"] or "")
        return f"{match['name'].replace('-', '_')}={match['number'] or words}"

    return re.sub(f"{_QUOTED}|{_FLAG}{value}", respell, message)


@contextmanager
def mistakes_as_arguments(choices: Collection[str] = ()) -> Iterator[None]:
    try:
        yield
    except InputError as mistake:
        raise InputError(as_arguments(str(mistake), choices)) from None
