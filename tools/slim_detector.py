"""Slim OWL-ViT's image tower, and teach what is left to answer as the whole did. It needs no labels.

python tools/slim_detector.py OSIE/images      about twelve minutes on two cores with bfloat16

1. The published network answers for random crops of the photographs.
2. The heads and neurons to which those answers are least sensitive, for their cost, are removed.
3. Probes learn which patches will matter, as things or as context, and low-rank corrections make up the rest.
"""

import argparse
import math
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image, ImageOps
from safetensors.numpy import save_file
from torch.nn import functional

from foveate.cli.common import progress_bar
from foveate.search.grounded.detector import GRIDS, cut_into_patches
from foveate.search.grounded.network import owlvit
from foveate.search.grounded.network.export import make_tokenizer
from foveate.search.grounded.network.torch_towers import REDUCED, TorchTowers, by_head
from foveate.search.grounded.network.towers import PatchOutputs
from foveate.search.grounded.network.weights import SLIMMING, layer_names, published_weights, slimmed
from foveate.search.grounded.vocabulary import vocabulary

# How many patches go on after the attention of these layers.
PATCHES = {5: 210, 7: 140, 9: 110}
# The share of the work on those patches that heads and neurons may keep.
WIDTH = 0.87
VIEWS, SENSITIVITY_VIEWS, WORDS = 2000, 200, 1500
RANK, PROBE_STEPS, STEPS, BATCH, LEARNING_RATE = 8, 100, 1000, 2, 1.2e-4
# On ONNX Runtime a head costs as much as this many neurons. They go in blocks that fill its kernels.
HEAD_COST, BLOCK = 215, 64
# Scores this far below even odds still decide where a search goes.
LIFT = 3
LAYERS = layer_names("vision")


class View(NamedTuple):
    """`value` is each patch's share in the answers, and `context` in the attention of each layer."""

    patches: torch.Tensor
    answers: PatchOutputs
    value: torch.Tensor
    context: torch.Tensor


class Watched(TorchTowers):
    """Keeps the input of each linear map, and the projections for attention."""

    def __init__(self, weights):
        super().__init__(weights, "cpu", torch.bfloat16)
        self.inputs, self.outputs = {}, {}

    def _linear(self, x, name):
        self.inputs[name], self.outputs[name] = x, super()._linear(x, name)
        return self.outputs[name]


class Student(TorchTowers):
    def __init__(self, weights, learnt):
        super().__init__(weights, "cpu", torch.bfloat16)
        self.learnt, self.scores, self.orders = learnt, [], []

    def _linear(self, x, name):
        if name.endswith("probe"):
            self.scores.append(functional.linear(x.detach(), self.learnt[f"{name}.weight"]))
            return self.scores[-1]
        y = super()._linear(x, name)
        if f"{name}.up" not in self.learnt:
            return y
        up, down, shift = (self.learnt[f"{name}.{part}"].to(y.dtype) for part in ("up", "down", "shift"))
        return y + functional.linear(functional.linear(x.to(y.dtype), down), up, shift)

    def _best(self, scores, count):
        self.orders.append(super()._best(scores, count))
        return self.orders[-1]


def seeded(seed):
    torch.manual_seed(0)
    return np.random.default_rng(seed)


def make_queries(towers):
    """The vocabulary and the tokenizer's commonest words, so that no target is favoured."""
    tokenizer = make_tokenizer()
    tokens = sorted(tokenizer.get_vocab(), key=tokenizer.token_to_id)
    common = [token.removesuffix("</w>") for token in tokens if re.fullmatch("[a-z]{3,}</w>", token)]
    queries = []
    for word in ["object", *vocabulary(), *common[:WORDS]]:
        ids = [owlvit.START_TOKEN, *tokenizer.encode(f"a photo of a {word}").ids, owlvit.END_TOKEN]
        queries.append(towers.read(torch.tensor([ids]))[0, -1])
    return functional.normalize(torch.stack(queries))


def logits_of(answers, queries):
    cosines = functional.normalize(answers.embeddings, dim=2) @ queries.T
    return (cosines + answers.shift) * answers.scale


def random_crop(path, grid, rng):
    with Image.open(path) as image:
        size = np.array(image.size) * rng.uniform(0.55, 1.15, 2).clip(max=1)
        corner = rng.random(2) * (image.size - size)
        crop = image.convert("RGB").crop((*corner, *corner + size))
    return torch.tensor(cut_into_patches(ImageOps.mirror(crop) if rng.random() < 0.5 else crop, grid))


