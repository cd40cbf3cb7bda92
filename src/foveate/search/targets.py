"""The words that name what is searched for."""

import re
import unicodedata

from foveate.errors import InputError, excerpt

MAX_CHARACTERS = 200


def normalise_target(target: str) -> str:
    """One spelling for all the ways to type a phrase.

    >>> normalise_target(" The  CAFÉ_table ")
    'café table'
    """
    if not isinstance(target, str):
        raise InputError(f"target {excerpt(target)}: not text; name the thing in words, such as 'mug'")
    if len(target) > MAX_CHARACTERS:
        raise too_long(target)
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", target).casefold())
    words = folded.replace("_", " ").split()
    phrase = " ".join("".join(filter(str.isprintable, " ".join(words))).split())
    if not any(unicodedata.category(character)[0] in "LNS" for character in phrase):
        raise InputError(f"target {excerpt(target)}: is blank; name the thing to search for, such as 'mug'")
    return re.sub("^(a|an|the) ", "", phrase)


def trial_target(cell: str | None, condition: str) -> str:
    """Empty for free viewing. A file must name that as its condition, or a forgotten target would pass."""
    if condition == "freeview":
        return ""
    if not (cell or "").strip():
        raise InputError("target: is blank; name the thing to search for, or give the condition freeview")
    return normalise_target(cell or "")


def too_long(target: str) -> InputError:
    return InputError(f"target {excerpt(target)}: is too long; name the thing in about ten words or fewer")
