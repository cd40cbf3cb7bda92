"""The grounded model as a predictor."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import xxhash
from PIL import Image

from foveate.errors import InputError
from foveate.scanpath import Floats, Mask
from foveate.search.grounded.candidates import Candidates, find_candidates
from foveate.search.grounded.consensus import consensus
from foveate.search.grounded.density import replay_densities
from foveate.search.grounded.detector import Detections, Detector
from foveate.search.grounded.model import GroundedModel
from foveate.search.grounded.photograph import Placement, place_photograph
from foveate.search.grounded.policy import Focus, Policy
from foveate.search.grounded.scene import Scene
from foveate.search.grounded.simulation import LONGEST_SEARCH, simulate
from foveate.search.pictures import Picture
from foveate.search.prediction import Search
from foveate.search.predictor import REMEMBERED_TARGETS, Predictor
from foveate.search.request import Condition

# The typical scanpath is the consensus of this many searches, each followed this far.
PANEL, SEARCH_FIXATIONS, VIEWING_FIXATIONS = 64, 10, 12


@dataclass(frozen=True)
class _Encoding:
    scene: Scene
    placement: Placement
    digest: int


@dataclass(frozen=True)
class _Search(Search):
    model: GroundedModel
    candidates: Candidates
    placement: Placement
    start: Floats
    share_present: float
    salt: int
    p_present: float | None = None

    def typical(self) -> Floats:
        present = np.full(PANEL, self.share_present >= 0.5)
        longest = VIEWING_FIXATIONS if self.candidates.free_viewing else SEARCH_FIXATIONS
        panel = self._simulate(present, np.random.default_rng(0), longest, self.model.focus)
        return self._in_pixels(consensus(panel))

    def sample(self, count: int, seed: int) -> list[Floats]:
        # Salted by photograph and target, or one seed would give every trial of a study the same luck.
        rng = np.random.default_rng([seed, self.salt])
        present = rng.random(count) < self.share_present
        # People's first choices vary as much as the density says.
        first = self.model.focus._replace(temperature=1)
        return [self._in_pixels(search) for search in self._simulate(present, rng, LONGEST_SEARCH, first)]

    def log_densities(self, chosen: Floats, places: Floats) -> Floats:
        start, *landings = self.placement.to_degrees(np.vstack([self.start, chosen]))
        points = (places - self.placement.centre_pixels) * self.placement.degrees_per_pixel
        return replay_densities(
            Policy(self.model.weights), self.candidates, start, landings, self.share_present, points
        )

    def _simulate(self, present: Mask, rng: np.random.Generator, longest: int, first: Focus) -> list[Floats]:
        return simulate(
            Policy(self.model.weights),
            (first, self.model.focus),
            self.candidates,
            self.placement.to_degrees(self.start),
            present,
            rng,
            longest,
        )

    def _in_pixels(self, search: Floats) -> Floats:
        return np.column_stack([self.placement.to_pixels(search[:, :2]), search[:, 2]])


class GroundedPredictor(Predictor):
    def __init__(self, model: GroundedModel, detector: Detector) -> None:
        super().__init__(f"grounded {model.checksum()} {detector.name}", detector.backend.batch_size)
        self._model = model
        self._detector = detector
        self._embed = lru_cache(REMEMBERED_TARGETS)(detector.embed)

    def _remember(self, phrase: str) -> None:
        self._embed(phrase)

    def _encode_all(self, pictures: Sequence[Picture]) -> list[_Encoding]:
        placed = list(map(place_photograph, pictures))
        found = self._detector.detect_all([photograph for photograph, _ in placed])
        return [self._encoding(*pair, detections) for pair, detections in zip(placed, found, strict=True)]

    def _encoding(self, photograph: Image.Image, placement: Placement, detections: Detections) -> _Encoding:
        scene = Scene(detections, self._detector.any_object, placement.size_degrees, self._model.knowledge)
        sketch = photograph.resize((64, 64), Image.Resampling.NEAREST)
        return _Encoding(scene, placement, xxhash.xxh3_64_intdigest(sketch.tobytes()))

    def _search(self, encoding: _Encoding, phrase: str, condition: Condition, start: Floats) -> _Search:
        known = self._model.conditions
        if not set(known) & ({"present", "absent"} if condition == "auto" else {condition}):
            asked = f"condition '{condition}'" if phrase else "no target given"
            remedy = "give no target" if known == ["freeview"] else "use auto" if phrase else "name a target"
            trained = " and ".join(map(repr, known))
            raise InputError(f"{asked}: this model was trained on {trained} alone; {remedy}")
        candidates = find_candidates(encoding.scene, self._embed(phrase) if phrase else None)
        p_present = self._model.p_present(candidates)
        if p_present is None:
            share = float(bool(phrase) and "present" in known)
        else:
            share = {"present": 1.0, "absent": 0.0, "auto": p_present}[condition]
        salt = xxhash.xxh3_64_intdigest(phrase.encode(), encoding.digest)
        return _Search(self._model, candidates, encoding.placement, start, share, salt, p_present)