def watch(teacher, patches, queries):
    answers = teacher.see(patches)
    logits = logits_of(answers, queries)
    value = ((1.5 * logits).softmax(1) * logits.amax(1, keepdim=True).sigmoid()).sum(2)
    value = 0.8 * value / value.sum(1, keepdim=True) + 0.2 * logits[..., 0].softmax(1)
    askers = functional.pad(0.7 * value, (1, 0), value=0.3)[:, None]
    context = []
    for layer in LAYERS:
        asked, keys, _ = by_head(teacher.outputs[f"{layer}.qkv"])
        attention = (asked @ keys.mT / math.sqrt(owlvit.HEAD_WIDTH)).softmax(3).mean(1)
        context.append((askers @ attention.float())[:, 0, 1:])
    return View(patches, answers, value, torch.stack(context, dim=1))


def sensitivities(teacher, views, queries):
    """For each input of the maps that end a block: the best constant in its place, and the damage by that."""
    names, sums = [f"{layer}.{part}" for layer in LAYERS for part in ("mix", "narrow")], defaultdict(float)
    for view in progress_bar(views, "Measuring sensitivity"):
        answers = teacher.see(view.patches.float().requires_grad_())
        logits = logits_of(answers, queries)
        chance = (logits.detach() + LIFT).sigmoid()
        probe = (logits * torch.randn_like(logits) * (chance * (1 - chance)).sqrt()).sum()
        boxes = answers.box_offsets * torch.randn_like(answers.box_offsets) * view.value[..., None].sqrt()
        inputs = [teacher.inputs[name] for name in names]
        gradients = torch.autograd.grad(probe / (chance.sum() + 1).sqrt() + boxes.sum(), inputs)
        for name, x, gradient in zip(names, inputs, gradients, strict=True):
            x, weight = x.detach().float().flatten(0, 1), gradient.float().flatten(0, 1) ** 2
            sums[name] += torch.stack([weight.sum(0), (weight * x).sum(0), (weight * x * x).sum(0)])
    return {name: (first / total, second - first**2 / total) for name, (total, first, second) in sums.items()}


def choose_units(measured, published):
    """A slimming that only removes, with each removed input's constant moved into the bias."""
    units, patches = [], 280
    for index, layer in enumerate(LAYERS):
        heads = measured[f"{layer}.mix"][1].reshape(-1, owlvit.HEAD_WIDTH).sum(1)
        units += [(damage, HEAD_COST * patches, f"{layer}.heads", [n]) for n, damage in enumerate(heads)]
        patches, neurons = PATCHES.get(index, patches), measured[f"{layer}.narrow"][1]
        blocks = neurons.argsort().reshape(-1, BLOCK)
        units += [(neurons[block].sum(), BLOCK * patches, f"{layer}.neurons", block) for block in blocks]
    budget, kept = WIDTH * sum(unit[1] for unit in units), defaultdict(list)
    for _, cost, name, members in sorted(units, key=lambda unit: -unit[0] / unit[1]):
        if cost <= budget or name not in kept:
            budget -= cost
            kept[name] += map(int, members)
    slimming = {name: np.array(sorted(members), np.int16) for name, members in kept.items()}
    shifts = {}
    for layer in LAYERS:
        for kind, part, width in ("heads", "mix", owlvit.HEAD_WIDTH), ("neurons", "narrow", 1):
            constants = measured[f"{layer}.{part}"][0].numpy().reshape(-1, width).copy()
            constants[slimming[f"{layer}.{kind}"]] = 0
            shifts[f"{layer}.{part}.shift"] = published[f"{layer}.{part}.weight"] @ constants.ravel()
    return slimming, shifts


def untaught(weights, shifts):
    learnt = {f"{LAYERS[index]}.probe.weight": 1e-3 * torch.randn(1, 768) for index in PATCHES}
    corrected = [f"{layer}.{part}" for layer in LAYERS for part in REDUCED]
    for name in [*corrected, "head.embedding", "head.box0"]:
        outputs, inputs = weights[f"{name}.weight"].shape
        learnt[f"{name}.up"] = torch.zeros(outputs, RANK)
        learnt[f"{name}.down"] = torch.randn(RANK, inputs) / math.sqrt(inputs)
        learnt[f"{name}.shift"] = torch.tensor(shifts.get(f"{name}.shift", np.zeros(outputs, np.float32)))
    return {name: tensor.requires_grad_() for name, tensor in learnt.items()}


