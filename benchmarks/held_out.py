"""Folds that hold out both targets and images, for the default model's recipe."""

from typing import NamedTuple

import numpy as np
import xxhash

from foveate.metrics import bootstrap_interval
from foveate.progress import untracked
from foveate.search.datasets import imageless_trials, trials_with_images
from foveate.search.fitting import fit
from foveate.search.grounded.detector import Detector
from foveate.search.grounded.examples import imageless_examples, make_examples
from foveate.search.grounded.learner import GroundedLearner, learn_knowledge
from foveate.search.options import TrainingOptions
from foveate.search.training import without_images_of

FOLDS, MIN_PEOPLE = 5, 5
# Whether the target is present, and whether scanpaths are cut at it.
PROTOCOLS = {
    "present, cut at the target": (True, True),
    "present, full": (True, False),
    "absent": (False, False),
}


class RememberingDetector(Detector):
    """The detector is frozen, so every fold can share its work."""

    def __init__(self, torch_device=None, *, slim=True):
        super().__init__(torch_device, slim=slim)
        self._seen = {}

    def detect_all(self, photographs):
        keys = [xxhash.xxh3_128_digest(photograph.tobytes()) for photograph in photographs]
        for key, photograph in zip(keys, photographs, strict=True):
            if key not in self._seen:
                [self._seen[key]] = super().detect_all([photograph])
        return [self._seen[key] for key in keys]


class Data(NamedTuple):
    searches: list
    imageless: list
    viewed: list

    @classmethod
    def read(cls, coco, osie):
        files = [coco / "present.json", coco / "absent.json"]
        searches = trials_with_images(files, coco / "images")
        viewed = trials_with_images([osie / "freeview.json"], osie / "images")
        return cls(searches, imageless_trials(files, searches, None), viewed)

    def folds(self, repeat):
        """Searches to test on, and the data without any of their targets or images."""
        targets = sorted({located.trial.target for located in self.searches})
        for group in map(
            set, np.array_split(np.random.default_rng(100 + repeat).permutation(targets), FOLDS)
        ):
            test = [located for located in self.searches if located.trial.target in group]
            others = [located for located in self.searches if located.trial.target not in group]
            imageless = [framed for framed in self.imageless if framed.trial.target not in group]
            yield test, Data(without_images_of(others, test), imageless, self.viewed)


class Trainer:
    """Keeps the examples of `data`, for training on any part of its searches."""

    def __init__(self, data, detector, **unlearnt):
        self.knowledge = learn_knowledge(data.viewed, detector, 0, untracked)._replace(**unlearnt)
        self._examples = make_examples(data.searches + data.viewed, detector, self.knowledge)

    def examples_of(self, trials):
        keys = {located.trial.key for located in trials}
        return [example for example in self._examples if example.trial.key in keys]

    def train(self, data, seed):
        examples, options = self.examples_of(data.searches + data.viewed), TrainingOptions.checked(seed=seed)
        examples += imageless_examples(data.imageless, examples)
        learner = GroundedLearner(examples, [], self.knowledge, options)
        return learner.model(fit(learner, options).weights, {})


def ratio(rows):
    return rows[:, 0].sum() / rows[:, 1].sum()


def estimate(values, trials, statistic=np.mean, digits=3):
    if np.isnan(values).all():
        return ""
    low, high = bootstrap_interval(values, [trial.image for trial in trials], statistic)
    return f"{statistic(np.array(values)):.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def print_table(title, columns, rows):
    print(f"\n| {title} | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
