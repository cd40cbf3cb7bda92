import argparse
import json
import os
import shutil

import numpy as np
import pytest
from conftest import ASTRONAUT, COFFEE, assert_refused, run

import foveate
from foveate.search.gazeformer.design import Design, start_codes
from foveate.search.gazeformer.onnx_operations import OnnxRunner

torch = pytest.importorskip("torch")

DESIGN = Design(16, 24, 2, 1, 2, image_features=6, target_features=5)
RNG = np.random.default_rng(0)
WEIGHTS = {name: RNG.normal(0, 0.3, shape).astype(np.float32) for name, shape in DESIGN.shapes().items()}
WEIGHTS["token_predictor.bias"][0] = 50
WEIGHTS["generator_t_mu.weight"] *= 100
WEIGHTS["generator_t_mu.bias"] += 300
FEATURES, SIGN = RNG.normal(size=(640, 6)).astype(np.float32), RNG.normal(size=5).astype(np.float32)


class Trap:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def save_checkpoint(folder, weights=WEIGHTS, **arguments):
    state = {f"module.{name}": torch.tensor(weight) for name, weight in weights.items()}
    torch.save({"epoch": 3, "model": state, "args": argparse.Namespace(**arguments)}, folder / "model.pkg")


@pytest.fixture
def download(tmp_path):
    save_checkpoint(tmp_path, nhead=2)
    (tmp_path / "features/stop_sign").mkdir(parents=True)
    torch.save(torch.tensor(FEATURES), tmp_path / "features/stop_sign/coffee.pth")
    np.save(tmp_path / "embeddings.npy", {"stop sign": SIGN})
    return tmp_path


def convert(folder, **options):
    inputs = {"features": folder / "features", "embeddings": folder / "embeddings.npy"}
    return foveate.import_gazeformer(folder / "model.pkg", folder / "out", **inputs | options)


def test_an_imported_model_predicts_from_the_authors_features(download):
    inputs = "--features", "features", "--embeddings", "embeddings.npy"
    record = json.loads(
        run("import-gazeformer", "model.pkg", *inputs, "--out", "out", "--json", cwd=download).stdout
    )
    assert (record["attention_heads"], record["decoder_layers"], record["targets"]) == (2, 2, ["stop sign"])
    typical = json.loads(run("predict", COFFEE, "Stop_sign", "--model", download / "out", "--json").stdout)[
        "typical"
    ]
    network = OnnxRunner(DESIGN, WEIGHTS)
    direct = network.decode(
        network.encode(FEATURES[None]), SIGN[None, None], start_codes(np.array([[256, 160]]), DESIGN)
    )
    assert [fixation["duration_ms"] for fixation in typical] == direct["generator_t_mu"][
        :, 0
    ].round().tolist()


def test_it_is_never_paired_with_other_encoders(download):
    convert(download)
    predictor = foveate.load_predictor(download / "out")
    predictor.predict(COFFEE, "stop sign")
    for image, target in (
        (ASTRONAUT, "stop sign"),
        (COFFEE, "mug"),
        (shutil.copy(COFFEE, download / "b.jpg"), "stop sign"),
    ):
        with pytest.raises(foveate.InputError, match="no other encoder"):
            predictor.predict(image, target)
    convert(download, features=None, embeddings=None)
    assert_refused(run("predict", COFFEE, "stop sign", "--model", download / "out"), "authors' encoders")


@pytest.mark.parametrize(
    ("spoil", "options", "words"),
    [
        (lambda f: None, {"embeddings": None}, "give both"),
        (lambda f: None, {"heads": 4}, "trained with 2 attention heads"),
        (save_checkpoint, {}, "--heads"),
        (save_checkpoint, {"heads": 3}, "cannot have 3"),
        (lambda f: save_checkpoint(f, nhead=2, im_h=10), {}, "im_h is 10"),
        (lambda f: save_checkpoint(f, dict(list(WEIGHTS.items())[:-1]), nhead=2), {}, "it lacks 'generator"),
        (lambda f: save_checkpoint(f, WEIGHTS | {"extra": SIGN}, nhead=2), {}, "extra"),
        (lambda f: (f / "model.pkg").write_text("hello"), {}, "no PyTorch file"),
        (lambda f: torch.save({"model": Trap(f / "ran")}, f / "model.pkg"), {}, "more than tensors"),
        (lambda f: np.save(f / "embeddings.npy", {"cup": Trap(f / "ran")}), {}, "more than a dict"),
        (lambda f: np.save(f / "embeddings.npy", {"cup": np.ones(768)}), {}, "not trained on it"),
        (
            lambda f: torch.save(torch.ones(640, 9), f / "features/stop_sign/coffee.pth"),
            {},
            "not trained on it",
        ),
        (lambda f: shutil.rmtree(f / "features"), {}, "holds no"),
    ],
)
def test_bad_input_is_refused_and_runs_no_code(download, spoil, options, words):
    spoil(download)
    with pytest.raises(foveate.InputError, match=words):
        convert(download, **options)
    assert not (download / "ran").exists()
    assert not (download / "out").exists()