def probe_loss(student, view):
    loss, value, context = 0, view.value[..., None], view.context.mT
    for index, scores, order in zip(PATCHES, student.scores, student.orders, strict=True):
        later = context[..., index + 1 :].sum(2, keepdim=True)
        wanted = sum(part / part.sum(1, keepdim=True) for part in (value, later)) / 2
        loss += functional.cross_entropy(scores[..., 0], wanted[..., 0])
        value, context = (part.take_along_dim(order, dim=1) for part in (value, context))
    return loss


def answer_loss(answers, view, queries):
    whole, ours = logits_of(view.answers, queries), logits_of(answers, queries)
    theirs, value, embeddings, boxes = (
        part.take_along_dim(answers.places, dim=1)
        for part in (whole, view.value[..., None], view.answers.embeddings, view.answers.box_offsets)
    )
    weight = (torch.maximum(theirs, ours.detach()) + LIFT).sigmoid()
    scores = (weight * (ours - theirs) ** 2).sum() / weight.sum()
    # Whether a thing is there at all, also if its patch was dropped.
    anywhere, found = ((2 * logits).logsumexp(1) / 2 for logits in (whole, ours))
    weight = (torch.maximum(anywhere, found.detach()) + LIFT).sigmoid()
    presence = (weight * (found - anywhere) ** 2).sum() / weight.sum()
    value = (value + value.mean()) / (2 * value.sum())
    likeness = functional.cosine_similarity(answers.embeddings, embeddings, dim=2)[..., None]
    misplaced = functional.smooth_l1_loss(answers.box_offsets, boxes, reduction="none", beta=0.1)
    return scores + presence + (value * (5 * (1 - likeness) + misplaced.mean(2, keepdim=True))).sum()


def teach(student, views, queries, rng):
    optimiser = torch.optim.AdamW(student.learnt.values(), LEARNING_RATE, weight_decay=0, fused=True)
    losses = []
    for step in progress_bar(range(-PROBE_STEPS, STEPS), "Teaching"):
        # The probes learn alone at first, so that the corrections do not fit a random choice of patches.
        rate = 25 if step < 0 else min((step + 1) / 50, 1 - step / STEPS)
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * rate
        view, student.scores, student.orders = views[rng.integers(len(views))], [], []
        losses.append(answer_loss(student.see(view.patches), view, queries))
        optimiser.zero_grad()
        (probe_loss(student, view) + (0 if step < 0 else losses[-1])).backward()
        losses[-1] = losses[-1].item()
        corrections = [tensor for name, tensor in student.learnt.items() if ".probe." not in name]
        torch.nn.utils.clip_grad_norm_(corrections, 1)
        optimiser.step()
        if step % 200 == 0:
            print(f"step {step}: loss {np.mean(losses[-50:]):.3f}", flush=True)


def lessons(published, images):
    rng = seeded(0)
    teacher, views = Watched(published), []
    with torch.no_grad():
        queries = make_queries(teacher)
        for _ in progress_bar(range(VIEWS // BATCH), "Asking the published network"):
            grid = GRIDS[rng.choice(len(GRIDS), p=[0.05, 0.65, 0.1, 0.15, 0.05])]
            crops = [random_crop(images[index], grid, rng) for index in rng.integers(len(images), size=BATCH)]
            views.append(watch(teacher, torch.stack(crops), queries))
    return queries, views, sensitivities(teacher, views[: SENSITIVITY_VIEWS // BATCH], queries)


def slim(published, queries, views, measured):
    rng = seeded(1)
    slimming, shifts = choose_units(measured, published)
    for index, count in PATCHES.items():
        slimming[f"{LAYERS[index]}.probe.count"] = np.array([count], np.int16)
        slimming[f"{LAYERS[index]}.probe.bias"] = np.zeros(1, np.float32)
    weights = slimmed(published, slimming)
    student = Student(weights, untaught(weights, shifts))
    teach(student, views, queries, rng)
    return slimming | {
        name: tensor.detach().numpy().astype(np.float32 if ".probe." in name else np.float16)
        for name, tensor in student.learnt.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path)
    images = sorted(parser.parse_args().images.glob("*.jpg"))
    torch.set_flush_denormal(True)
    published = published_weights()
    save_file(slim(published, *lessons(published, images)), SLIMMING)


if __name__ == "__main__":
    main()
