"""Where things are in a photograph, and how well each matches a phrase."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
import xxhash
from numpy.typing import NDArray
from PIL import Image
from tokenizers import Tokenizer

from foveate.scanpath import Floats
from foveate.search.cache import cached_folder
from foveate.search.grounded.network import owlvit
from foveate.search.grounded.network.backends import Backend, OnnxBackend, TorchBackend
from foveate.search.grounded.network.weights import detector_weights
from foveate.search.runtimes import require_torch_device
from foveate.search.targets import too_long

# Raise it whenever the network or `detect` gives something else; the old folder is then left unused.
EXPORT_VERSION = 2
# Columns and rows of patches; a photograph takes the nearest in shape. On held-out images 20x14 predicts gaze
# as well as 24x15 in three quarters of the time, and 19x13 begins to miss targets.
GRIDS = ((30, 10), (20, 14), (17, 17), (14, 20), (10, 30))
PROMPTS = ("{}", "a photo of a {}")


@dataclass(frozen=True)
class Detections:
    """A box for each patch that is kept: centre x and y, width and height, as shares of the photograph."""

    boxes: Floats
    embeddings: Floats
    shift: Floats
    scale: Floats

    def cosines(self, queries: Floats) -> Floats:
        """Boxes by queries."""
        # Not `@`: that wakes BLAS threads, which then spin against the detector's.
        cosines: Floats = np.einsum("bd,qd->bq", self.embeddings, queries)
        return cosines

    def logits(self, queries: Floats) -> Floats:
        """Boxes by queries."""
        return (self.cosines(queries) + self.shift) * self.scale


class Detector:
    def __init__(self, torch_device: str | None = None, *, slim: bool = True) -> None:
        """int8 on the CPU, or floats on the PyTorch device named. Not `slim`, it is the whole network."""
        name = f"owlvit-{owlvit.RELEASE.revision[:8]}{'-slim' * slim}-v{EXPORT_VERSION}"
        self.backend: Backend
        if torch_device:
            require_torch_device(torch_device)
            from foveate.search.grounded.network.export import make_tokenizer

            self.backend = TorchBackend(detector_weights(slim), torch_device)
            self._tokenizer = make_tokenizer()
        else:
            folder = cached_folder(name, partial(_build, slim))
            self.backend = OnnxBackend(folder)
            self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.name = f"{name}-{self.backend.name}"
        self.any_object = self.embed("object")[1:]

    def detect(self, photograph: Image.Image) -> Detections:
        return self.detect_all([photograph])[0]

    def detect_all(self, photographs: Sequence[Image.Image]) -> list[Detections]:
        """Those of one grid go through the network together."""
        grids, found = [_grid_for(photograph) for photograph in photographs], {}
        for grid in set(grids):
            indices = [index for index, own in enumerate(grids) if own == grid]
            patches = np.stack([cut_into_patches(photographs[index], grid) for index in indices])
            for index, outputs in zip(indices, self.backend.see(patches), strict=True):
                boxes = 1 / (1 + np.exp(-(outputs.box_offsets + _box_prior(*grid)[outputs.places[:, 0]])))
                found[index] = Detections(boxes, _unit(outputs.embeddings), outputs.shift, outputs.scale)
        return [found[index] for index in range(len(grids))]

    def embed(self, phrase: str) -> Floats:
        """A unit query for each of `PROMPTS`, from a normalised phrase."""
        bare, *prompted = (self.tokenize(prompt.format(phrase)) for prompt in PROMPTS)
        if len(bare) > owlvit.MAX_TOKENS:
            raise too_long(phrase)
        rows = [bare, *(row if len(row) <= owlvit.MAX_TOKENS else bare for row in prompted)]
        # Attention is causal, so padding after the end token changes nothing.
        length = max(map(len, rows))
        embeddings = self.backend.read(np.array([row + [0] * (length - len(row)) for row in rows], np.int64))
        return _unit(np.stack([embeddings[index, len(row) - 1] for index, row in enumerate(rows)]))

    def tokenize(self, text: str) -> list[int]:
        return [owlvit.START_TOKEN, *self._tokenizer.encode(text).ids, owlvit.END_TOKEN]


class CachingDetector(Detector):
    """Keeps its detections on disk, for photographs that training will need again."""

    def detect_all(self, photographs: Sequence[Image.Image]) -> list[Detections]:
        from foveate.search.feature_cache import cached_features

        def detect(missing: Sequence[int]) -> list[dict[str, Floats]]:
            return list(map(vars, Detector.detect_all(self, [photographs[index] for index in missing])))

        digests = [xxhash.xxh3_128_hexdigest(each.tobytes(), each.width) for each in photographs]
        stored = cached_features(self.name, digests, detect)
        return [Detections(**arrays) for arrays in stored]


def cut_into_patches(photograph: Image.Image, grid: tuple[int, int]) -> NDArray[np.uint8]:
    """As (rows, columns, a patch's values)."""
    (columns, rows), side = grid, owlvit.PATCH
    resized = photograph.resize((columns * side, rows * side), Image.Resampling.BILINEAR, reducing_gap=1)
    return np.asarray(resized).reshape(rows, side, columns, -1).swapaxes(1, 2).reshape(rows, columns, -1)


def _grid_for(photograph: Image.Image) -> tuple[int, int]:
    aspect = photograph.width / photograph.height
    return min(GRIDS, key=lambda grid: abs(math.log(grid[0] / grid[1] / aspect)))


def _build(slim: bool, folder: Path) -> None:
    from foveate.search.grounded.network.export import export

    export(detector_weights(slim), folder)


def _unit(vectors: Floats) -> Floats:
    unit: Floats = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-6)
    return unit


@cache
def _box_prior(columns: int, rows: int) -> Floats:
    """OWL-ViT predicts each box as an offset, in logits, from its patch's far corner and size.

    It learnt that on the native grid. On another, the patch's own corner and size leave boxes shifted and
    stretched; half a native patch from its centre, and the geometric mean of both sizes, do not.
    """
    y, x = np.mgrid[:rows, :columns].reshape(2, -1)
    grid = np.array([columns, rows])
    corners = (np.stack([x, y], axis=1) + 0.5) / grid + 0.5 / owlvit.NATIVE_GRID
    sizes = np.broadcast_to(1 / np.sqrt(grid * owlvit.NATIVE_GRID), corners.shape)
    prior = np.concatenate([corners, sizes], axis=1).clip(max=1)
    logits: Floats = (np.log(prior + 1e-4) - np.log1p(1e-4 - prior)).astype(np.float32)
    return logits
