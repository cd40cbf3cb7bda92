"""The errors that Foveate raises on purpose. Each message is one line: the subject, the cause, the remedy."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import TypeVar

Choice = TypeVar("Choice", bound=str)


class FoveateError(Exception):
    """Something that the user can put right."""


class InputError(FoveateError, ValueError):
    """A file or an argument cannot be used."""


class SetupError(FoveateError, RuntimeError):
    """The machine lacks something: the network, a package, a GPU or a folder to write to."""


def require_extra(extra: str, *modules: str) -> None:
    """Say what to install, before an import fails with a traceback."""
    for module in modules:
        if find_spec(module) is None:
            raise SetupError(
                f"{module} is not installed; in your clone of Foveate, run: pip install '.[{extra}]'"
            )


def one_of(name: str, value: object, allowed: Sequence[Choice]) -> Choice:
    for choice in allowed:
        if str(value).strip().lower() == choice:
            return choice
    raise InputError(f"{name} {excerpt(value)}: is not known; use {', '.join(allowed[:-1])} or {allowed[-1]}")


def printable(text: str) -> str:
    """Users' names for files and trials may hold line breaks or terminal codes."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def excerpt(value: object, length: int = 40) -> str:
    """Quote a user's value in a message, on one short line.

    >>> excerpt("a very long target", length=8)
    "'a very ..."
    """
    text = repr(value)
    return text if len(text) <= length else text[:length] + "..."
