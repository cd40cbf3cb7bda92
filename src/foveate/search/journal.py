"""A batch's rows and finished records, on disk: memory stays flat, and an interrupted run can resume."""

import logging
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import xxhash

from foveate.errors import InputError
from foveate.files import writing

FORMAT_VERSION = 2
PAGE_ROWS = 1000

log = logging.getLogger(__name__)


class TrialRow(NamedTuple):
    """A table's row. `problem` is set if its cells cannot be trusted."""

    line: int
    image: str
    target: str
    condition: str
    problem: str | None


class Record(NamedTuple):
    """`stamp` is that of the image when it was read, and `json` the row's line of output."""

    line: int
    stamp: str
    json: str
    error: str | None


class Journal:
    """The trials are in a temporary database, and the records in a file beside the output."""

    def __init__(self, trials: Iterable[TrialRow]) -> None:
        self._database = sqlite3.connect("")
        self._database.execute(
            "CREATE TABLE trials (line INTEGER PRIMARY KEY, image, target, condition, problem)"
        )
        with self._database:
            self.rows = self._database.executemany(
                "INSERT INTO trials VALUES (?, ?, ?, ?, ?)", trials
            ).rowcount

    def images(self) -> Iterator[str]:
        return (image for (image,) in self._database.execute("SELECT DISTINCT image FROM trials"))

    @contextmanager
    def opened(self, out: Path, run: str) -> Iterator[None]:
        """`run` and the trials are all that records depend on. They name the file, which goes on success."""
        digest = xxhash.xxh3_64(run.encode(errors="backslashreplace"))
        for trial in self._database.execute("SELECT * FROM trials"):
            digest.update(repr(trial).encode())
        path = out.with_name(f"{out.name}.v{FORMAT_VERSION}-{digest.hexdigest()}.partial")
        try:
            with writing(out):
                self._attach(path)
            yield
            self._database.close()
            with writing(out):
                path.unlink()
        except KeyboardInterrupt:
            log.info("Interrupted; run the same command again to resume.")
            raise
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise InputError(
                    f"{out}: another run is writing it; wait for that one, or choose another name"
                ) from None
            raise InputError(
                f"{path}: cannot be used ({error}); check the disk, or delete this file"
            ) from None
        finally:
            self._database.close()

    def _attach(self, path: Path) -> None:
        self._database.execute("PRAGMA busy_timeout = 0")
        # The exclusive lock keeps a second run out, and lets the log work on network file systems.
        self._database.execute("PRAGMA locking_mode = EXCLUSIVE")
        self._database.execute("ATTACH ? AS kept", [bytes(path)])
        self._database.executescript("""
            PRAGMA kept.journal_mode = WAL;
            PRAGMA kept.synchronous = NORMAL;
            CREATE TABLE IF NOT EXISTS kept.records (line INTEGER PRIMARY KEY, stamp, json, error);
        """)

    def resume(self, stamp: Callable[[str], str]) -> int:
        """Forgets the rows that failed or whose image has changed, and says how many are left."""
        self._database.create_function("stamp_of", 1, stamp)
        with self._database:
            self._database.execute("""
                DELETE FROM records WHERE error IS NOT NULL
                OR stamp != (SELECT stamp_of(image) FROM trials WHERE trials.line = records.line)
            """)
        return int(self._database.execute("SELECT count(*) FROM records").fetchone()[0])

    def unfinished(self) -> Iterator[TrialRow]:
        """Image by image, so that the rows of one share its encoding wherever they stand."""
        self._database.execute("""
            CREATE TABLE waiting AS
            SELECT * FROM trials WHERE line NOT IN (SELECT line FROM records) ORDER BY image, line
        """)
        # In pages: while a query is open, SQLite cannot empty its log, which then fills the disk.
        query = "SELECT * FROM waiting WHERE rowid > ? ORDER BY rowid LIMIT ?"
        for done in range(0, self.rows, PAGE_ROWS):
            yield from map(TrialRow._make, self._database.execute(query, [done, PAGE_ROWS]).fetchall())

    def add(self, records: Iterable[Record]) -> None:
        with self._database:
            self._database.executemany("INSERT INTO records VALUES (?, ?, ?, ?)", records)

    def records(self) -> Iterator[Record]:
        return map(Record._make, self._database.execute("SELECT * FROM records ORDER BY line"))
