"""A study's folder of data. Every file is written whole, and a trial counts once its trial.json is there."""

import hashlib
import json
import re
import secrets
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import polars as pl
from filelock import FileLock, Timeout
from pydantic import BaseModel, Field, ValidationError

from foveate.errors import InputError, excerpt, first_fault
from foveate.files import atomic_output, read_text, write_json, writing
from foveate.frames import Size
from foveate.gaze.recording import Samples
from foveate.reading.layout import Layout
from foveate.reading.scoring import score_relevance
from foveate.study.calibration import Dot, measure_offset
from foveate.study.design import Step, Study
from foveate.tables import write_records

NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,39}")
MAX_READERS, MAX_CHECKS, MAX_MEGABYTES = 5000, 1000, 1000
# A mouse is no eye, so its trials never stand in the table that models learn from.
TABLES = {"tracker": "trials.csv", "mouse": "mouse-trials.csv"}
OFFSET = ("offset_x", "offset_y", "error_degrees")

Source = Literal["tracker", "mouse"]


class _Stored(BaseModel):
    format_version: Literal[1] = 1


class _Folder(_Stored):
    id: str


class Reader(_Stored):
    """`steps` are fixed at enrolment, so that editing the study file changes nobody's run. `id` tells a
    reader from a later one with the same code.
    """

    reader: Annotated[str, Field(pattern=f"^{NAME.pattern}$")]
    id: str
    source: Source
    number: int
    steps: list[Step]


class _Trial(_Stored):
    source: Source
    practice: bool
    digest: str
    row: dict[str, Any]


Stored = TypeVar("Stored", bound=_Stored)


