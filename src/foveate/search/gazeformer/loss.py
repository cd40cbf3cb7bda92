"""Equations 1 and 2 of the paper."""

import torch
from torch import Tensor
from torch.nn import functional

from foveate.search.gazeformer.design import COLUMNS, PATCH, PATCH_HEAD, TOKEN_HEAD, gaussian_heads


def scanpath_losses(outputs: dict[str, Tensor], fixations: Tensor, valid: Tensor, *, sample: bool) -> Tensor:
    """One loss per scanpath. Without `sample`, each Gaussian stands for its mean."""
    errors = torch.zeros_like(fixations[..., 0])
    for axis, truth in zip("xyt", fixations.unbind(2), strict=True):
        mean, log_variance = (outputs.get(name) for name in gaussian_heads(axis))
        if mean is not None and log_variance is not None:
            drawn = mean + torch.randn_like(mean) * (log_variance / 2).exp() if sample else mean
            errors = errors + (drawn[..., 0] - truth).abs()
    if PATCH_HEAD in outputs:
        column, row = (fixations[..., :2] // PATCH).long().unbind(2)
        errors = errors + functional.cross_entropy(
            outputs[PATCH_HEAD].mT, row * COLUMNS + column, reduction="none"
        )
    validity = functional.cross_entropy(outputs[TOKEN_HEAD].mT, (~valid).long(), reduction="none")
    return (errors * valid).sum(dim=1) / valid.sum(dim=1) + validity.mean(dim=1)
