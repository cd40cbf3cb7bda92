"""A table of trials -> a file of predictions."""

import json
import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

from foveate import __version__
from foveate.errors import InputError, one_of
from foveate.files import atomic_output, check_json_output
from foveate.progress import Track, untracked
from foveate.search.journal import Journal, open_journal
from foveate.search.models import load_predictor
from foveate.search.predictor import EncodedImage, Predictor
from foveate.search.request import Condition, Request
from foveate.search.targets import trial_target
from foveate.tables import BLANK, Row, read_table

FAILED = "failed"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class BatchSummary:
    """`resumed` rows came from an interrupted run; `errors` has a message for each bad row, in order."""

    rows: int
    resumed: int
    errors: list[str]


def predict_trials(
    trials: str | os.PathLike[str],
    out: str | os.PathLike[str],
    predictor: Predictor | None = None,
    *,
    samples: int = 10,
    seed: int = 0,
    condition: Condition = "auto",
    start: Sequence[float] | None = None,
    regions: Iterable[Sequence[float]] = (),
) -> BatchSummary:
    """Write one JSON line to `out` for each row of the table `trials`, in order. Run it again to resume.

    The options are those of `Predictor.predict`; a row's own condition goes before `condition`.
    """
    batch = Batch(Path(trials), Path(out), Request.checked(samples, seed, condition, start, regions))
    return batch.run(predictor or load_predictor())


class Batch:
    """Made before a model is loaded, so that a bad table is refused at once."""

    def __init__(self, table: Path, out: Path, request: Request) -> None:
        self._table, self._out, self._request = table, out, request
        self._rows = (
            read_table(table, ["image"], ["target", "condition"])
            if request.condition == "freeview"
            else read_table(table, ["image", "target"], ["condition"])
        )
        self._by_image: dict[Path, list[int]] = {}
        for index, row in enumerate(self._rows):
            # Tables made on Windows separate folders with backslashes.
            self._by_image.setdefault(table.parent / row.cells["image"].replace("\\", "/"), []).append(index)
        check_json_output(out, [table, *self._by_image])

    def run(self, predictor: Predictor, track: Track = untracked) -> BatchSummary:
        rows, errors = self._rows, {}
        runner = _RowRunner(predictor, self._request)
        identity = repr((__version__, predictor.fingerprint, self._request, self._table.resolve(), rows))
        with open_journal(self._out, identity) as journal:
            to_do = self._unfinished(journal)
            if resumed := len(rows) - len(to_do):
                log.info("Resuming: %d of %d rows are done.", resumed, len(rows))
            for image, stamp, index in track(to_do, "Predicting"):
                row = rows[index]
                names = {name: row.cells[name] for name in ("image", "target")}
                try:
                    journal.add(index, stamp, json.dumps(runner.run(image, row) | {"image": names["image"]}))
                except InputError as error:
                    errors[index] = f"line {row.line}: {error}"
                    journal.add(index, FAILED, json.dumps(names | {"line": row.line, "error": str(error)}))
            with atomic_output(self._out) as file:
                file.writelines(map(journal.record, range(len(rows))))
        return BatchSummary(len(rows), resumed, [errors[index] for index in sorted(errors)])

    def _unfinished(self, journal: Journal) -> list[tuple[Path, str, int]]:
        """Image by image, so that each is encoded once wherever its rows stand."""
        to_do = []
        for image, indices in self._by_image.items():
            stamp = _stamp(image)
            to_do += [(image, stamp, index) for index in indices if not journal.has(index, stamp)]
        return to_do


class _RowRunner:
    """Keeps the current image's encoding, or the reason why it has none."""

    def __init__(self, predictor: Predictor, request: Request) -> None:
        self._predictor, self._request = predictor, request
        self._image: Path | None = None
        self._encoded: EncodedImage | str = ""

    def run(self, image: Path, row: Row) -> dict[str, object]:
        if row.problem:
            raise InputError(row.problem)
        if not row.cells["image"]:
            raise InputError("image: is blank; give a path relative to the table")
        stated = row.cells["condition"]
        condition = one_of(
            "condition", self._request.condition if stated.upper() in BLANK else stated, get_args(Condition)
        )
        if image != self._image:
            self._image = image
            try:
                self._encoded = self._predictor.encode(image)
            except InputError as error:
                self._encoded = str(error)
        if isinstance(self._encoded, str):
            raise InputError(self._encoded)
        request = replace(self._request, condition=condition)
        target = row.cells["target"]
        free_viewing = not trial_target(target, condition) and target.upper() in BLANK
        return self._predictor.answer(self._encoded, None if free_viewing else target, request).to_dict()


def _stamp(image: Path) -> str:
    """Changes when the file does, so that a resumed run keeps no row of a replaced image."""
    try:
        status = image.stat()
    except (OSError, ValueError):
        return "missing"
    return f"{status.st_size}:{status.st_mtime_ns}"
