"""Who read what: a gazeRE folder or a table of trials -> recordings with their layouts and ratings."""

import logging
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from foveate.errors import InputError, excerpt
from foveate.files import read_text
from foveate.gaze.recording import Recording, Trial
from foveate.reading.layout import Layout, LayoutSource, load_layout
from foveate.tables import FALSE, TRUE, Row, stream_table

MAX_MEGABYTES = 5

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Session:
    """One reader's recording of one document. `recording` is its name as it was given.

    `judged` is a corpus's own verdict on each paragraph: r(elevant), t(opical) or i(rrelevant).
    """

    reader: str
    recording: str
    load: Callable[[], Recording]
    layout: Layout
    document: str
    trial: str | None = None
    ratings: tuple[bool, ...] | None = None
    corpus: str = "all"
    topic: str | None = None
    judged: str | None = None
    # The recording comes first.
    files: tuple[Path, ...] = ()

    @property
    def person(self) -> str:
        """One spelling for all the ways to type the reader."""
        return self.reader.casefold().removesuffix(".0")

    def only_trial(self) -> Trial:
        [trial, *others] = self.trials()
        if others:
            names = excerpt([each.id for each in (trial, *others)], 200)
            raise InputError(f"{self.recording}: has several trials; name one of {names} as the trial")
        return trial

    def trials(self) -> list[Trial]:
        """Those that are meant. Calibration is never reading."""
        trials = self.load().trials
        chosen = [t for t in trials if (t.id == self.trial if self.trial else not t.calibration)]
        names = excerpt([trial.id for trial in trials], 200)
        if not chosen:
            lack = (
                f"no trial {excerpt(self.trial)}" if self.trial else "only calibration, which is not reading"
            )
            raise InputError(f"{self.recording}: has {lack}; its trials are {names}")
        if len({trial.stimulus for trial in chosen} - {None}) > 1 or (self.ratings and len(chosen) > 1):
            raise InputError(
                f"{self.recording}: has several trials for one layout; name one of {names} as the trial"
            )
        return chosen


