"""The errors that Foveate raises on purpose. Each message is one line: the subject, the cause, the remedy."""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from numbers import Real
from typing import Any, TypeVar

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


def within(name: str, value: object, least: float, most: float) -> float:
    if not isinstance(value, Real) or not least <= float(value) <= most:
        raise InputError(f"{name} {excerpt(value)}: is out of range; give a number from {least} to {most}")
    return float(value)


def first_fault(faults: Sequence[Mapping[str, Any]]) -> str:
    """From Pydantic's list: where, counting from 1, and what."""
    first = faults[0]
    place = "".join(f"{part + 1 if isinstance(part, int) else str(part)[:40]}: " for part in first["loc"])
    return f"{place}{first['msg']}"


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
