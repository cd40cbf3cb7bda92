"""The heads' outputs of one run of the network -> any number of scanpaths."""

from dataclasses import dataclass

import numpy as np

from foveate.frames import Mapping
from foveate.scanpath import Box, Floats
from foveate.search.gazeformer.design import (
    COLUMNS,
    FRAME,
    PATCH,
    PATCH_HEAD,
    ROWS,
    TOKEN_HEAD,
    gaussian_heads,
    patch_cells,
)
from foveate.search.gazeformer.network import ATTENTION
from foveate.search.prediction import Attention, Search

LARGEST = (FRAME.width - 2, FRAME.height - 2, np.inf)


@dataclass(frozen=True)
class GazeformerSearch(Search):
    """`mapping` leads from the picture to the network's frame."""

    outputs: dict[str, Floats]
    mapping: Mapping
    salt: int

    def typical(self) -> Floats:
        rows = self._gaussians()[0]
        if PATCH_HEAD in self.outputs:
            rows[:, :2] = (patch_cells()[self.outputs[PATCH_HEAD].argmax(axis=1)] + 0.5) * PATCH
        return self._finish(rows)

    def sample(self, count: int, seed: int) -> list[Floats]:
        rng = np.random.default_rng([seed, self.salt])
        means, deviations = self._gaussians()
        searches = means + deviations * rng.standard_normal((count, *means.shape))
        if PATCH_HEAD in self.outputs:
            for step, logits in enumerate(self.outputs[PATCH_HEAD].astype(float)):
                odds = np.exp(logits - logits.max())
                searches[:, step, :2] = (rng.choice(patch_cells(), count, p=odds / odds.sum()) + 0.5) * PATCH
        return list(map(self._finish, searches))

    def log_densities(self, chosen: Floats, places: Floats) -> Floats:
        """All steps are predicted at once, so none depends on the earlier fixations."""
        steps = np.arange(1, len(chosen) + 1).clip(max=len(self.outputs[TOKEN_HEAD]) - 1)
        places = self.mapping.points(places)
        if PATCH_HEAD in self.outputs:
            column, row = (places // PATCH).astype(int).clip(0, [COLUMNS - 1, ROWS - 1]).T
            logits: Floats = self.outputs[PATCH_HEAD][steps][:, row * COLUMNS + column]
            return logits
        means, deviations = (part[steps, None, :2] for part in self._gaussians())
        squares: Floats = (((places - means) / deviations.clip(min=1e-3)) ** 2).sum(axis=2)
        return -0.5 * squares

    def attention(self) -> Attention:
        maps = self.outputs[ATTENTION][: self._length()].reshape(-1, ROWS, COLUMNS)
        return Attention(maps, self.mapping.inverse().box(Box(0, 0, *FRAME)))

    def _gaussians(self) -> tuple[Floats, Floats]:
        """Means and deviations of x, y and duration; NaN where the variant has no such head."""
        missing = np.full_like(self.outputs[TOKEN_HEAD][:, :1], np.nan)
        means, log_variances = (
            np.hstack([self.outputs.get(name, missing) for name in names]).astype(float)
            for names in zip(*map(gaussian_heads, "xyt"), strict=True)
        )
        return means, np.exp(log_variances / 2)

    def _length(self) -> int:
        """Up to the first padding token. The start is always kept."""
        padding = self.outputs[TOKEN_HEAD][1:].argmax(axis=1)
        return 1 + int(np.append(padding, 1).argmax())

    def _finish(self, rows: Floats) -> Floats:
        return self.mapping.inverse().rows(rows[: self._length()].clip(0, LARGEST))
