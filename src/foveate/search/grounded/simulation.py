"""Drawing searches from the policy, one fixation at a time."""

import numpy as np

from foveate.scanpath import Floats, Mask
from foveate.search.grounded.candidates import Candidates
from foveate.search.grounded.history import History, Observation
from foveate.search.grounded.policy import DURATION_UNIT_MS, LANDINGS, Focus, Policy

# One target-absent search in 300 is longer.
LONGEST_SEARCH = 30
MIN_DURATION_MS = 30
# More searches at once would spill out of the processor's cache.
BATCH = 128


def simulate(
    policy: Policy,
    focuses: tuple[Focus, Focus],
    candidates: Candidates,
    start: Floats,
    present: Mask,
    rng: np.random.Generator,
    longest: int,
) -> list[Floats]:
    """One search for each entry of `present`, as rows of x, y (degrees) and duration (ms).

    `focuses` are for the first saccade, and for the later ones.
    """
    return [
        search
        for first in range(0, len(present), BATCH)
        for search in _simulate_batch(
            policy, focuses, candidates, start, present[first : first + BATCH], rng, longest
        )
    ]


def _simulate_batch(
    policy: Policy,
    focuses: tuple[Focus, Focus],
    candidates: Candidates,
    start: Floats,
    present: Mask,
    rng: np.random.Generator,
    longest: int,
) -> list[Floats]:
    count, half_size = len(present), candidates.sizes[-1] / 2
    history = History(candidates, np.tile(start, (count, 1)), present)
    fixations = np.zeros((count, longest, 3))
    lengths = np.zeros(count, int)
    searching = np.arange(count)
    for step in range(longest):
        # Drawn for ended searches too, so that one search's end does not change the others' luck.
        stop_noise, pick = rng.logistic(size=count)[searching], rng.random(count)[searching]
        noise = rng.standard_normal((count, 4), np.float32)[searching]

        seen, focus = history.observe(), focuses[step > 0]
        drawn, stop_logit = draw_saccades(policy, seen, focus, pick, noise)
        going_on = (stop_logit - focus.persistence < stop_noise) & (step < longest - 1)
        landings = (history.position + drawn).clip(-half_size, half_size)
        saccades = (landings - history.position) * going_on[:, None]
        mean, deviation = policy.duration(seen.state, saccades, (~going_on).astype(np.float32))

        durations = DURATION_UNIT_MS * (mean + deviation * noise[:, 3]) ** 3
        fixations[searching, step, :2] = history.position
        fixations[searching, step, 2] = np.maximum(durations, MIN_DURATION_MS)
        lengths[searching] += 1
        searching = searching[going_on]
        if not len(searching):
            break
        history.advance(going_on, landings[going_on])
    return [rows[:length] for rows, length in zip(fixations, lengths, strict=True)]


def draw_saccades(
    policy: Policy, seen: Observation, focus: Focus, pick: Floats, noise: Floats
) -> tuple[Floats, Floats]:
    """With the log-odds of stopping instead. `pick` is uniform, and `noise` normal."""
    log_weights, out, stop_logit = policy.weigh(seen)
    cumulative = focus.sharpen(log_weights).cumsum(axis=1)
    candidate, landing = np.divmod((cumulative[:, :-1] < pick[:, None]).sum(axis=1), LANDINGS)
    chosen = np.arange(len(pick)), candidate
    means, spreads, along = policy.gaussians(
        out[*chosen, landing], seen.offsets[chosen], seen.sizes[0, candidate]
    )
    return means + focus.scatter * (spreads * noise[:, :2] + along * noise[:, 2:3]), stop_logit
