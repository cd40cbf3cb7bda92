"""Our own ONNX graphs and tokenizer against the published implementation."""

import numpy as np
import pytest
from conftest import ASTRONAUT, COFFEE
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import foveate
from foveate.search.grounded.detector import GRIDS, Detector, cut_into_patches
from foveate.search.grounded.model import SHIPPED, GroundedModel
from foveate.search.grounded.network import owlvit
from foveate.search.grounded.network.backends import OnnxBackend
from foveate.search.grounded.network.export import export
from foveate.search.grounded.network.weights import detector_weights
from foveate.search.model_file import ModelFile
from foveate.search.onnx_graph import Graph
from foveate.search.pictures import load_picture

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from foveate.search.grounded.network.torch_towers import TorchTowers  # noqa: E402


@pytest.fixture(scope="module")
def int8():
    return Detector()


@pytest.fixture(scope="module")
def float32():
    return Detector("cpu")


@pytest.fixture(scope="module")
def whole():
    return Detector("cpu", slim=False)


@pytest.fixture(scope="module")
def queries():
    return GroundedModel.read(ModelFile.load(SHIPPED)).knowledge.vocabulary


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


def test_unquantised_the_graph_is_the_pytorch_network_on_every_grid(float32, tmp_path, monkeypatch):
    monkeypatch.setattr(Graph, "int8_linear", Graph.linear)
    export(detector_weights(slim=True), tmp_path)
    ours = OnnxBackend(tmp_path)
    for grid in GRIDS:
        patches = cut_into_patches(load_picture(ASTRONAUT).pixels, grid)[None]
        [got], [expected] = ours.see(patches), float32.backend.see(patches)
        for own, theirs in zip(got, expected, strict=True):
            np.testing.assert_allclose(
                own[got.places[:, 0].argsort()], theirs[expected.places[:, 0].argsort()], atol=2e-3
            )
    (tmp_path / "vision.weights").unlink()  # 300 MB, which pytest would keep


def assert_close(rough, exact, queries, likeness):
    """By each query's best box, since the two may keep different patches."""
    ours, theirs = (found.logits(queries) for found in (rough, exact))
    assert np.corrcoef(ours.max(axis=0), theirs.max(axis=0))[0, 1] > likeness
    sure = theirs.max(axis=0).argsort()[-5:]
    assert (
        np.median(np.abs(rough.boxes[ours.argmax(axis=0)] - exact.boxes[theirs.argmax(axis=0)])[sure]) < 0.02
    )


@pytest.mark.parametrize("example", [ASTRONAUT, COFFEE])
def test_slim_int8_detections_are_close_to_those_of_the_whole_network(int8, whole, queries, example):
    photograph = load_picture(example).pixels
    assert_close(int8.detect(photograph), whole.detect(photograph), queries, 0.9)


def test_the_number_of_threads_changes_no_answer(predictor, monkeypatch):
    one = predictor.predict(COFFEE, "spoon").to_dict()
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert foveate.load_predictor().predict(COFFEE, "spoon").to_dict() == one


def test_a_batch_of_several_shapes_is_its_pictures_one_by_one(float32):
    wide, square = (load_picture(example).pixels for example in (COFFEE, ASTRONAUT))
    photographs = [wide, square, wide.rotate(180)]
    for together, photograph in zip(float32.detect_all(photographs), photographs, strict=True):
        np.testing.assert_allclose(together.boxes, float32.detect(photograph).boxes, atol=1e-3)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_float16_is_close_to_float32(float32, queries, device, monkeypatch):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    monkeypatch.setattr("foveate.search.grounded.network.backends.HALF_PRECISION", {device})
    half, photograph = Detector(device), load_picture(COFFEE).pixels
    assert_close(half.detect(photograph), float32.detect(photograph), queries, 0.995)
    np.testing.assert_allclose(half.embed("mug"), float32.embed("mug"), atol=2e-3)


def test_every_tensor_is_on_the_device():
    """The meta device refuses CPU tensors as a GPU does."""
    towers = TorchTowers(detector_weights(slim=True), "meta", torch.float16)
    assert towers.see(torch.empty((2, 14, 20, 3072), dtype=torch.uint8, device="meta")).shift.shape == (
        2,
        110,
        1,
    )
    assert towers.read(torch.empty((2, 5), dtype=torch.int64, device="meta")).shape == (2, 5, 512)


def test_on_the_native_grid_the_whole_network_is_the_published_detector(whole, tokenizer, monkeypatch):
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
    ours = whole.detect(photograph)
    np.testing.assert_allclose(ours.logits(whole.embed("helmet")[:1]), published.logits[0], atol=1e-3)
    np.testing.assert_allclose(ours.boxes, published.pred_boxes[0], atol=1e-3)
