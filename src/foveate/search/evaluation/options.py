"""The options of an evaluation, checked once for every interface."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from foveate.errors import InputError, within
from foveate.files import as_paths
from foveate.frames import Size
from foveate.metrics.alignment import PADDED_LENGTH
from foveate.metrics.scoring import FRAME_DEGREES, Protocol
from foveate.metrics.trial import SCORED_FIXATIONS
from foveate.search.request import whole_number

LONGEST = 100
# Per trial. Pairs grow with the square of these, and clustering with that of the fixations.
MAX_PEOPLE, MAX_SCORED_SAMPLES, MAX_TRIAL_FIXATIONS = 1000, 1000, 10_000


@dataclass(frozen=True)
class EvaluationOptions:
    protocol: Protocol
    frame: Size | None
    min_people: int
    correct_only: bool
    clusters: Path | None
    labels: Path | None
    annotations: list[Path]

    @classmethod
    def checked(
        cls,
        *,
        frame: str | Sequence[int] | None = None,
        cut_at_target: bool = False,
        max_fixations: int = SCORED_FIXATIONS,
        frame_degrees: float = FRAME_DEGREES,
        min_people: int = 2,
        correct_only: bool = False,
        clusters: str | os.PathLike[str] | None = None,
        labels: str | os.PathLike[str] | None = None,
        annotations: Sequence[str | os.PathLike[str]] | None = None,
    ) -> "EvaluationOptions":
        if labels is not None and annotations:
            raise InputError(f"{labels}: label maps and annotations are two sources of one thing; give one")
        longest = whole_number("max fixations", max_fixations, PADDED_LENGTH, LONGEST)
        return cls(
            Protocol(bool(cut_at_target), longest, within("frame degrees", frame_degrees, 1, 180)),
            None if frame is None else Size.checked("frame", frame),
            whole_number("min people", min_people, 1, MAX_PEOPLE),
            bool(correct_only),
            None if clusters is None else Path(clusters),
            None if labels is None else Path(labels),
            as_paths(annotations or ()),
        )

    def describe(self) -> dict[str, Any]:
        return vars(self.protocol) | {
            "min_people": self.min_people,
            "correct_only": self.correct_only,
            "clusters": self.clusters and self.clusters.name,
            "labels": self.labels.name if self.labels else [path.name for path in self.annotations] or None,
        }
