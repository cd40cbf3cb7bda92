"""Recordings + layouts -> a probability for every paragraph."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from foveate.files import check_output
from foveate.progress import Track, untracked
from foveate.reading.design import ALONE
from foveate.reading.features import FEATURES
from foveate.reading.layout import LayoutSource
from foveate.reading.model import RelevanceModel, operating_point_named
from foveate.reading.observing import Observed, habit_matrix, observe
from foveate.reading.placing import Placed
from foveate.reading.sessions import Session, files_of, read_trials_table, single_session
from foveate.scanpath import Floats

# Log-odds. Weaker evidence is not worth a line.
LEAST_EVIDENCE, MOST_EVIDENCE = 0.03, 3


ModelSource = RelevanceModel | str | os.PathLike[str] | None


class ParagraphScore(NamedTuple):
    """`evidence` has the strongest reasons, each in words and in log-odds."""

    paragraph: str
    probability: float
    relevant: bool
    visited: bool
    dwell_ms: float
    threshold: float
    evidence: list[tuple[str, float]]


@dataclass(frozen=True)
class ScoredTrial:
    session: Session = field(repr=False)
    placed: Placed = field(repr=False)
    paragraphs: list[ParagraphScore]

    @property
    def thresholds(self) -> list[float]:
        return sorted({score.threshold for score in self.paragraphs})


@dataclass(frozen=True)
class Relevance:
    """`refused` has the reason for each recording or trial that got no verdict."""

    trials: list[ScoredTrial]
    refused: list[str]
    operating_point: str

    @property
    def inputs(self) -> list[Path]:
        return files_of([trial.session for trial in self.trials])

    def to_records(self) -> list[dict[str, Any]]:
        """What `foveate relevance score --json` prints."""
        return [
            {"recording": trial.session.recording, "trial": trial.placed.id}
            | ({"reader": trial.session.reader} if trial.session.reader else {})
            | {name: value for name, value in score._asdict().items() if name != "evidence"}
            for trial in self.trials
            for score in trial.paragraphs
        ]

    def consensus(self) -> list[dict[str, Any]]:
        """For each paragraph of each document, the readers' mean probability and its 95% interval."""
        from foveate.reading.consensus import consensus

        return consensus(self.trials)

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """One HTML page that needs no other file."""
        from foveate.reading.report import save_report

        save_report(self, Path(path))

    def save_qrels(self, path: str | os.PathLike[str]) -> None:
        from foveate.reading.consensus import save_qrels

        check_output(Path(path), self.inputs)
        save_qrels(self.consensus(), Path(path))


def score_relevance(
    recording: Any,
    layout: LayoutSource,
    *,
    trial: str | None = None,
    model: ModelSource = None,
    operating_point: str = "balanced",
    **options: Any,
) -> Relevance:
    """Score every paragraph of `layout` for each trial of `recording`, or for the one named.

    `recording` is a `Recording`, or what `read_recording` takes, with its `options`. Data that does not fit
    the layout raises `InputError`.
    """
    return score_sessions([single_session(recording, layout, trial, options)], model, operating_point)


def score_relevance_trials(
    trials: str | os.PathLike[str],
    *,
    model: ModelSource = None,
    operating_point: str = "balanced",
    scheduler: str | None = None,
    track: Track = untracked,
    **options: Any,
) -> Relevance:
    """Score each row of a table with the columns reader, recording and layout, using each reader's habits.

    With the address of a Dask `scheduler`, its workers read the recordings.
    """
    sessions = read_trials_table(Path(trials), options, rated=False)
    return score_sessions(sessions, model, operating_point, track, scheduler)


def score_sessions(
    sessions: Sequence[Session],
    model: ModelSource,
    operating_point: str,
    track: Track = untracked,
    scheduler: str | None = None,
) -> Relevance:
    point = operating_point_named(operating_point)
    trained = RelevanceModel.load(model)
    observed, refused = observe(sessions, track, trained, scheduler)
    blocks = np.split(habit_matrix(observed), np.cumsum([len(each.features) for each in observed])[:-1])
    return Relevance(
        [_score(*pair, trained, point) for pair in zip(observed, blocks, strict=True)], refused, point
    )


def _score(observed: Observed, rows: Floats, model: RelevanceModel, operating_point: str) -> ScoredTrial:
    placed, scores = observed.placed, []
    dwell, chances = placed.dwell_ms.round().tolist(), model.probabilities(rows).round(4).tolist()
    for paragraph, chance, ms, row in zip(placed.layout.paragraphs, chances, dwell, rows, strict=True):
        branch = model.branch(bool(row[ALONE]))
        threshold = round(branch.threshold(operating_point), 4)
        evidence = _evidence(branch.standardised(row[None])[0], branch.weights)
        scores.append(
            ParagraphScore(paragraph.id, chance, chance >= threshold, ms > 0, ms, threshold, evidence)
        )
    return ScoredTrial(observed.session, placed, scores)


def _evidence(values: Floats, weights: Sequence[float]) -> list[tuple[str, float]]:
    reasons = [
        (feature.high if value > 0 else feature.low, float(value * weight))
        for feature, value, weight in zip(FEATURES.values(), values, weights, strict=True)
        if abs(value * weight) >= LEAST_EVIDENCE
    ]
    return sorted(reasons, key=lambda reason: -abs(reason[1]))[:MOST_EVIDENCE]
