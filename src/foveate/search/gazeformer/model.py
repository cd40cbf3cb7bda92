"""A trained Gazeformer, and its file."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from foveate.scanpath import Floats
from foveate.search.gazeformer import resnet, roberta
from foveate.search.gazeformer.design import Design
from foveate.search.model_file import ModelFile, save_model

PRECOMPUTED, RANDOM = "precomputed", "random"
TARGET_PREFIX = "target/"


@dataclass(frozen=True)
class GazeformerModel:
    """The encoders are those that the weights were trained on, and the only ones that they are run with.

    An imported model's are `PRECOMPUTED`: it has `targets`, a vector for each name, and a `features` folder.
    """

    design: Design
    weights: dict[str, Floats]
    image_encoder: str
    target_encoder: str
    training: dict[str, Any]
    targets: dict[str, Floats] = field(default_factory=dict)
    features: str | None = None

    def save(self, folder: Path) -> None:
        header = {
            "architecture": "gazeformer",
            "attention_heads": self.design.attention_heads,
            "image_encoder": self.image_encoder,
            "target_encoder": self.target_encoder,
            "features": self.features,
            "training": self.training,
        }
        targets = {TARGET_PREFIX + name: vector for name, vector in self.targets.items()}
        save_model(folder, self.weights | targets, header)

    @classmethod
    def read(cls, file: ModelFile) -> "GazeformerModel":
        weights = dict(file.weights)
        names = [name for name in weights if name.startswith(TARGET_PREFIX)]
        targets = {name.removeprefix(TARGET_PREFIX): weights.pop(name) for name in names}
        file.field("format_version", 1)
        image_encoder = file.field("image_encoder", str(resnet.RELEASE), PRECOMPUTED)
        partners = [PRECOMPUTED] if image_encoder == PRECOMPUTED else [str(roberta.RELEASE), RANDOM]
        target_encoder, heads = file.field("target_encoder", *partners), file.field("attention_heads")
        try:
            design = Design.of(weights, heads)
        except (KeyError, TypeError, ValueError):
            raise file.damaged() from None
        training, features = file.field("training"), file.field("features")
        return cls(design, weights, image_encoder, target_encoder, training, targets, features)
