"""Sessions -> the features of every trial that passes the checks, here or on workers."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, groupby
from typing import NamedTuple

from foveate.errors import InputError, excerpt
from foveate.progress import Track, untracked
from foveate.reading.alignment import check_alignment
from foveate.reading.design import design_matrix
from foveate.reading.features import paragraph_features
from foveate.reading.model import RelevanceModel
from foveate.reading.placing import Placed
from foveate.reading.sessions import Session
from foveate.scanpath import Floats
from foveate.workers import dask_workers

# A task for a worker, so that it is worth the trip.
SENT_RECORDINGS = 16

# For each trial of a session, what was seen, or why it gets no verdict.
Outcomes = list[tuple[Placed, Floats] | str]


class Observed(NamedTuple):
    """A trial that passed the checks, with its paragraphs' features."""

    session: Session
    placed: Placed
    features: Floats


def observe(
    sessions: Sequence[Session],
    track: Track = untracked,
    model: RelevanceModel | None = None,
    scheduler: str | None = None,
) -> tuple[list[Observed], list[str]]:
    """Every trial that can be judged, and why the others cannot. If none can, the first reason is raised."""
    observed, refused = [], []
    with _outcomes(sessions, model, scheduler) as outcomes:
        for session, own in zip(track(sessions, "Reading recordings"), outcomes, strict=True):
            refused += [each for each in own if isinstance(each, str)]
            observed += [Observed(session, *each) for each in own if not isinstance(each, str)]
    if not observed:
        raise InputError(refused[0] + f" (the first of {len(refused)} such faults)" * (len(refused) > 1))
    return observed, refused


def habit_matrix(observed: Sequence[Observed]) -> Floats:
    readers = [(each.session.person, each.placed.participant) for each in observed]
    return design_matrix([each.features for each in observed], readers)


@contextmanager
def _outcomes(
    sessions: Sequence[Session], model: RelevanceModel | None, scheduler: str | None
) -> Iterator[Iterator[Outcomes]]:
    if scheduler is None:
        yield (_observe(session, model) for session in sessions)
        return
    # The sessions of one recording go together, so that it is read once.
    groups = [list(own) for _, own in groupby(sessions, lambda session: session.files[0])]
    tasks = (
        list(chain(*groups[first : first + SENT_RECORDINGS]))
        for first in range(0, len(groups), SENT_RECORDINGS)
    )
    with dask_workers(scheduler, sessions[0].files[1]) as workers:
        yield chain.from_iterable(workers.map(partial(_observe_all, model), tasks))


def _observe_all(model: RelevanceModel | None, sessions: Sequence[Session]) -> list[Outcomes]:
    return [_observe(session, model) for session in sessions]


def _observe(session: Session, model: RelevanceModel | None) -> Outcomes:
    try:
        trials = session.trials()
    except InputError as error:
        return [str(error)]
    outcomes: Outcomes = []
    for trial in trials:
        try:
            placed = Placed(trial, session.layout)
            check_alignment(trial, placed)
            features = paragraph_features(placed)
            if model and not model.knows(features[:, -1]).all():
                raise InputError(model.lack())
            outcomes.append((placed, features))
        except InputError as error:
            which = f"trial {excerpt(trial.id)}: " if len(trials) > 1 or session.trial else ""
            outcomes.append(f"{session.recording}: {which}{error}")
    return outcomes