class Results:
    def __init__(self, study: Study, folder: Path) -> None:
        self.study, self._folder, self._one_at_a_time = study, folder, threading.Lock()
        marker = folder / "results.json"
        with writing(marker):
            if not marker.exists() and any(not path.name.startswith(".") for path in folder.iterdir()):
                raise InputError(f"{folder}: holds other files; give a new or empty folder with --out")
            self._lock = FileLock(folder / ".lock", thread_local=False)
            try:
                self._lock.acquire(timeout=0)
            except Timeout:
                raise InputError(f"{folder}: another server is saving there; stop it first") from None
        if not marker.exists():
            write_json(marker, _Folder(id=secrets.token_hex(8)).model_dump())
        self.id = _load(_Folder, marker).id
        readers = (_load(Reader, path) for path in folder.glob("reader-*/reader.json"))
        self._numbers = {reader.reader: (reader.source, reader.number) for reader in readers}
        self._trials = {path.parent: _load(_Trial, path) for path in folder.glob("reader-*/*/trial.json")}
        self._write_tables()

    def close(self) -> None:
        self._lock.release()

    def enrol(self, name: str, source: Source, reader_id: str | None = None) -> dict[str, Any]:
        """A new reader takes the first free place in the counterbalancing; a known one goes on."""
        with self._one_at_a_time:
            name = name.strip().lower()
            known = (self._home(name) / "reader.json").exists()
            if not known and reader_id is None:
                self._forget(name)
                if len(self._numbers) >= MAX_READERS:
                    raise InputError(f"study: has the limit of {MAX_READERS:,} readers; use another folder")
                taken = set(self._numbers.values())
                number = next(number for number in count() if (source, number) not in taken)
                steps = self.study.steps_for(number)
                new = Reader(reader=name, id=secrets.token_hex(8), source=source, number=number, steps=steps)
                write_json(self._home(name) / "reader.json", new.model_dump())
                self._numbers[name] = source, number
            reader = self._reader(name, reader_id)
            if reader.source != source:
                raise InputError(
                    f"reader {name}: began with the {reader.source}; choose that, or another code"
                )
            finished = [n for n in range(1, len(reader.steps) + 1) if self._place(name, n) in self._trials]
            return reader.model_dump() | {"finished": finished, "known": known}

    def check(self, name: str, dots: Sequence[Dot], pixels: Size) -> dict[str, Any]:
        with self._one_at_a_time:
            self._reader(name)
            if (number := len(self._checks(name)) + 1) > MAX_CHECKS:
                raise InputError(f"reader {name}: has the limit of {MAX_CHECKS} checks; use another code")
            screen = replace(self.study.screen, pixels=pixels)
            record = measure_offset(dots, screen, self.study.settings.tolerance_degrees)
            about = {"format_version": 1, "time": _now(), "screen": screen.to_dict()}
            write_json(self._home(name) / f"check-{number:04}.json", about | record)
            return record

    def save(
        self,
        name: str,
        reader_id: str,
        number: int,
        layout: Layout,
        samples: Samples,
        ratings: Mapping[str, bool],
        attempt: int,
    ) -> str | None:
        """Keep a finished trial, good or bad, and return why it cannot be used, if so."""
        with self._one_at_a_time:
            reader, place = self._reader(name, reader_id), self._place(name, number)
            if not 1 <= number <= len(reader.steps):
                raise InputError(f"trial {number}: is out of range; give 1 to {len(reader.steps)}")
            if ratings.keys() != {paragraph.id for paragraph in layout.paragraphs}:
                raise InputError("ratings: do not fit the layout; give one for each paragraph's id")
            digest = _digest(samples, ratings)
            if place not in self._trials:
                step, files = reader.steps[number - 1], _write_trial(place, layout, samples, ratings)
                checks = self._checks(name)
                check = json.loads(read_text(checks[-1], MAX_MEGABYTES)) if checks else {}
                row = {
                    "reader": name,
                    **{key: file.relative_to(self._folder).as_posix() for key, file in files.items()},
                    **{"document": step.document, "corpus": step.block, "topic": step.topic},
                    **{"question": step.question, "position": number, "attempt": attempt, "saved": _now()},
                    **{key: check.get(key) for key in OFFSET},
                    "problem": _problem(files["recording"], layout),
                }
                trial = _Trial(source=reader.source, practice=step.practice, digest=digest, row=row)
                write_json(place / "trial.json", trial.model_dump())
                self._trials[place] = trial
            elif digest != self._trials[place].digest:
                _write_trial(apart := place / f"again-{digest}", layout, samples, ratings)
                return f"it was done before, perhaps in another tab, so it is kept apart in {apart.name}"
            self._write_tables()
            problem: str | None = self._trials[place].row["problem"]
            return problem

    def _home(self, name: str) -> Path:
        if not NAME.fullmatch(name):
            raise InputError(f"reader {excerpt(name)}: cannot be used; give up to 40 of a-z, 0-9, - and _")
        return self._folder / f"reader-{name}"

    def _place(self, name: str, number: int) -> Path:
        return self._home(name) / f"{number:03}"

    def _reader(self, name: str, reader_id: str | None = None) -> Reader:
        path = self._home(name) / "reader.json"
        if path.exists() and reader_id in (None, (reader := _load(Reader, path)).id):
            return reader
        raise InputError(
            f"reader {name}: is not enrolled, or their folder was moved; restore it, or enrol them anew"
        )

    def _forget(self, name: str) -> None:
        """A reader whose folder was moved away."""
        self._numbers.pop(name, None)
        self._trials = {place: t for place, t in self._trials.items() if place.parent != self._home(name)}

    def _checks(self, name: str) -> list[Path]:
        return sorted(self._home(name).glob("check-*.json"))

    def _write_tables(self) -> None:
        trials = [trial for _, trial in sorted(self._trials.items()) if not trial.practice]
        for source, table in TABLES.items():
            if rows := [trial.row for trial in trials if trial.source == source]:
                write_records(self._folder / table, rows)


def _write_trial(
    place: Path, layout: Layout, samples: Samples, ratings: Mapping[str, bool]
) -> dict[str, Path]:
    files = {
        "recording": place / "recording.csv",
        "layout": place / "layout.json",
        "ratings": place / "ratings.json",
    }
    columns = {name: column for name, column in samples._asdict().items() if column is not None}
    with atomic_output(files["recording"]) as file:
        pl.DataFrame(columns, nan_to_null=True).write_csv(file)
    write_json(files["layout"], layout.to_dict())
    write_json(files["ratings"], dict(ratings))
    return files


def _digest(samples: Samples, ratings: Mapping[str, bool]) -> str:
    """It tells a trial that is sent again, as after a lost answer, from a second reading."""
    columns = b"".join(column.tobytes() for column in samples if column is not None)
    return hashlib.sha256(json.dumps(dict(ratings), sort_keys=True).encode() + columns).hexdigest()[:12]


def _problem(recording: Path, layout: Layout) -> str | None:
    try:
        score_relevance(recording, layout)
    except InputError as error:
        return str(error).removeprefix(f"{recording}: ")
    return None


def _load(kind: type[Stored], path: Path) -> Stored:
    try:
        return kind.model_validate_json(read_text(path, MAX_MEGABYTES))
    except ValidationError as error:
        raise InputError(
            f"{path}: {first_fault(error.errors())}; restore it, or upgrade Foveate if a later one wrote it"
        ) from None


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
