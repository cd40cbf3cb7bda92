"""Samples -> each paragraph's longest visit, with its fixations (section 4.1)."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from foveate.errors import InputError
from foveate.reading.examples import Examples
from foveate.reading.paper.features import NAMES, visit_features
from foveate.reading.sessions import Session
from foveate.scanpath import Floats

MAX_GAP_S, MIN_VISIT_S = 0.2, 3.0
RECORDED = {
    "timestamp": pl.Float64,
    "gaze_x": pl.Float64,
    "gaze_y_abs": pl.Float64,
    "fixation_id": pl.Float64,
    "paragraph_id": pl.Float64,
}
THREADS = 3


class Samples(NamedTuple):
    """`fixation` is NaN between fixations; `paragraph` is negative off the text."""

    seconds: Floats
    x: Floats
    y: Floats
    fixation: Floats
    paragraph: Floats


def paper_examples(sessions: Sequence[Session]) -> Examples:
    # Polars parses one file while Python works on another.
    with ThreadPoolExecutor(THREADS) as pool:
        found = [row for rows in pool.map(_rows, sessions) for row in rows]
    if not found:
        raise InputError(
            f"{sessions[0].recording}: no paragraph is looked at for {MIN_VISIT_S:g} s; check the layouts"
        )
    return Examples(
        [(session, index) for session, index, _ in found], NAMES, np.array([row for *_, row in found])
    )


def _rows(session: Session) -> list[tuple[Session, int, list[float]]]:
    samples = _recorded(session) if session.judged else _detected(session)
    return [
        (session, index, visit_features(fixations, seconds, session.layout.paragraphs[index].box))
        for index, seconds, fixations in longest_visits(samples, len(session.layout.paragraphs))
    ]


def longest_visits(samples: Samples, paragraphs: int) -> Iterator[tuple[int, float, Floats]]:
    """For each paragraph with one of `MIN_VISIT_S`: its index, the visit's seconds, and its fixations."""
    firsts, lasts = visits(samples.seconds, samples.paragraph)
    fixated = np.append(0, np.cumsum(~np.isnan(samples.fixation)))
    seconds = (samples.seconds[lasts] - samples.seconds[firsts]) * (fixated[lasts + 1] > fixated[firsts])
    owners = samples.paragraph[firsts]
    for index in range(paragraphs):
        own = np.where(owners == index, seconds, 0)
        if own.max(initial=0) >= MIN_VISIT_S:
            best = own.argmax()
            yield index, float(own[best]), _fixations(samples, slice(firsts[best], lasts[best] + 1))


def visits(seconds: Floats, paragraph: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first and last sample of each run on one paragraph. One short run off the text joins two."""
    firsts = np.flatnonzero(np.diff(paragraph, prepend=np.inf))
    lasts, ids = np.append(firsts[1:], len(paragraph)) - 1, paragraph[firsts]
    joins = np.zeros(len(ids), bool)
    joins[1:-1] = (ids[1:-1] < 0) & (ids[:-2] == ids[2:]) & (ids[2:] >= 0)
    joins &= seconds[lasts] - seconds[firsts] < MAX_GAP_S
    return firsts[(ids >= 0) & ~np.roll(joins, 1)], lasts[(ids >= 0) & ~np.roll(joins, -1)]


def _fixations(samples: Samples, visit: slice) -> Floats:
    """Rows of x, y and seconds."""
    kept = np.flatnonzero(~np.isnan(samples.fixation[visit])) + visit.start
    ids = samples.fixation[kept]
    edges = np.flatnonzero(np.concatenate([[True], ids[1:] != ids[:-1], [True]]))
    firsts, ends, times = edges[:-1], edges[1:], samples.seconds[kept]
    x, y = (np.add.reduceat(axis[kept], firsts) / (ends - firsts) for axis in (samples.x, samples.y))
    return np.array([x, y, times[ends - 1] - times[firsts]]).T


def _recorded(session: Session) -> Samples:
    """gazeRE's own fixations and paragraph ids, as the paper takes them."""
    try:
        table = pl.read_csv(
            str(session.files[0]),
            separator="|",
            columns=list(RECORDED),
            schema_overrides=RECORDED,
            infer_schema=False,
            glob=False,
        )
        samples = Samples(*(table[name].to_numpy() for name in RECORDED))
        if len(table) and all(np.isfinite(column).all() for column in (*samples[:3], samples.paragraph)):
            return samples
    except (pl.exceptions.PolarsError, OSError):
        pass
    raise InputError(f"{session.files[0]}: is cut short, or not as gazeRE publishes it; get a fresh copy")


def _detected(session: Session) -> Samples:
    """For any other recording, Foveate's fixations and the layout's boxes."""
    from foveate.reading.placing import check_alignment, place

    [trial] = session.trials()
    try:
        placed = place(trial, session.layout)
        check_alignment(placed)
    except InputError as error:
        raise InputError(f"{session.recording}: {error}") from None
    shift = np.array(session.layout.viewport[:2] if session.layout.viewport else (0, 0))
    scroll = [np.zeros_like(trial.x) if each is None else each for each in (trial.scroll_x, trial.scroll_y)]
    points = np.column_stack([trial.x + scroll[0], trial.y + scroll[1]]) - shift
    latest = np.searchsorted(placed.start_ms, trial.time_ms, "right") - 1
    within = (
        (latest >= 0) & (trial.time_ms < (placed.start_ms + placed.duration_ms)[latest]) & ~np.isnan(trial.x)
    )
    paragraph = session.layout.locate(points).astype(float)
    return Samples(
        trial.time_ms / 1000, points[:, 0], points[:, 1], np.where(within, latest, np.nan), paragraph
    )
