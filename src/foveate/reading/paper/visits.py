"""Samples -> each paragraph's longest visit, with its fixations (section 4.1)."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from foveate.errors import InputError
from foveate.reading.examples import Examples
from foveate.reading.paper.features import NAMES, visit_features
from foveate.reading.sessions import Session
from foveate.scanpath import Floats, Indices
from foveate.workers import local_workers

MAX_GAP_S, MIN_VISIT_S = 0.2, 3.0
RECORDED = {
    "timestamp": pl.Float64,
    "gaze_x": pl.Float32,
    "gaze_y_abs": pl.Float32,
    "fixation_id": pl.Float32,
    "paragraph_id": pl.Int8,
}
FILES_AT_ONCE = 60


class LabelledSamples(NamedTuple):
    """`fixation` is NaN between fixations; `paragraph` is negative off the text."""

    seconds: Floats
    x: Floats
    y: Floats
    fixation: Floats
    paragraph: NDArray[np.integer]


def paper_examples(sessions: Sequence[Session]) -> Examples:
    batches = [sessions[first : first + FILES_AT_ONCE] for first in range(0, len(sessions), FILES_AT_ONCE)]
    loaded = (
        chain.from_iterable(_ahead(_recorded, batches)) if sessions[0].judged else map(_detected, sessions)
    )
    found = [
        (session, index, visit_features(fixations, seconds, session.layout.paragraphs[index].box))
        for session, samples in zip(sessions, loaded, strict=True)
        for index, seconds, fixations in longest_visits(samples, len(session.layout.paragraphs))
    ]
    if not found:
        raise InputError(
            f"{sessions[0].recording}: no paragraph is looked at for {MIN_VISIT_S:g} s; check the layouts"
        )
    return Examples(
        [(session, index) for session, index, _ in found], NAMES, np.array([row for *_, row in found])
    )


def _ahead(
    load: Callable[[Any], list[LabelledSamples]], batches: Sequence[Any]
) -> Iterator[list[LabelledSamples]]:
    """Polars parses the next batch while Python works on this one."""
    with local_workers(1) as workers:
        yield from workers.map(load, batches)


def longest_visits(samples: LabelledSamples, paragraphs: int) -> Iterator[tuple[int, float, Floats]]:
    """For each paragraph with one of `MIN_VISIT_S`: its index, the visit's seconds, and its fixations."""
    firsts, lasts = visits(samples.seconds, samples.paragraph)
    fixated = np.flatnonzero(~np.isnan(samples.fixation))
    begins, ends = fixated.searchsorted(firsts), fixated.searchsorted(lasts, "right")
    seconds = (samples.seconds[lasts] - samples.seconds[firsts]) * (ends > begins)
    long_enough = (seconds >= MIN_VISIT_S).nonzero()[0]
    longest = {
        int(samples.paragraph[firsts[visit]]): visit for visit in long_enough[seconds[long_enough].argsort()]
    }
    for index, visit in sorted(longest.items()):
        if index < paragraphs:
            yield index, float(seconds[visit]), _fixations(samples, fixated[begins[visit] : ends[visit]])


def visits(seconds: Floats, paragraph: NDArray[np.integer]) -> tuple[Indices, Indices]:
    """The first and last sample of each run on one paragraph. One short run off the text joins two."""
    firsts = np.concatenate([[True], paragraph[1:] != paragraph[:-1]]).nonzero()[0]
    lasts, ids = np.append(firsts[1:], len(paragraph)) - 1, paragraph[firsts]
    joins = np.zeros(len(ids), bool)
    joins[1:-1] = (ids[1:-1] < 0) & (ids[:-2] == ids[2:]) & (ids[2:] >= 0)
    joins &= seconds[lasts] - seconds[firsts] < MAX_GAP_S
    begins, ends = ids >= 0, ids >= 0
    begins[1:] &= ~joins[:-1]
    ends[:-1] &= ~joins[1:]
    return firsts[begins], lasts[ends]


def _fixations(samples: LabelledSamples, kept: Indices) -> Floats:
    """Rows of x, y and seconds, from the samples `kept`."""
    ids = samples.fixation[kept]
    edges = np.concatenate([[True], ids[1:] != ids[:-1], [True]]).nonzero()[0]
    firsts, ends, times = edges[:-1], edges[1:], samples.seconds[kept]
    x, y = (
        np.add.reduceat(axis[kept].astype(float), firsts) / (ends - firsts) for axis in (samples.x, samples.y)
    )
    return np.array([x, y, times[ends - 1] - times[firsts]]).T


def _recorded(sessions: Sequence[Session]) -> list[LabelledSamples]:
    """gazeRE's own fixations and paragraph ids, as the paper takes them."""
    form: dict[str, Any] = {"separator": "|", "quote_char": None, "glob": False, "infer_schema": False}
    paths = [str(session.files[0].absolute()) for session in sessions]
    with suppress(pl.exceptions.PolarsError, OSError):
        scan = pl.scan_csv(paths, schema_overrides=RECORDED, include_file_paths="file", **form)
        *recorded, files = scan.select(*RECORDED, "file").collect()
        edges = [0, *files.rle().struct.field("len").cum_sum()]
        columns = [column.to_numpy() for column in recorded]
        if len(edges) == len(paths) + 1 and all(np.isfinite(columns[index].max()) for index in (0, 1, 2, 4)):
            return [
                LabelledSamples(*(column[first:last] for column in columns))
                for first, last in pairwise(edges)
            ]
    if len(sessions) > 1:
        return [_recorded([session])[0] for session in sessions]  # to name the one
    raise InputError(f"{sessions[0].files[0]}: is cut short, or not as gazeRE publishes it; get a fresh copy")


def _detected(session: Session) -> LabelledSamples:
    """For any other recording, Foveate's fixations and the layout's boxes."""
    from foveate.reading.alignment import check_alignment
    from foveate.reading.placing import Placed

    [trial] = session.trials()
    try:
        placed = Placed(trial, session.layout)
        check_alignment(trial, placed)
    except InputError as error:
        raise InputError(f"{session.recording}: {error}") from None
    shift = np.array(session.layout.viewport[:2] if session.layout.viewport else (0, 0))
    scroll = [np.zeros_like(trial.x) if each is None else each for each in (trial.scroll_x, trial.scroll_y)]
    points = np.column_stack([trial.x + scroll[0], trial.y + scroll[1]]) - shift
    latest = np.searchsorted(placed.looks.start_ms, trial.time_ms, "right") - 1
    within = (
        (latest >= 0)
        & (trial.time_ms < (placed.looks.start_ms + placed.looks.duration_ms)[latest])
        & ~np.isnan(trial.x)
    )
    paragraph = session.layout.locate(points)
    return LabelledSamples(
        trial.time_ms / 1000, points[:, 0], points[:, 1], np.where(within, latest, np.nan), paragraph
    )
