"""The file that holds a trained model of any architecture: weights, a JSON header and a checksum."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from foveate.errors import InputError, excerpt
from foveate.files import atomic_output
from foveate.scanpath import Floats

FILE_NAME = "model.safetensors"
FORMAT_VERSIONS = (1, 2, 3)
REMEDY = "give a folder that `foveate train` wrote"


def weights_checksum(weights: Mapping[str, Floats]) -> str:
    digest = xxhash.xxh3_128()
    for name in sorted(weights):
        digest.update(np.ascontiguousarray(weights[name]).data)
    return digest.hexdigest()


def save_model(folder: Path, weights: dict[str, Floats], header: dict[str, Any]) -> None:
    header = {"format_version": 1, **header, "checksum": weights_checksum(weights)}
    contiguous = {name: np.ascontiguousarray(weight) for name, weight in weights.items()}
    with atomic_output(folder / FILE_NAME) as file:
        file.write(save(contiguous, metadata={"foveate": json.dumps(header)}))


@dataclass(frozen=True)
class ModelFile:
    path: Path
    weights: dict[str, Floats]
    header: dict[str, Any]

    @classmethod
    def load(cls, folder: Path) -> "ModelFile":
        path = folder / FILE_NAME
        if folder.is_file():
            raise InputError(f"{folder}: is a file; {REMEDY}, or convert it with `foveate import-gazeformer`")
        if not path.is_file():
            raise InputError(f"{folder}: holds no {FILE_NAME}; {REMEDY}")
        stored = cls(path, {}, {})
        try:
            with safe_open(path, "numpy") as file:
                stored.header.update(json.loads(file.metadata()["foveate"]))
                stored.field("format_version", *FORMAT_VERSIONS)
                names = file.keys()
                stored.weights.update({name: file.get_tensor(name) for name in names})
        except InputError:
            raise
        except (SafetensorError, OSError, KeyError, TypeError, ValueError):
            raise stored.damaged() from None
        stored.require(weights_checksum(stored.weights) == stored.field("checksum"))
        return stored

    def field(self, key: str, *known: object) -> Any:
        """An entry of the header, which must be one of `known` if any are given."""
        self.require(key in self.header)
        if known and self.header[key] not in known:
            raise InputError(
                f"{self.path}: its {key} is {excerpt(self.header[key])}, and this release reads "
                f"{' or '.join(map(str, known))}; upgrade Foveate"
            )
        return self.header[key]

    def require(self, intact: bool) -> None:
        if not intact:
            raise self.damaged()

    def damaged(self) -> InputError:
        return InputError(f"{self.path}: is damaged, or not a Foveate model; {REMEDY}")
