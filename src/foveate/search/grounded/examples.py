"""People's scanpaths -> the decisions that the policy learns from."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ImageOps

from foveate.progress import Track, untracked
from foveate.scanpath import Floats
from foveate.search.datasets import Framed, HumanTrial, Located
from foveate.search.grounded.candidates import Candidates, find_candidates
from foveate.search.grounded.detector import CachingDetector, Detector
from foveate.search.grounded.history import History
from foveate.search.grounded.photograph import Placement, place_photograph
from foveate.search.grounded.scene import Knowledge, Scene
from foveate.search.grounded.stand_ins import StandIns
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


def detect_ahead(trials: Sequence[Located], detector: CachingDetector, track: Track, portion: slice) -> None:
    """Fills the detector's cache for a portion of the images, in batches that suit its device."""
    paths, step = (
        list(dict.fromkeys(located.path for located in trials))[portion],
        detector.backend.batch_size,
    )
    for first in track(range(0, len(paths), step), "Encoding images"):
        photographs = [place_photograph(load_picture(path))[0] for path in paths[first : first + step]]
        detector.detect_all([*photographs, *map(ImageOps.mirror, photographs)])


def make_examples(
    trials: Sequence[Located], detector: Detector, knowledge: Knowledge, track: Track = untracked
) -> list[Example]:
    queries = {target: detector.embed(target) for target in {each.trial.target for each in trials} if target}
    by_image: dict[Path, list[HumanTrial]] = {}
    for located in trials:
        by_image.setdefault(located.path, []).append(located.trial)

    examples = []
    for path in track(list(by_image), "Replaying searches"):
        picture = load_picture(path)
        photograph, placement = place_photograph(picture)
        cross = placement.to_degrees(np.array([picture.width, picture.height]) / 2)
        for mirrored in (False, True):
            detections = detector.detect(ImageOps.mirror(photograph) if mirrored else photograph)
            scene = Scene(detections, detector.any_object, placement.size_degrees, knowledge)
            for trial in by_image[path]:
                candidates = find_candidates(scene, queries.get(trial.target))
                examples.append(_replay(trial, mirrored, candidates, placement, cross))
    return examples


def imageless_examples(trials: Sequence[Framed], seen: Sequence[Example]) -> list[Example]:
    """Their stand-ins are modelled on the present targets among the examples that were `seen`."""
    if not trials:
        return []
    stand_ins = StandIns([example.candidates for example in seen if example.trial.present])
    examples = []
    for index, (trial, frame) in enumerate(trials):
        # There are so many that each is mirrored or not, in place of both.
        placement, box, mirrored = (
            Placement.of(np.zeros(2), np.array(frame)),
            trial.target_box,
            index % 2 == 1,
        )
        target = None
        if box:
            centre = placement.to_degrees(np.add(box[:2], np.divide(box[2:], 2))) * (-1 if mirrored else 1, 1)
            target = centre, np.multiply(box[2:], placement.degrees_per_pixel)
        examples.append(_replay(trial, mirrored, stand_ins.around(target), placement, np.zeros(2)))
    return examples


def _replay(
    trial: HumanTrial, mirrored: bool, candidates: Candidates, placement: Placement, cross: Floats
) -> Example:
    searches = [placement.to_degrees(scanpath.points) for scanpath in trial.scanpaths]
    for search in searches:
        if np.hypot(*(search[0] - cross)) < CROSS_DEGREES:
            search[0] = cross
        search[:, 0] *= -1 if mirrored else 1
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
