"""A trained grounded model, and its file."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xxhash
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from foveate.errors import InputError, excerpt
from foveate.files import atomic_output
from foveate.scanpath import Floats
from foveate.search.grounded import owlvit
from foveate.search.grounded.candidates import PRESENCE_FEATURES, Candidates
from foveate.search.grounded.policy import SHAPES

SHIPPED = Path(__file__).parent / "pretrained"
FILE_NAME = "model.safetensors"
FORMAT_VERSION = 1
KIND = {"architecture": "grounded", "detector": f"{owlvit.REPOSITORY}@{owlvit.REVISION}"}
ALL_SHAPES = SHAPES | {"presence.weight": (PRESENCE_FEATURES,), "presence.bias": (1,)}


@dataclass(frozen=True)
class GroundedModel:
    """`conditions` are those that it was trained on; `training` records on how much, and how."""

    weights: dict[str, Floats]
    conditions: list[str]
    training: dict[str, int]

    def p_present(self, candidates: Candidates) -> float | None:
        """At even prior odds. A model that has seen only one condition cannot tell."""
        if len(self.conditions) < 2:
            return None
        logit = (
            candidates.presence_features @ self.weights["presence.weight"] + self.weights["presence.bias"][0]
        )
        return float(0.5 + 0.5 * np.tanh(logit / 2))

    def checksum(self) -> str:
        return xxhash.xxh3_128_hexdigest(
            b"".join(self.weights[name].tobytes() for name in sorted(self.weights))
        )

    def save(self, folder: Path) -> None:
        header = {"format_version": FORMAT_VERSION, **KIND, "conditions": self.conditions}
        header |= {"training": self.training, "checksum": self.checksum()}
        with atomic_output(folder / FILE_NAME) as file:
            file.write(save(self.weights, metadata={"foveate": json.dumps(header)}))

    @classmethod
    def load(cls, folder: Path) -> "GroundedModel":
        path = folder / FILE_NAME
        remedy = "give a folder that `foveate train` wrote"
        if folder.is_file():
            raise InputError(f"{folder}: is a file; {remedy}")
        if not path.is_file():
            raise InputError(f"{folder}: holds no {FILE_NAME}; {remedy}")
        try:
            with safe_open(path, "numpy") as file:
                header = json.loads(file.metadata()["foveate"])
                for key, known in {"format_version": FORMAT_VERSION, **KIND}.items():
                    if header[key] != known:
                        raise InputError(
                            f"{path}: its {key} is {excerpt(header[key])}, and this release reads {known}; "
                            "upgrade Foveate"
                        )
                weights = {name: file.get_tensor(name) for name in ALL_SHAPES}
            model = cls(weights, header["conditions"], header["training"])
            if model.checksum() == header["checksum"]:
                return model
        except InputError:
            raise
        except (SafetensorError, OSError, KeyError, TypeError, ValueError):
            pass
        raise InputError(f"{path}: is damaged, or not a Foveate model; {remedy}")