class Loader:
    """Reads recordings with these options, and logs their notes. It can be sent to a worker."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options, self._base = options, Path.cwd()
        self._last: tuple[Path, Recording] | None = None

    def read(self, source: Any) -> Recording:
        from foveate.gaze.reading import read_recording

        recording = read_recording(source, **self._options)
        for note in recording.notes:
            log.warning("%r: %s", recording.path or "frame", note)
        return recording

    def read_or_reuse(self, path: Path) -> Recording:
        """The rows of one file with several trials usually stand together."""
        if not self._last or self._last[0] != path:
            self._last = path, self.read(path if Path.cwd() == self._base else self._base / path)
        return self._last[1]


def single_session(
    recording: Any, layout: LayoutSource, trial: str | None, options: Mapping[str, Any]
) -> Session:
    boxes, path = load_layout(layout), Path(recording) if isinstance(recording, str | os.PathLike) else None
    load: Callable[[], Recording] = partial(Loader(options).read, recording)
    name = str(recording) if path else "recording"
    if isinstance(recording, Recording):
        _refuse_options(options, "a Recording is read already; give it to read_recording")
        load, name = lambda: recording, recording.path or name
    return Session(
        "",
        name,
        load,
        boxes,
        Path(boxes.name).name,
        None if trial is None else str(trial),
        files=(*filter(None, [path]), Path(boxes.name)),
    )


def _refuse_options(options: Mapping[str, Any], reason: str) -> None:
    for name, value in options.items():
        if value:
            raise InputError(f"{name}: cannot apply, as {reason}")


def files_of(sessions: Sequence[Session]) -> list[Path]:
    """All that an output must not replace."""
    return [path for session in sessions for path in session.files]


def read_trials_table(path: Path, options: Mapping[str, Any], *, rated: bool) -> list[Session]:
    required = ["reader", "recording", "layout", *(["ratings"] if rated else [])]
    rows = stream_table(path, required, ["trial", "corpus", "topic", "document"])
    load, layouts = Loader(options).read_or_reuse, cache(load_layout)
    sessions = []
    seen: dict[object, int] = {}
    documents: dict[str, tuple[int, list[str]]] = {}
    for row in rows:
        try:
            session = _session(row, path, required, load, layouts)
            if (
                line := seen.setdefault((session.files[0], session.trial, session.document), row.line)
            ) != row.line:
                raise InputError(f"repeats line {line}; give each recording once")
            ids = [paragraph.id for paragraph in session.layout.paragraphs]
            line, known = documents.setdefault(session.document, (row.line, ids))
            if ids != known:
                raise InputError(
                    f"its layout has other paragraphs than line {line}, of the same document; name them apart"
                )
        except InputError as error:
            raise InputError(f"{path}: line {row.line}: {error}") from None
        sessions.append(session)
    return sessions


def _session(
    row: Row,
    table: Path,
    required: Sequence[str],
    load: Callable[[Path], Recording],
    layouts: Callable[[Path], Layout],
) -> Session:
    def beside(name: str) -> Path:
        return Path(os.path.normpath(table.parent / row.cells[name].replace("\\", "/")))

    cells = row.cells
    if problem := row.problem or next(
        (f"{name}: is blank; fill it in" for name in required if not cells[name]), None
    ):
        raise InputError(problem)
    layout, ratings = layouts(beside("layout")), None
    if "ratings" in required:
        in_file = cells["ratings"].lower().endswith(".json")
        ratings = (
            _ratings_file(beside("ratings"), layout) if in_file else parse_ratings(cells["ratings"], layout)
        )
    return Session(
        cells["reader"],
        cells["recording"],
        partial(load, beside("recording")),
        layout,
        cells["document"] or Path(os.path.relpath(beside("layout"), table.parent)).as_posix(),
        cells["trial"] or None,
        ratings,
        cells["corpus"] or "all",
        cells["topic"] or None,
        files=tuple(beside(name) for name in required if name != "reader"),
    )


def parse_ratings(text: str, layout: Layout) -> tuple[bool, ...]:
    """One for each paragraph, in order, as in `1|0|0` or `True False False`."""
    words = re.split(r"\s*[|,;\s]\s*", text.strip().lower())
    if not set(words) <= {*TRUE, *FALSE}:
        raise InputError(
            f"ratings {excerpt(text)}: cannot be read; give 1 or 0 for each paragraph, as in 1|0|0"
        )
    if len(words) != len(layout.paragraphs):
        raise InputError(
            f"has {len(words)} ratings for the {len(layout.paragraphs)} paragraphs of {layout.name}; "
            "give one for each"
        )
    return tuple(word in TRUE for word in words)


def _ratings_file(path: Path, layout: Layout) -> tuple[bool, ...]:
    try:
        ratings = TypeAdapter(dict[str, bool]).validate_json(read_text(path, MAX_MEGABYTES))
    except ValidationError as error:
        cause = error.errors()[0]["msg"]
        raise InputError(f'{path}: {cause}; give {{"<paragraph id>": true or false, ...}}') from None
    ids = [paragraph.id for paragraph in layout.paragraphs]
    for name in sorted(ratings.keys() ^ set(ids)):
        fault = "has no rating" if name in ids else f"is not in {layout.name}"
        raise InputError(f"{path}: paragraph {excerpt(name)} {fault}; give one rating for each paragraph")
    return tuple(ratings[name] for name in ids)


def read_dataset(path: Path, options: Mapping[str, Any]) -> list[Session]:
    """Rated sessions, from a gazeRE folder or a table."""
    if path.is_dir():
        from foveate.reading.gazere import gazere_sessions

        return list(gazere_sessions(path))
    return read_trials_table(path, options, rated=True)
