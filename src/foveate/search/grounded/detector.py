"""Where things are in a photograph, and how well each matches a phrase."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xxhash
from PIL import Image
from tokenizers import Tokenizer

from foveate.scanpath import Floats
from foveate.search.cache import cached_folder
from foveate.search.grounded import owlvit
from foveate.search.grounded.backends import Backend, OnnxBackend, TorchBackend
from foveate.search.targets import too_long

# Raise it whenever `export` or `detect` gives something else; the old folder is then left unused.
EXPORT_VERSION = 1
CACHE_NAME = f"owlvit-{owlvit.RELEASE.revision[:8]}-v{EXPORT_VERSION}"
# Columns and rows of patches; a photograph takes the nearest in shape. On held-out images 20x14 predicts gaze
# as well as 24x15 in three quarters of the time, and 19x13 begins to miss targets.
GRIDS = ((30, 10), (20, 14), (17, 17), (14, 20), (10, 30))
PROMPTS = ("{}", "a photo of a {}")


@dataclass(frozen=True)
class Detections:
    """One box per patch: centre x, centre y, width and height, as fractions of the photograph."""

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
    def __init__(self, torch_device: str | None = None) -> None:
        """int8 on the CPU, or float32 on the PyTorch device named."""
        folder = cached_folder(CACHE_NAME, _build)
        self.backend: Backend = TorchBackend(torch_device) if torch_device else OnnxBackend(folder)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.any_object = self.embed("object")[1:]

    def detect(self, photograph: Image.Image) -> Detections:
        aspect = photograph.width / photograph.height
        columns, rows = min(GRIDS, key=lambda grid: abs(math.log(grid[0] / grid[1] / aspect)))
        size = columns * owlvit.PATCH, rows * owlvit.PATCH
        resized = photograph.resize(size, Image.Resampling.BILINEAR, reducing_gap=1)
        outputs = self.backend.see(np.asarray(resized))
        boxes = 1 / (1 + np.exp(-(outputs.box_offsets + _box_prior(columns, rows))))
        return Detections(boxes, _unit(outputs.embeddings), outputs.shift, outputs.scale)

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

    def detect(self, photograph: Image.Image) -> Detections:
        from foveate.search.feature_cache import cached_features

        digest, detect = xxhash.xxh3_128_hexdigest(photograph.tobytes(), photograph.width), super().detect
        encoder = f"{CACHE_NAME}-{self.backend.name}"
        return Detections(**cached_features(encoder, digest, lambda: vars(detect(photograph))))


def _build(folder: Path) -> None:
    from foveate.search.grounded.export import export

    export(owlvit.RELEASE.download(), folder)


def _unit(vectors: Floats) -> Floats:
    unit: Floats = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-6)
    return unit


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
