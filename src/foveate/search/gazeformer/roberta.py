"""The frozen target encoders: RoBERTa-base, and the paper's control of fixed random vectors."""

import hashlib
import shutil
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from foveate.scanpath import Floats
from foveate.search.cache import cached_folder
from foveate.search.hub import Release
from foveate.search.runtimes import OnnxSession
from foveate.search.targets import too_long

RELEASE = Release(
    "FacebookAI/roberta-base",
    "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    499,
    {
        "config.json": "ef0185e2aae6e06c5f105a285006952c340e20c7dbf43c86ec82601b13fc45e9",
        "tokenizer.json": "847bbeab6174d66a88898f729d52fa8d355fafe1bea101cf960dd404581df70e",
        "model.safetensors": "5bde1d28afb363d0103324efeb5afc8b2b397fe5e04beabb9b1ef355255ade81",
    },
)
WIDTH, LAYERS, HEADS = 768, 12, 12
MAX_TOKENS, FIRST_POSITION = 512, 2


class Roberta:
    def __init__(self) -> None:
        folder = cached_folder(f"roberta-{RELEASE.revision[:8]}-v1", _export)
        self._session = OnnxSession(folder / "roberta.onnx")
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.encode_special_tokens = True  # a target that spells one stays text

    def embed(self, phrase: str) -> Floats:
        """The mean over the phrase's tokens, its start and end among them."""
        ids = self._tokenizer.encode(phrase).ids
        if len(ids) > MAX_TOKENS:
            raise too_long(phrase)
        embedding: Floats = self._session.run(ids=np.array([ids], np.int64))[0][0].mean(axis=0)
        return embedding


def random_embedding(phrase: str) -> Floats:
    """From a hash, which unlike a library's generator will give the same vector in every release."""
    noise = np.frombuffer(hashlib.shake_256(phrase.encode()).digest(WIDTH), np.uint8)
    return (noise / 127.5 - 1).astype(np.float32)


def _export(folder: Path) -> None:
    """In float32: int8 moves a vector by a fifth of what tells one word from the others."""
    from safetensors.numpy import load_file

    from foveate.search.onnx_graph import Graph

    release = RELEASE.download()
    weights, graph = load_file(release / "model.safetensors"), Graph()

    def pair(name: str) -> tuple[Floats, Floats]:
        return weights[f"roberta.{name}.weight"], weights[f"roberta.{name}.bias"]

    def linear(x: str, name: str) -> str:
        return graph.linear(x, *pair(name))

    def add_and_norm(x: str, change: str, name: str) -> str:
        return graph.op("LayerNormalization", graph.op("Add", x, change), *pair(f"{name}.LayerNorm"))

    words, positions, kinds = (
        weights[f"roberta.embeddings.{part}_embeddings.weight"] for part in ("word", "position", "token_type")
    )
    ids = graph.input("ids", np.int64, [1, "tokens"])
    places = graph.op("Slice", positions[FIRST_POSITION:] + kinds, [0], graph.op("Shape", ids, start=1), [0])
    x = add_and_norm(graph.op("Gather", words, ids), places, "embeddings")
    for layer in (f"encoder.layer.{index}" for index in range(LAYERS)):
        projected = (linear(x, f"{layer}.attention.self.{part}") for part in ("query", "key", "value"))
        y = graph.op("Attention", *projected, q_num_heads=HEADS, kv_num_heads=HEADS)
        x = add_and_norm(x, linear(y, f"{layer}.attention.output.dense"), f"{layer}.attention.output")
        y = graph.op("Gelu", linear(x, f"{layer}.intermediate.dense"))
        x = add_and_norm(x, linear(y, f"{layer}.output.dense"), f"{layer}.output")
    graph.save(folder / "roberta.onnx", x)
    shutil.copyfile(release / "tokenizer.json", folder / "tokenizer.json")
