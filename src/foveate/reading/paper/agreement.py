"""How far readers' ratings agree (section 3.5.3)."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import cohen_kappa_score

from foveate.reading.sessions import Session


def fleiss_kappa(sessions: Sequence[Session]) -> float | None:
    """Among the readers. None if no paragraph has two, or all ratings are the same."""
    ratings: dict[tuple[str, int], list[bool]] = {}
    for session in sessions:
        for index, rating in enumerate(session.ratings or ()):
            ratings.setdefault((session.document, index), []).append(rating)
    yes, raters = np.reshape([(sum(own), len(own)) for own in ratings.values() if len(own) > 1], (-1, 2)).T
    if not 0 < yes.sum() < raters.sum():
        return None
    share = yes.sum() / raters.sum()
    return float(1 - (yes * (raters - yes) / (raters * (raters - 1))).mean() / (share * (1 - share)))


def cohen_kappas(sessions: Sequence[Session]) -> list[float]:
    """Of each reader with the corpus's own verdicts."""
    pairs: dict[str, list[tuple[bool, bool]]] = {}
    for session in sessions:
        own = zip(session.ratings or (), (verdict == "r" for verdict in session.judged or ""), strict=True)
        pairs.setdefault(session.reader, []).extend(own)
    return [
        float(cohen_kappa_score(*zip(*own, strict=True)))
        for own in pairs.values()
        if len(set(np.ravel(own))) > 1
    ]
