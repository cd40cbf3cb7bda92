"""The finished rows of a batch, kept on disk as they come so that an interrupted run can resume."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import xxhash
from filelock import FileLock, Timeout

from foveate.errors import InputError
from foveate.files import writing

FORMAT_VERSION = 1

log = logging.getLogger(__name__)


class Journal:
    """Each line is a checksum, a row number, a stamp and a record. One that is cut or damaged is ignored."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._entries: dict[int, tuple[bytes, int]] = {}
        file.seek(0)
        offset = 0
        for line in file:
            checksum, _, entry = line.partition(b" ")
            if checksum == _checksum(entry):
                row, stamp, _ = entry.split(b" ", 2)
                self._entries[int(row)] = stamp, offset
            offset += len(line)
        file.write(b"\n")  # ends a line that a kill cut short

    def has(self, row: int, stamp: str) -> bool:
        return row in self._entries and self._entries[row][0] == stamp.encode()

    def add(self, row: int, stamp: str, record: str) -> None:
        entry = f"{row} {stamp} {record}\n".encode()
        self._entries[row] = stamp.encode(), self._file.seek(0, 2)
        self._file.write(_checksum(entry) + b" " + entry)
        self._file.flush()

    def record(self, row: int) -> bytes:
        self._file.seek(self._entries[row][1])
        return self._file.readline().split(b" ", 3)[3]


def _checksum(entry: bytes) -> bytes:
    return xxhash.xxh3_64_hexdigest(entry).encode()


@contextmanager
def open_journal(out: Path, run: str) -> Iterator[Journal]:
    """`run` is all that the records depend on. It names the file, so other runs' rows are never seen."""
    digest = xxhash.xxh3_64_hexdigest(run.encode(errors="backslashreplace"))
    path = out.with_name(f"{out.name}.v{FORMAT_VERSION}-{digest}.partial")
    lock = path.with_suffix(".lock")
    with writing(out):
        try:
            with FileLock(lock, timeout=0):
                with path.open("a+b") as file:
                    yield Journal(file)
                path.unlink()
        except KeyboardInterrupt:
            log.info("Interrupted; run the same command again to resume.")
            raise
        except Timeout:
            raise InputError(
                f"{out}: another run is writing it; wait for that one, or choose another name"
            ) from None
        lock.unlink(missing_ok=True)
