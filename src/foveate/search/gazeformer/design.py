"""The sizes of a Gazeformer, and the weights that follow from them. Weights keep the authors' names."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count

import numpy as np

from foveate.frames import Size
from foveate.scanpath import Floats

FRAME = Size(512, 320)
COLUMNS, ROWS = 32, 20
PATCHES = COLUMNS * ROWS
PATCH = FRAME.width // COLUMNS

ENCODER, DECODER = "transformer.encoder", "transformer.decoder"
QUERIES, START = "querypos_embed.weight", "firstfix_linear"
TOKEN_HEAD, PATCH_HEAD = "token_predictor", "patch_predictor"

Shape = tuple[int, ...]


def gaussian_heads(axis: str) -> tuple[str, str]:
    """The mean's and the log variance's, for the axis x, y or t."""
    return f"generator_{axis}_mu", f"generator_{axis}_logvar"


def encoder_layer(index: int) -> str:
    return f"{ENCODER}.encoder.layers.{index}"


def decoder_layer(index: int) -> str:
    return f"{DECODER}.decoder.layers.{index}"


@dataclass(frozen=True)
class Design:
    """The defaults are the paper's."""

    width: int = 512
    feed_forward: int = 512
    attention_heads: int = 8
    encoder_layers: int = 6
    decoder_layers: int = 6
    fixations: int = 7
    image_features: int = 2048
    target_features: int = 768
    durations: bool = True
    classify_patches: bool = False

    @classmethod
    def of(cls, weights: Mapping[str, Floats], attention_heads: int) -> "Design":
        """Raises KeyError or ValueError, with the cause, if the weights are not a Gazeformer's."""

        def shape(name: str) -> Shape:
            return weights[name].shape

        (fixations, width), (feed_forward, _) = shape(QUERIES), shape(f"{encoder_layer(0)}.linear1.weight")
        (_, image), (_, target) = (shape(f"{ENCODER}.{n}.weight") for n in ("input_proj", "text_transform"))
        encoders, decoders = (
            next(index for index in count() if f"{layer(index)}.linear1.weight" not in weights)
            for layer in (encoder_layer, decoder_layer)
        )
        heads = (f"{name}.weight" in weights for name in (gaussian_heads("t")[0], PATCH_HEAD))
        design = cls(
            width, feed_forward, attention_heads, encoders, decoders, fixations, image, target, *heads
        )
        if attention_heads < 1 or width % attention_heads or width % 4 or not decoders:
            raise ValueError(f"a width of {width} cannot have {attention_heads} attention heads")
        shapes = design.shapes()
        for name in sorted(shapes.keys() | weights.keys()):
            if name not in shapes or shape(name) != shapes[name]:
                raise ValueError(f"{name} has the shape {shape(name)}, where {shapes.get(name)} is expected")
        return design

    def heads(self) -> dict[str, int]:
        """The output layers, with their sizes."""
        axes = ("" if self.classify_patches else "xy") + ("t" if self.durations else "")
        patches = {PATCH_HEAD: PATCHES} if self.classify_patches else {}
        return {TOKEN_HEAD: 2} | patches | {name: 1 for axis in axes for name in gaussian_heads(axis)}

    def shapes(self) -> dict[str, Shape]:
        width = self.width
        # The shape of each layer's weight; its bias has the first of these sizes.
        layers: dict[str, Shape] = {
            f"{ENCODER}.input_proj.": (width, self.image_features),
            f"{ENCODER}.encoder.norm.": (width,),
            f"{ENCODER}.img_transform.": (width, width),
            f"{ENCODER}.text_transform.": (width, self.target_features),
            f"{DECODER}.linear.": (width, 2 * width),
            f"{DECODER}.decoder.norm.": (width,),
            f"{START}.": (width, width),
        }
        blocks = {encoder_layer(index): ["self_attn"] for index in range(self.encoder_layers)}
        blocks |= {decoder_layer(i): ["self_attn", "multihead_attn"] for i in range(self.decoder_layers)}
        for block, attentions in blocks.items():
            for attention in attentions:
                layers[f"{block}.{attention}.in_proj_"] = 3 * width, width
                layers[f"{block}.{attention}.out_proj."] = width, width
            layers[f"{block}.linear1."] = self.feed_forward, width
            layers[f"{block}.linear2."] = width, self.feed_forward
            layers |= {f"{block}.norm{number + 1}.": (width,) for number in range(len(attentions) + 1)}
        layers |= {f"{name}.": (outputs, width) for name, outputs in self.heads().items()}
        weights = {f"{name}weight": shape for name, shape in layers.items()}
        biases = {f"{name}bias": shape[:1] for name, shape in layers.items()}
        return {QUERIES: (self.fixations, width)} | weights | biases


def position_code(points: Floats, size: Size, width: int) -> Floats:
    """For rows of x, y on a grid of `size`: sines and cosines of y, then of x."""
    channels = np.arange(width // 2)
    frequencies = 10_000 ** (-2 * (channels // 2) / len(channels))
    angles = (points * 2 * np.pi / (np.array(size) - 1 + 1e-6))[:, ::-1, None] * frequencies
    code: Floats = np.where(channels % 2, np.cos(angles), np.sin(angles)).astype(np.float32)
    return code.reshape(len(points), width)


def patch_cells() -> Floats:
    """The column and row of each image token."""
    return np.indices((ROWS, COLUMNS), float).reshape(2, -1).T[:, ::-1]


def start_codes(starts: Floats, design: Design) -> Floats:
    """One row of one code for each of the rows of x, y in `FRAME`."""
    pixels = np.floor(starts).clip(0, np.array(FRAME) - 1)
    return position_code(pixels, FRAME, design.width)[:, None]
