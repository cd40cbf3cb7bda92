"""Reading and writing users' files, with errors that name them."""

import io
import json
import os
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

from foveate.errors import InputError

# JSON under such a name is a slip, and may replace a photograph or a table.
NOT_JSON = re.compile(r"\.(avif|bmp|gif|jpe?g|pdf|png|svg|tiff?|webp|[ct]sv|xlsx)", re.IGNORECASE)


def as_paths(files: Iterable[str | os.PathLike[str]] | str | os.PathLike[str]) -> list[Path]:
    """From one path or several."""
    return [Path(files)] if isinstance(files, str | os.PathLike) else list(map(Path, files))


def open_input(path: Path, max_megabytes: int) -> BinaryIO:
    try:
        if not path.exists():
            raise InputError(f"{path}: no such file; check the path")
        if not path.is_file():
            raise InputError(f"{path}: not a file; give the path of one")
        if path.stat().st_size > max_megabytes * 1_000_000:
            raise InputError(f"{path}: over the limit of {max_megabytes} MB; use a smaller file")
        return path.open("rb")
    except OSError as error:
        raise InputError(
            f"{path!s:.500}: cannot be read ({error.strerror}); check the path and its rights"
        ) from None


@contextmanager
def open_text(path: Path, max_megabytes: int) -> Iterator[TextIO]:
    with io.TextIOWrapper(open_input(path, max_megabytes), "utf-8-sig") as text:
        try:
            yield text
        except UnicodeDecodeError:
            raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def read_text(path: Path, max_megabytes: int) -> str:
    with open_text(path, max_megabytes) as text:
        return text.read()


def check_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse an output before any work is done for it."""
    if not os.path.exists(path):
        parent = next(folder for folder in path.absolute().parents if os.path.exists(folder))
        if not parent.is_dir() or not os.access(parent, os.W_OK):
            raise InputError(
                f"{path}: cannot be written, as {parent} is no writable folder; choose another place"
            )
    elif not path.is_file() or path.parent in (Path("/dev"), Path("/dev/fd")):
        raise InputError(f"{path}: is a folder or a device; give a file name")
    elif any(os.path.exists(source) and path.samefile(source) for source in inputs):
        raise InputError(f"{path}: is also an input and would be overwritten; choose another name")


def check_json_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    if NOT_JSON.fullmatch(path.suffix):
        raise InputError(
            f"{path}: the output is JSON; end its name in .json or .jsonl (--plot draws a picture)"
        )
    check_output(path, inputs)


def check_csv_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    check_output(path, inputs)
    if path.suffix.lower() != ".csv":
        raise InputError(f"{path}: the output is CSV; end its name in .csv")


def write_json(path: Path, record: object) -> None:
    with atomic_output(path) as file:
        file.write(f"{json.dumps(record, indent=1)}\n".encode())


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Make the folder of `path`, and report a failure to write as bad input."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}); choose another place") from None


@contextmanager
def atomic_output(path: Path) -> Iterator[BinaryIO]:
    """Write a file that appears whole or not at all."""
    with writing(path):
        destination = path.resolve()
        draft = destination.with_name(f".foveate-{secrets.token_hex(6)}.tmp")
        try:
            with draft.open("xb") as file:
                yield file
            draft.replace(destination)
        finally:
            draft.unlink(missing_ok=True)
