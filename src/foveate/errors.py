"""The errors that Foveate raises on purpose. Each message is one line: the subject, the cause, the remedy."""

from importlib.util import find_spec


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


def excerpt(value: object, length: int = 40) -> str:
    """Quote a user's value in a message, on one short line.

    >>> excerpt("a very long target", length=8)
    "'a very ..."
    """
    text = repr(value)
    return text if len(text) <= length else text[:length] + "..."
