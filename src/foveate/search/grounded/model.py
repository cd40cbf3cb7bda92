"""A trained grounded model, and its file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from foveate.scanpath import Floats
from foveate.search.grounded import owlvit
from foveate.search.grounded.candidates import PRESENCE_FEATURES, Candidates
from foveate.search.grounded.policy import SHAPES
from foveate.search.model_file import ModelFile, save_model, weights_checksum

SHIPPED = Path(__file__).parent / "pretrained"
ALL_SHAPES = SHAPES | {"presence.weight": (PRESENCE_FEATURES,), "presence.bias": (1,)}


@dataclass(frozen=True)
class GroundedModel:
    """`conditions` are those that it was trained on; `training` records on how much, and how."""

    weights: dict[str, Floats]
    conditions: list[str]
    training: dict[str, Any]

    def p_present(self, candidates: Candidates) -> float | None:
        """At even prior odds. A model that has seen only one condition cannot tell."""
        if len(self.conditions) < 2:
            return None
        logit = (
            candidates.presence_features @ self.weights["presence.weight"] + self.weights["presence.bias"][0]
        )
        return float(0.5 + 0.5 * np.tanh(logit / 2))

    def checksum(self) -> str:
        return weights_checksum(self.weights)

    def save(self, folder: Path) -> None:
        header = {"architecture": "grounded", "detector": str(owlvit.RELEASE)}
        save_model(folder, self.weights, header | {"conditions": self.conditions, "training": self.training})

    @classmethod
    def read(cls, file: ModelFile) -> "GroundedModel":
        file.field("detector", str(owlvit.RELEASE))
        file.require({name: weight.shape for name, weight in file.weights.items()} == ALL_SHAPES)
        return cls(file.weights, file.field("conditions"), file.field("training"))
