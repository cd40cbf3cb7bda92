"""Some rows of a table of trials -> their records. The same code runs here and on a worker."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import get_args

from foveate.errors import InputError, one_of, printable
from foveate.search.journal import Record, TrialRow
from foveate.search.pictures import Picture, load_picture
from foveate.search.predictor import EncodedImage, Predictor
from foveate.search.request import Condition, Request
from foveate.search.runtimes import on_one_core
from foveate.search.targets import trial_target
from foveate.tables import BLANK


def image_path(folder: Path, image: str) -> Path:
    # Tables made on Windows separate folders with backslashes.
    return folder / image.replace("\\", "/")


def image_stamp(folder: Path, image: str) -> str:
    """Changes when the file does, so that a resumed run keeps no row of a replaced image."""
    try:
        status = image_path(folder, image).stat()
    except (OSError, ValueError):
        return "missing"
    return f"{status.st_size}:{status.st_mtime_ns}"


@dataclass(frozen=True)
class RowRunner:
    """`folder` is the table's as the user named it, from the working directory `base`."""

    load: Callable[[], Predictor]
    request: Request
    folder: Path
    base: Path

    @on_one_core()
    def __call__(self, trials: Sequence[TrialRow]) -> list[Record]:
        """Those of one image stand together."""
        predictor, folder = self.load(), self.base / self.folder
        groups = {image: list(own) for image, own in groupby(trials, attrgetter("image"))}
        stamps = {image: image_stamp(folder, image) for image in groups}
        records = []
        for image, encoded in self._encoded(predictor, list(groups)):
            for trial in groups[image]:
                try:
                    answer, error = self._predict(predictor, encoded, trial) | {"image": image}, None
                except InputError as fault:
                    message = str(fault).replace(
                        str(image_path(folder, image)), str(image_path(self.folder, image))
                    )
                    answer = {"image": image, "target": trial.target, "line": trial.line, "error": message}
                    error = printable(message)
                records.append(Record(trial.line, stamps[image], json.dumps(answer), error))
        return records

    def _encoded(
        self, predictor: Predictor, images: Sequence[str]
    ) -> Iterator[tuple[str, EncodedImage | str]]:
        """Each image's encoding, or the reason why it has none."""
        for first in range(0, len(images), predictor.batch_size):
            pictures: dict[str, Picture] = {}
            for image in images[first : first + predictor.batch_size]:
                try:
                    pictures[image] = load_picture(image_path(self.base / self.folder, image))
                    predictor.check(pictures[image])
                except InputError as error:
                    pictures.pop(image, None)
                    yield image, str(error)
            yield from zip(pictures, predictor.encode_all(pictures.values()), strict=True)

    def _predict(
        self, predictor: Predictor, encoded: EncodedImage | str, trial: TrialRow
    ) -> dict[str, object]:
        if trial.problem:
            raise InputError(trial.problem)
        if not trial.image:
            raise InputError("image: is blank; give a path relative to the table")
        stated = self.request.condition if trial.condition.upper() in BLANK else trial.condition
        condition = one_of("condition", stated, get_args(Condition))
        if isinstance(encoded, str):
            raise InputError(encoded)
        free_viewing = not trial_target(trial.target, condition) and trial.target.upper() in BLANK
        request = replace(self.request, condition=condition)
        return predictor.answer(encoded, None if free_viewing else trial.target, request).to_dict()
