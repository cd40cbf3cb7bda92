"""The policy's density of each next fixation along a given search."""

from collections.abc import Sequence

import numpy as np

from foveate.scanpath import Floats
from foveate.search.grounded.candidates import Candidates
from foveate.search.grounded.history import History
from foveate.search.grounded.policy import Mixture, Policy

# Leaving out the lighter Gaussians loses under 0.1% of the mass.
LEAST_LOG_WEIGHT = -11.5


def replay_densities(
    policy: Policy,
    candidates: Candidates,
    start: Floats,
    landings: Sequence[Floats],
    share_present: float,
    places: Floats,
) -> Floats:
    """A row of log densities at `places` before each landing, all in degrees.

    Searches are a mixture of the target being present and absent, and each step tells more about which.
    """
    present = np.array([True, False])[[share_present > 0, share_present < 1]]
    belief = np.log(np.where(present, share_present, 1 - share_present))
    history = History(candidates, np.tile(start, (len(present), 1)), present)
    rows = np.empty((len(landings), len(places)))
    for row, landing in zip(rows, landings, strict=True):
        mixtures, stop_logit = policy.decide(history.observe())
        belief -= np.logaddexp(0, stop_logit)
        belief -= np.logaddexp.reduce(belief)
        weights = mixtures.log_weights + belief[:, None].astype(np.float32)
        kept = Mixture(*(part[weights > LEAST_LOG_WEIGHT][None] for part in (weights, *mixtures[1:])))
        row[:] = policy.log_density(kept, (places - history.position[0]).astype(np.float32))
        belief += policy.log_density(mixtures, landing - history.position)
        history.advance(np.ones_like(present), np.tile(landing, (len(present), 1)))
    return rows
