"""Scanpaths -> scores. Nothing here knows a model."""

from foveate.metrics.alignment import multimatch
from foveate.metrics.clusters import cluster_fixations
from foveate.metrics.intervals import bootstrap_interval
from foveate.metrics.strings import fixation_edit_distance, sequence_score
from foveate.metrics.trial import TrialScorer

__all__ = [
    "TrialScorer",
    "bootstrap_interval",
    "cluster_fixations",
    "fixation_edit_distance",
    "multimatch",
    "sequence_score",
]
