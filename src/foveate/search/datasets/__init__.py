"""People's search scanpaths, from files."""

from foveate.search.datasets.images import locate_trials, trials_with_images
from foveate.search.datasets.reading import read_framed_trials, read_human_trials
from foveate.search.datasets.trial import HumanTrial, Located

__all__ = [
    "HumanTrial",
    "Located",
    "locate_trials",
    "read_framed_trials",
    "read_human_trials",
    "trials_with_images",
]
