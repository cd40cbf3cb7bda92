"""How long loops tell an interface where they are."""

import logging
from collections.abc import Callable, Iterable, Sequence
from typing import Any

Track = Callable[[Sequence[Any], str], Iterable[Any]]


def untracked(items: Sequence[Any], description: str) -> Iterable[Any]:
    return items


def log_to_stderr() -> None:
    log = logging.getLogger("foveate")
    log.setLevel(logging.INFO)
    log.addHandler(logging.StreamHandler())
