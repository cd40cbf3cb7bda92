"""All that can be worked out about a photograph before the target is known."""

from typing import NamedTuple

import numpy as np

from foveate.scanpath import Floats
from foveate.search.grounded.detector import Detections
from foveate.search.grounded.network import owlvit

SAME_OBJECT_IOU = 0.5
SALIENCE_FEATURES = 5 + owlvit.EMBEDDING


class Knowledge(NamedTuple):
    """What a model brings to a photograph: a query for each everyday thing, and weights for salience."""

    vocabulary: Floats
    salience: Floats


def size_features(sizes: Floats) -> Floats:
    return np.log(sizes) - 1.5


class Boxes:
    """The detector's, in degrees from the photograph's centre."""

    def __init__(self, detections: Detections, any_object: Floats, size_degrees: Floats) -> None:
        self.detections, self.size = detections, size_degrees
        self.centres = (detections.boxes[:, :2] - 0.5) * size_degrees
        self.sizes = np.maximum(detections.boxes[:, 2:] * size_degrees, 0.01)
        self.objectness = detections.logits(any_object)[:, 0]

    def salience_features(self) -> Floats:
        columns = [(self.objectness + 5) / 2, size_features(self.sizes), (self.centres / 15) ** 2]
        return np.column_stack([*columns, self.detections.embeddings * 8])


class Scene(Boxes):
    def __init__(
        self, detections: Detections, any_object: Floats, size_degrees: Floats, knowledge: Knowledge
    ) -> None:
        super().__init__(detections, any_object, size_degrees)
        self.any_object, self.vocabulary = any_object, knowledge.vocabulary
        self.word_odds = np.exp(detections.logits(knowledge.vocabulary))
        salience = np.einsum("bf,f->b", self.salience_features(), knowledge.salience)
        self.salience = salience - np.logaddexp.reduce(salience)
        widths, heights = (
            (np.minimum.outer(far, far) - np.maximum.outer(near, near)).clip(min=0)
            for near, far in zip(
                (self.centres - self.sizes / 2).T, (self.centres + self.sizes / 2).T, strict=True
            )
        )
        self.overlap, self.areas = widths * heights, self.sizes.prod(axis=1)
        self.iou = self.overlap / (self.areas[:, None] + self.areas - self.overlap)
        self.same = self.iou > SAME_OBJECT_IOU
