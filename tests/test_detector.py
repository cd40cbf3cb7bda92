"""Our own ONNX graphs and tokenizer against the published implementation."""

import numpy as np
import pytest
from conftest import ASTRONAUT, COFFEE
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from foveate.search.grounded import owlvit
from foveate.search.grounded.backends import OnnxBackend
from foveate.search.grounded.detector import GRIDS, Detector
from foveate.search.grounded.export import export
from foveate.search.onnx_graph import Graph
from foveate.search.pictures import load_picture

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")


@pytest.fixture(scope="module")
def int8():
    return Detector()


@pytest.fixture(scope="module")
def float32():
    return Detector("cpu")


@pytest.fixture(scope="module")
def tokenizer():
    folder = owlvit.RELEASE.download()
    return transformers.CLIPTokenizer(str(folder / "vocab.json"), str(folder / "merges.txt"))


@given(st.text("abcdefghijklmnopqrstuvwxyz  éñø杯0123456789'-.,&", max_size=30))
def test_tokens_are_the_published_ones(int8, tokenizer, text):
    assert int8.tokenize(text) == tokenizer(text).input_ids


def test_a_target_cannot_spell_a_special_token(int8):
    assert owlvit.END_TOKEN not in int8.tokenize("cup <|endoftext|>")[:-1]


@pytest.mark.parametrize("phrase", ["mug", "red fire hydrant", "crème brûlée"])
def test_int8_text_is_close_to_float32(int8, float32, phrase):
    assert (int8.embed(phrase) * float32.embed(phrase)).sum(axis=1).min() > 0.99


def test_unquantised_the_graph_is_the_published_network_on_every_grid(float32, tmp_path, monkeypatch):
    monkeypatch.setattr(Graph, "int8_linear", Graph.linear)
    export(owlvit.RELEASE.download(), tmp_path)
    ours = OnnxBackend(tmp_path)
    with Image.open(ASTRONAUT) as image:
        for columns, rows in GRIDS:
            pixels = np.asarray(image.resize((columns * 32, rows * 32)))
            for got, expected in zip(ours.see(pixels), float32.backend.see(pixels), strict=True):
                np.testing.assert_allclose(got, expected, atol=2e-3)
    (tmp_path / "vision.weights").unlink()  # 350 MB, which pytest would keep


@pytest.mark.parametrize("example", [ASTRONAUT, COFFEE])
def test_int8_detections_are_close_to_float32(int8, float32, example):
    photograph = load_picture(example).pixels
    rough, exact = int8.detect(photograph), float32.detect(photograph)
    queries = np.concatenate([float32.embed(phrase) for phrase in ("helmet", "flag", "face", "cup", "spoon")])
    assert np.corrcoef(rough.logits(queries).ravel(), exact.logits(queries).ravel())[0, 1] > 0.95
    assert np.median(np.abs(rough.boxes - exact.boxes)) < 0.01


def test_on_the_native_grid_float32_is_the_published_detector(float32, tokenizer, monkeypatch):
    monkeypatch.setattr("foveate.search.grounded.detector.GRIDS", [(24, 24)])
    with Image.open(ASTRONAUT) as image:
        photograph = image.resize((768, 768))
    pixels = (np.asarray(photograph) / 255 - owlvit.PIXEL_MEAN) / owlvit.PIXEL_STD
    model = transformers.OwlViTForObjectDetection.from_pretrained(owlvit.RELEASE.download()).requires_grad_(
        False
    )
    published = model(
        pixel_values=torch.tensor(pixels).float().permute(2, 0, 1)[None],
        **tokenizer(["helmet"], return_tensors="pt"),
    )
    ours = float32.detect(photograph)
    np.testing.assert_allclose(ours.logits(float32.embed("helmet")[:1]), published.logits[0], atol=1e-3)
    np.testing.assert_allclose(ours.boxes, published.pred_boxes[0], atol=1e-3)
