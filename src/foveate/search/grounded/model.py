"""A trained grounded model, and its file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from foveate.scanpath import Floats
from foveate.search.grounded.candidates import PRESENCE_FEATURES, Candidates
from foveate.search.grounded.network import owlvit
from foveate.search.grounded.policy import SHAPES, Focus
from foveate.search.grounded.scene import SALIENCE_FEATURES, Knowledge
from foveate.search.model_file import ModelFile, save_model, weights_checksum

SHIPPED = Path(__file__).parent / "pretrained"
FORMAT_VERSION = 3
ALL_SHAPES = SHAPES | {
    "presence.weight": (PRESENCE_FEATURES,),
    "presence.bias": (1,),
    "salience": (SALIENCE_FEATURES,),
    "focus": (len(Focus._fields),),
}
# In format 1, these layers lack some inputs: from which row, and how many.
ADDED_IN_FORMAT_2 = {
    "candidate.weight": (15, 6),
    "state.weight": (11, 7),
    "stop_hidden.weight": (11, 7),
    "duration_hidden.weight": (11, 7),
    "presence.weight": (6, 1),
}


@dataclass(frozen=True)
class GroundedModel:
    """`conditions` are those that it was trained on; `training` records on how much, and how.

    It runs on the detector that it was trained on: `slim`, or before format 3, the whole network.
    """

    weights: dict[str, Floats]
    conditions: list[str]
    training: dict[str, Any]
    slim: bool = True

    @property
    def knowledge(self) -> Knowledge:
        return Knowledge(self.weights["vocabulary"], self.weights["salience"])

    @property
    def focus(self) -> Focus:
        return Focus(*self.weights["focus"].tolist())

    def p_present(self, candidates: Candidates) -> float | None:
        """At even prior odds. A model that has seen only one condition cannot tell."""
        if candidates.free_viewing or not {"present", "absent"} <= set(self.conditions):
            return None
        logit = (
            candidates.presence_features @ self.weights["presence.weight"] + self.weights["presence.bias"][0]
        )
        return float(0.5 + 0.5 * np.tanh(logit / 2))

    def checksum(self) -> str:
        return weights_checksum(self.weights)

    def save(self, folder: Path) -> None:
        header = {
            "format_version": FORMAT_VERSION,
            "architecture": "grounded",
            "detector": str(owlvit.RELEASE),
            "slim": self.slim,
        }
        save_model(folder, self.weights, header | {"conditions": self.conditions, "training": self.training})

    @classmethod
    def read(cls, file: ModelFile) -> "GroundedModel":
        file.field("detector", str(owlvit.RELEASE))
        try:
            weights = _from_format_1(file.weights) if file.field("format_version") == 1 else file.weights
        except (KeyError, IndexError):
            raise file.damaged() from None
        shapes = {name: weight.shape for name, weight in weights.items()}
        file.require(shapes.pop("vocabulary", ())[1:] == (owlvit.EMBEDDING,) and shapes == ALL_SHAPES)
        slim = file.field("format_version") >= 3 and file.field("slim", True, False)
        return cls(weights, file.field("conditions"), file.field("training"), slim)


def _from_format_1(weights: dict[str, Floats]) -> dict[str, Floats]:
    """The same densities: what it did not know has no weight."""
    widened = {
        name: np.insert(weights[name], [row] * count, 0, axis=0)
        for name, (row, count) in ADDED_IN_FORMAT_2.items()
    }
    return (
        weights
        | widened
        | {
            "vocabulary": np.zeros((0, owlvit.EMBEDDING), np.float32),
            "salience": np.zeros(SALIENCE_FEATURES, np.float32),
            "focus": np.array(Focus(), np.float32),
        }
    )
