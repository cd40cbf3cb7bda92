"""Rated recordings -> the default model's examples, and those of its baselines."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np

from foveate.frames import Size
from foveate.progress import Track
from foveate.reading.design import COLUMNS, design_matrix
from foveate.reading.examples import Examples
from foveate.reading.features import paragraph_features
from foveate.reading.observing import Observed, habit_matrix, observe
from foveate.reading.placing import Placed
from foveate.reading.sessions import Session
from foveate.reading.simulation import simulate_reading
from foveate.scanpath import Floats

log = logging.getLogger(__name__)


def default_examples(sessions: Sequence[Session], track: Track) -> Examples:
    """From raw samples, by the very steps that scoring takes."""
    observed, refused = observe(sessions, track)
    for reason in refused:
        log.warning("Left out: %r", reason)
    paragraphs = [(each.session, index) for each in observed for index in range(len(each.features))]
    return Examples(paragraphs, COLUMNS, habit_matrix(observed), observed)


def other_views(observed: Sequence[Observed]) -> Mapping[str, Floats]:
    """The same paragraphs for the same model: without the reader's habits, and with no real gaze at all."""
    simulated = []
    for seed, each in enumerate(observed):
        layout = each.session.layout
        screen = each.placed.screen.pixels or Size(round(layout.width), round(layout.height))
        shown = Size(*map(round, layout.viewport[2:])) if layout.viewport else screen
        simulated.append(paragraph_features(Placed(simulate_reading(layout, shown, seed), layout)))
    return {
        "single_recording": design_matrix([each.features for each in observed]),
        "constant_pace": design_matrix(simulated),
    }


def dwell_times(observed: Sequence[Observed]) -> Floats:
    return np.concatenate([each.placed.dwell_ms for each in observed])
