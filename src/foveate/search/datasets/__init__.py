"""People's search scanpaths, from files."""

from foveate.search.datasets.images import locate_trials, trials_with_images
from foveate.search.datasets.reading import Framed, imageless_trials, read_framed_trials, read_human_trials
from foveate.search.datasets.trial import HumanTrial, Located

__all__ = [
    "Framed",
    "HumanTrial",
    "Located",
    "imageless_trials",
    "locate_trials",
    "read_framed_trials",
    "read_human_trials",
    "trials_with_images",
]
