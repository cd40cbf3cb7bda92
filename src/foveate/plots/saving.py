"""Figures -> files."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

from matplotlib import rc_context
from matplotlib.figure import Figure

from foveate.errors import InputError
from foveate.files import atomic_output, check_output

FORMATS = ("png", "jpg", "jpeg", "webp", "pdf", "svg")
PRINT_DPI = 200


def check_figure_path(path: Path, inputs: Iterable[Path] = ()) -> None:
    if _format(path) not in FORMATS:
        raise InputError(f"{path}: not a format for figures; end the name in .png, .jpg, .webp, .pdf or .svg")
    check_output(path, inputs)


def save_figure(figure: Figure, path: Path, inputs: Iterable[Path] = ()) -> None:
    check_figure_path(path, inputs)
    with atomic_output(path) as file:
        write_figure(figure, file, _format(path), PRINT_DPI)


def write_figure(figure: Figure, file: BinaryIO, kind: str, dpi: int) -> None:
    options: dict[str, Any] = {"pil_kwargs": {"compress_level": 1}} if kind == "png" else {}
    # Publishers reject Matplotlib's default Type 3 fonts.
    with rc_context({"pdf.fonttype": 42}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(file, format=kind, dpi=dpi, **options)


def _format(path: Path) -> str:
    return path.suffix.lower().removeprefix(".")
