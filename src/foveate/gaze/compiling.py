"""Loops over samples are compiled by Numba, once per machine."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    kernel = numba.njit(function, nogil=True, error_model="numpy")
    with suppress(RuntimeError):  # no folder can be written, as in some containers
        kernel.enable_caching()
    return cast("Function", kernel)
