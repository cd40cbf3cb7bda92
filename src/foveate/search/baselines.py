"""Models to measure others against."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xxhash

from foveate.frames import Size
from foveate.metrics.maps import DENSITY_CELLS, Grid, centre_prior, prior_density
from foveate.metrics.scoring import FRAME_DEGREES
from foveate.scanpath import Floats
from foveate.search.datasets import Located
from foveate.search.datasets.frame_check import PUBLISHED
from foveate.search.grounded.detector import Detections, Detector
from foveate.search.grounded.photograph import Placement, place_photograph
from foveate.search.pictures import Picture
from foveate.search.prediction import Search
from foveate.search.predictor import Predictor
from foveate.search.request import Condition

GRID = Grid(PUBLISHED, DENSITY_CELLS, FRAME_DEGREES)


class CentrePrior(Predictor):
    """Blind to picture and target: where, how often and how long people fixate in the training data."""

    def __init__(self, trials: Sequence[Located]) -> None:
        paths = [(path, located.size) for located in trials for path in located.trial.scanpaths]
        self.density = prior_density(
            centre_prior([path.points[1:] / size for path, size in paths], GRID), GRID
        )
        self.lengths = np.array([len(path) for path, _ in paths])
        self.durations = np.concatenate([path.durations_ms for path, _ in paths])
        super().__init__(f"centre prior {xxhash.xxh3_64_hexdigest(self.density.tobytes())}")

    def _encode_all(self, pictures: Sequence[Picture]) -> list[tuple[Size, int]]:
        return [(Size(p.width, p.height), xxhash.xxh3_64_intdigest(p.pixels.tobytes())) for p in pictures]

    def _search(self, encoding: tuple[Size, int], phrase: str, condition: Condition, start: Floats) -> Search:
        size, digest = encoding
        return _PriorSearch(
            self, np.divide(size, GRID.frame), xxhash.xxh3_64_intdigest(phrase.encode(), digest)
        )


@dataclass(frozen=True)
class _PriorSearch(Search):
    """`Prediction` puts the start in place of each first fixation."""

    prior: CentrePrior
    scale: Floats
    salt: int

    def typical(self) -> Floats:
        fixation = [*GRID.centres[self.prior.density.argmax()] * self.scale, np.median(self.prior.durations)]
        return np.array([fixation] * int(np.median(self.prior.lengths)))

    def sample(self, count: int, seed: int) -> list[Floats]:
        rng, prior = np.random.default_rng([seed, self.salt]), self.prior
        return [
            np.column_stack(
                [rng.choice(GRID.centres, n, p=prior.density) * self.scale, rng.choice(prior.durations, n)]
            )
            for n in rng.choice(prior.lengths, count)
        ]

    def log_densities(self, chosen: Floats, places: Floats) -> Floats:
        return np.tile(np.log(self.prior.density[GRID.locate(places / self.scale)]), (len(chosen), 1))


class TopBox(Predictor):
    """No gaze data at all: the start, then the centre of the detector's best box twice, without durations."""

    def __init__(self, detector: Detector) -> None:
        super().__init__(f"top box {detector.name}")
        self._detector = detector

    def _encode_all(self, pictures: Sequence[Picture]) -> list[tuple[Detections, Placement]]:
        return [
            (self._detector.detect(each), placement) for each, placement in map(place_photograph, pictures)
        ]

    def _search(
        self, encoding: tuple[Detections, Placement], phrase: str, condition: Condition, start: Floats
    ) -> Search:
        detections, placement = encoding
        best = detections.logits(self._detector.embed(phrase)).mean(axis=1).argmax()
        point = placement.to_pixels((detections.boxes[best, :2] - 0.5) * placement.size_degrees)
        return _FixedSearch(np.array([[*place, np.nan] for place in (start, point, point)]))


@dataclass(frozen=True)
class _FixedSearch(Search):
    rows: Floats

    def typical(self) -> Floats:
        return self.rows

    def sample(self, count: int, seed: int) -> list[Floats]:
        return [self.rows] * count
