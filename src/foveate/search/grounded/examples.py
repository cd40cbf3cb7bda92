"""People's scanpaths -> the decisions that the policy learns from."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ImageOps

from foveate.progress import Track, untracked
from foveate.scanpath import Floats
from foveate.search.datasets import HumanTrial, Located
from foveate.search.grounded.candidates import Candidates, Scene
from foveate.search.grounded.detector import Detector
from foveate.search.grounded.history import History
from foveate.search.grounded.photograph import place_photograph
from foveate.search.pictures import load_picture

# Trials begin on a central cross. The recorded offset from it mostly tells who the person is, and a policy
# that sees it takes every prediction from the exact centre for one kind of person.
CROSS_DEGREES = 7.0


@dataclass(frozen=True)
class Example:
    """One trial, or its mirror image, with a row for every fixation of every person."""

    trial: HumanTrial
    mirrored: bool
    candidates: Candidates
    offsets: Floats
    relations: Floats
    state: Floats
    saccades: Floats
    stops: Floats
    durations_ms: Floats


def make_examples(trials: Sequence[Located], detector: Detector, track: Track = untracked) -> list[Example]:
    queries = {target: detector.embed(target) for target in {located.trial.target for located in trials}}
    by_image: dict[Path, list[HumanTrial]] = {}
    for located in trials:
        by_image.setdefault(located.path, []).append(located.trial)

    examples = []
    for path in track(list(by_image), "Encoding images"):
        picture = load_picture(path)
        photograph, placement = place_photograph(picture)
        cross = placement.to_degrees(np.array([picture.width, picture.height]) / 2)
        for mirrored in (False, True):
            detections = detector.detect(ImageOps.mirror(photograph) if mirrored else photograph)
            scene = Scene(detections, detector.any_object, placement.size_degrees)
            for trial in by_image[path]:
                searches = [placement.to_degrees(scanpath.points) for scanpath in trial.scanpaths]
                for search in searches:
                    if np.hypot(*(search[0] - cross)) < CROSS_DEGREES:
                        search[0] = cross
                    search[:, 0] *= -1 if mirrored else 1
                examples.append(_replay(trial, mirrored, scene.candidates(queries[trial.target]), searches))
    return examples


def _replay(trial: HumanTrial, mirrored: bool, candidates: Candidates, searches: list[Floats]) -> Example:
    people = list(zip(searches, trial.scanpaths, strict=True))
    history = History(
        candidates, np.array([search[0] for search in searches]), np.full(len(people), trial.present)
    )
    steps = []
    for step in range(max(map(len, searches))):
        people = [(search, scanpath) for search, scanpath in people if len(search) > step]
        going_on = np.array([len(search) > step + 1 for search, _ in people])
        landings = np.array([search[min(step + 1, len(search) - 1)] for search, _ in people])
        durations = [scanpath[step].duration_ms for _, scanpath in people]
        seen = history.observe()
        steps.append(
            (seen.offsets, seen.relations, seen.state, landings - history.position, ~going_on, durations)
        )
        history.advance(going_on, landings[going_on])
    columns = (np.concatenate(column).astype(np.float32) for column in zip(*steps, strict=True))
    return Example(trial, mirrored, candidates, *columns)
