"""OWL-ViT's published weights, rearranged for `towers.py`, and slimmed."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from foveate.search.grounded.network import owlvit

# Written by tools/slim_detector.py. Stored models were trained on it: a change needs a new format version.
SLIMMING = Path(__file__).with_name("slimming.safetensors")

Weights = dict[str, NDArray[Any]]


def layer_names(tower: str) -> list[str]:
    return [f"{tower}.{index}" for index in range(owlvit.LAYERS)]


def detector_weights(slim: bool) -> Weights:
    published = published_weights()
    return slimmed(published, load_file(SLIMMING)) if slim else published


def published_weights() -> Weights:
    """The same function as published."""
    stored, weights = load_file(owlvit.RELEASE.download() / "model.safetensors"), {}

    def pair(name: str) -> tuple[NDArray[Any], NDArray[Any]]:
        return stored[f"{name}.weight"], stored[f"{name}.bias"]

    def put(name: str, weight: NDArray[Any], bias: NDArray[Any]) -> None:
        weights.update({f"{name}.weight": weight, f"{name}.bias": bias})

    def put_normed(name: str, norm: str, *parts: str) -> None:
        """The norm's gain moves into the weights, which leaves evener activations to quantise."""
        gain, offset = pair(norm)
        weight, bias = map(np.concatenate, zip(*map(pair, parts), strict=True))
        put(name, weight * gain, bias + (weight * offset).sum(axis=1))

    for tower in "vision", "text":
        for index, name in enumerate(layer_names(tower)):
            layer = f"owlvit.{tower}_model.encoder.layers.{index}"
            put_normed(f"{name}.qkv", f"{layer}.layer_norm1", *(f"{layer}.self_attn.{p}_proj" for p in "qkv"))
            put(f"{name}.mix", *pair(f"{layer}.self_attn.out_proj"))
            put_normed(f"{name}.widen", f"{layer}.layer_norm2", f"{layer}.mlp.fc1")
            put(f"{name}.narrow", *pair(f"{layer}.mlp.fc2"))

    vision, text = "owlvit.vision_model", "owlvit.text_model"
    # With the colour normalisation folded into the weights, the pixels are exact as int8 input.
    kernel = stored[f"{vision}.embeddings.patch_embedding.weight"].transpose(0, 2, 3, 1)
    kernel = np.divide(kernel, owlvit.PIXEL_STD, dtype=np.float32)
    darkness = (kernel * np.array(owlvit.PIXEL_MEAN, np.float32)).sum(axis=(1, 2, 3))
    put("vision.patches", kernel.reshape(len(kernel), -1) / 255, -darkness)
    positions = stored[f"{vision}.embeddings.position_embedding.weight"]
    weights["vision.positions"] = positions[1:].reshape(owlvit.NATIVE_GRID, owlvit.NATIVE_GRID, -1)
    weights["vision.summary"] = (stored[f"{vision}.embeddings.class_embedding"] + positions[0])[None, None]
    weights["text.words"] = stored[f"{text}.embeddings.token_embedding.weight"]
    weights["text.positions"] = stored[f"{text}.embeddings.position_embedding.weight"]
    projection = stored["owlvit.text_projection.weight"]
    put("text.projection", projection, np.zeros(len(projection), np.float32))
    renamed = {
        "vision.first_norm": f"{vision}.pre_layernorm",
        "vision.last_norm": f"{vision}.post_layernorm",
        "text.last_norm": f"{text}.final_layer_norm",
        "head.norm": "layer_norm",
        "head.embedding": "class_head.dense0",
        "head.shift": "class_head.logit_shift",
        "head.scale": "class_head.logit_scale",
    } | {f"head.box{index}": f"box_head.dense{index}" for index in range(3)}
    for name, published in renamed.items():
        put(name, *pair(published))
    return weights


def slimmed(published: Weights, slimming: Weights) -> Weights:
    """Keeps the listed `heads` and `neurons` of each image layer, adds the corrections `up @ down` and
    `shift` to its linear maps, and takes over the probes that choose which patches go on.
    """
    weights = published | {name: value for name, value in slimming.items() if ".probe." in name}
    for layer in layer_names("vision"):
        width = len(published[f"{layer}.mix.bias"])
        channels = np.arange(width).reshape(-1, owlvit.HEAD_WIDTH)[slimming[f"{layer}.heads"]].ravel()
        qkv = np.concatenate([channels + part * width for part in range(3)])
        neurons = slimming[f"{layer}.neurons"]
        for first, rows, second, columns in (
            ("qkv", qkv, "mix", channels),
            ("widen", neurons, "narrow", neurons),
        ):
            for part in "weight", "bias":
                weights[f"{layer}.{first}.{part}"] = published[f"{layer}.{first}.{part}"][rows]
            weights[f"{layer}.{second}.weight"] = published[f"{layer}.{second}.weight"][:, columns]
    for name in (key.removesuffix(".up") for key in slimming if key.endswith(".up")):
        up, down, shift = (slimming[f"{name}.{part}"].astype(np.float32) for part in ("up", "down", "shift"))
        weights[f"{name}.weight"] = weights[f"{name}.weight"] + up @ down
        weights[f"{name}.bias"] = weights[f"{name}.bias"] + shift
    return weights
