"""Reading the authors' pickled files without running any code from them."""

import argparse
import pickle
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from foveate.errors import InputError
from foveate.files import open_input

# What NumPy 1 and 2 name in the pickle of an array.
_ARRAY_PARTS = {("numpy", "ndarray"): np.ndarray, ("numpy", "dtype"): np.dtype} | {
    (f"numpy.{core}.multiarray", "_reconstruct"): np.empty(0).__reduce__()[0] for core in ("core", "_core")
}


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ARRAY_PARTS:
            raise pickle.UnpicklingError(f"{module}.{name}")
        return _ARRAY_PARTS[module, name]


def load_torch_file(path: Path, max_megabytes: int) -> Any:
    import torch

    with (
        open_input(path, max_megabytes) as file,
        torch.serialization.safe_globals([argparse.Namespace]),
        warnings.catch_warnings(action="ignore"),
    ):
        try:
            return torch.load(file, "cpu", weights_only=True)
        except Exception:  # a damaged pickle can raise anything
            raise InputError(
                f"{path}: is damaged, no PyTorch file, or holds more than tensors and plain values; "
                "get a fresh copy, or save only those"
            ) from None


def load_pickled_dict(path: Path, max_megabytes: int) -> dict[Any, Any]:
    """What `numpy.save` wrote for a dict of arrays."""
    with open_input(path, max_megabytes) as file:
        try:
            (npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0)(file)
            return dict(_ArraysOnly(file).load().item())
        except Exception:  # a damaged pickle can raise anything
            raise InputError(
                f"{path}: is damaged, or holds more than a dict of NumPy arrays; give embeddings.npy"
            ) from None
