"""A trained relevance model, and its file. Scoring needs no scikit-learn."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from foveate.errors import InputError, one_of
from foveate.files import atomic_output, check_json_output, read_text
from foveate.reading.design import ALONE, COUNT, HABITS, OTHERS, OWN
from foveate.scanpath import Floats, Mask

SHIPPED = Path(__file__).parent / "pretrained.json"
MAX_MEGABYTES = 1
KINDS = {"one_paragraph": True, "several_paragraphs": False}
OPERATING_POINTS = ("balanced", "emphasise", "suppress")
# A reader's habits count half once there are this many other recordings.
HALF_TRUST = 3
LIMIT = 3.0

_Number = Annotated[float, Field(ge=-1e12, le=1e12)]
_Vector = Annotated[list[_Number], Field(min_length=COUNT, max_length=COUNT)]


def operating_point_named(name: str) -> str:
    return one_of("operating point", str(name).replace("z", "s"), OPERATING_POINTS)


def standard_scores(rows: Floats, mean: Floats, scale: Floats) -> Floats:
    """Without the reader's habits, and within three deviations, so that no odd feature decides alone."""
    trust = rows[:, [OTHERS]] / (rows[:, [OTHERS]] + HALF_TRUST)
    scores: Floats = ((rows[:, OWN] - mean - trust * (rows[:, HABITS] - mean)) / scale).clip(-LIMIT, LIMIT)
    return scores


class _Strict(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, frozen=True)


class OperatingPoint(_Strict):
    """The rates are those on held-out parts of the training data."""

    threshold: float
    tpr: float
    fpr: float


class Branch(_Strict):
    """A logistic model for one kind of document."""

    mean: _Vector
    scale: Annotated[list[Annotated[float, Field(ge=1e-30)]], Field(min_length=COUNT, max_length=COUNT)]
    weights: _Vector
    intercept: float
    operating_points: Annotated[
        dict[Literal["balanced", "emphasise", "suppress"], OperatingPoint],
        Field(min_length=len(OPERATING_POINTS)),
    ]
    training: dict[str, Any]

    def standardised(self, rows: Floats) -> Floats:
        return standard_scores(rows, np.array(self.mean), np.array(self.scale))

    def threshold(self, operating_point: str) -> float:
        return next(
            point.threshold for name, point in self.operating_points.items() if name == operating_point
        )


class RelevanceModel(_Strict):
    """Two branches, since readers leave a lone relevant article early, but linger on a relevant paragraph."""

    format_version: Literal[1]
    branches: dict[Literal["one_paragraph", "several_paragraphs"], Branch]

    def branch(self, alone: bool) -> Branch:
        for kind, branch in self.branches.items():
            if KINDS[kind] == alone:
                return branch
        raise InputError(self.lack())

    def knows(self, alone: Floats) -> Mask:
        """For each row, whether there is a branch of its kind."""
        return np.isin(alone, [KINDS[kind] for kind in self.branches])

    def lack(self) -> str:
        kind = "several paragraphs" if "one_paragraph" in self.branches else "one paragraph"
        return f"the model learnt from no document of {kind}, or too few; use the shipped one"

    def probabilities(self, rows: Floats) -> Floats:
        logits = np.empty(len(rows))
        for alone in np.unique(rows[:, ALONE]):
            branch, own = self.branch(bool(alone)), rows[:, ALONE] == alone
            logits[own] = branch.standardised(rows[own]) @ branch.weights + branch.intercept
        return 0.5 + 0.5 * np.tanh(logits / 2)

    def thresholds(self, rows: Floats, operating_point: str = "balanced") -> Floats:
        return np.array([self.branch(bool(alone)).threshold(operating_point) for alone in rows[:, ALONE]])

    def save(self, path: str | os.PathLike[str]) -> None:
        check_json_output(Path(path))
        with atomic_output(Path(path)) as file:
            file.write(f"{self.model_dump_json()}\n".encode())

    @classmethod
    def load(cls, path: "RelevanceModel | str | os.PathLike[str] | None" = None) -> "RelevanceModel":
        """By default the shipped one. A model is taken as it is."""
        if isinstance(path, RelevanceModel):
            return path
        file = SHIPPED if path is None else Path(path)
        try:
            return cls.model_validate_json(read_text(file, MAX_MEGABYTES))
        except ValidationError as error:
            if error.errors()[0]["type"] == "literal_error" and error.errors()[0]["loc"] == (
                "format_version",
            ):
                raise InputError(f"{file}: is in a later format; upgrade Foveate") from None
            raise InputError(
                f"{file}: is no relevance model; give a file from `foveate relevance train`"
            ) from None
