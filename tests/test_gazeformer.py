import json
from dataclasses import replace

import numpy as np
import pytest
from conftest import ASTRONAUT, COFFEE, ROOT, ROUTES, assert_refused, run
from PIL import Image, ImageOps
from safetensors.numpy import load_file

import foveate
from foveate.frames import Mapping
from foveate.progress import untracked
from foveate.search.gazeformer import resnet, roberta
from foveate.search.gazeformer.design import Design, start_codes
from foveate.search.gazeformer.model import GazeformerModel
from foveate.search.gazeformer.onnx_operations import OnnxRunner
from foveate.search.gazeformer.predictor import GazeformerPredictor
from foveate.search.gazeformer.search import GazeformerSearch
from foveate.search.model_file import ModelFile
from foveate.search.team import ALONE

torch = pytest.importorskip("torch")

from foveate.search.datasets import trials_with_images  # noqa: E402
from foveate.search.gazeformer.learner import GazeformerLearner  # noqa: E402
from foveate.search.gazeformer.loss import scanpath_losses  # noqa: E402
from foveate.search.gazeformer.recipe import learning_rate  # noqa: E402
from foveate.search.gazeformer.torch_operations import TorchOperations, TorchRunner  # noqa: E402
from foveate.search.options import TrainingOptions  # noqa: E402

SMALL = {"architecture": "gazeformer", "width": 32, "layers": 1}


@pytest.fixture(scope="module")
def model(study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("gazeformer")
    foveate.train([study / "present.json"], study / "images", folder, epochs=30, batch_size=16, **SMALL)
    return folder


@pytest.mark.parametrize("runner", [OnnxRunner, lambda *model: TorchRunner(*model, "cpu")])
def test_the_authors_outputs_are_reproduced(shared, runner):
    weights, io = (
        load_file(shared / f"reference/gazeformer-tiny-{part}.safetensors") for part in ("weights", "io")
    )
    design = Design.of(weights, attention_heads=4)
    network = runner(design, weights)
    for case in range(2):
        image = network.encode(io["image_features"][[case]])
        start = start_codes(io["start_yx"][[case], ::-1], design)
        outputs = network.decode(image, io["target_embedding"][[case], None], start)
        for head in (f"{axis}_{part}" for axis in "xyt" for part in ("mu", "logvar")):
            np.testing.assert_allclose(outputs[f"generator_{head}"][:, 0], io[head][case], atol=1e-4, rtol=0)
        tokens = torch.tensor(outputs["token_predictor"]).log_softmax(1)
        np.testing.assert_allclose(tokens, io["token_log_probs"][case], atol=1e-4, rtol=0)


def test_the_encoders_are_the_published_ones():
    transformers = pytest.importorskip("transformers")
    with Image.open(COFFEE) as image:
        exported, published = (resnet.ResNet(device).features([image])[0] for device in (None, "cpu"))
    assert exported.shape == (640, 2048)
    np.testing.assert_allclose(exported, published, atol=2e-3)

    ids = torch.tensor([[0, 8287, 1203, 2]])  # "stop sign"
    text = transformers.RobertaModel.from_pretrained(roberta.RELEASE.download()).requires_grad_(False)
    np.testing.assert_allclose(roberta.Roberta().embed("stop sign"), text(ids)[0][0].mean(0), atol=1e-4)


def test_the_loss_is_equation_2():
    outputs = {
        f"generator_{axis}_{part}": torch.zeros(1, 3, 1) for axis in "xyt" for part in ("mu", "logvar")
    }
    outputs["token_predictor"] = torch.tensor([[[0.8, 0.2]] * 3]).log()
    fixations = torch.tensor([[[1.0, 2, 3], [4, 5, 6], [99, 99, 99]]])
    valid = torch.tensor([[True, True, False]])
    expected = 21 / 2 - np.log([0.8, 0.8, 0.2]).mean()
    assert scanpath_losses(outputs, fixations, valid, sample=False).item() == pytest.approx(expected)


def test_the_published_rates_hold_on_the_published_amount_of_data():
    names = [
        "transformer.encoder.text_transform",
        "token_predictor",
        "generator_t_mu",
        "generator_x_mu",
        "firstfix",
    ]
    assert [learning_rate(name, 21_000, 512) for name in names] == [1e-6, 1e-6, 2e-6, 1e-4, 1e-4]


def test_dropout_keeps_its_share_and_the_mean():
    operations = TorchOperations("cpu")
    operations.training = True
    torch.manual_seed(0)
    dropped = operations.dropout(torch.ones(301, 333), 0.4)
    assert ((dropped == 0).float().mean(), dropped.mean()) == pytest.approx((0.4, 1), abs=0.01)


def test_sharing_an_images_encoding_changes_no_loss(study, monkeypatch):
    monkeypatch.setattr("foveate.search.gazeformer.learner._has_bfloat16", lambda _: False)
    trials = trials_with_images([study / "present.json"], study / "images")
    learner = GazeformerLearner.prepare(trials, trials, TrainingOptions.checked(**SMALL), untracked, ALONE)
    with torch.no_grad():
        for weight in learner.weights.values():
            weight *= 3  # so that outputs depend strongly on image and target
        shared = learner.validation_loss()
        learner._validation = [
            replace(e, targets=[target], people=[1], fixations=e.fixations[[row]], valid=e.valid[[row]])
            for e in learner._validation
            for row, target in enumerate(np.repeat(e.targets, e.people))
        ]
        assert learner.validation_loss() == pytest.approx(shared, rel=1e-6)


def test_it_learns_a_path_for_each_target(study, tmp_path):
    # With less width or fewer steps, the outcome depends on the seed and the number of threads.
    options = SMALL | {"width": 128, "epochs": 200, "batch_size": 16}
    foveate.train([study / "present.json"], study / "images", tmp_path, **options)
    predictor = foveate.load_predictor(tmp_path)
    for target in "helmet", "flag":
        prediction = predictor.predict(study / "images/0.png", target)
        np.testing.assert_allclose(prediction.typical.points, np.array(ROUTES[target][0])[:, :2], atol=50)
        assert prediction.typical[-1].duration_ms > prediction.typical[0].duration_ms + 60
        assert prediction.p_present is None


def test_one_epoch_of_the_full_size_gives_plausible_scanpaths(study, tmp_path):
    foveate.train([study / "present.json"], study / "images", tmp_path, architecture="gazeformer", epochs=1)
    prediction = foveate.load_predictor(tmp_path).predict(ASTRONAUT, "a thing that it never saw")
    rows = np.vstack([path.to_array() for path in (prediction.typical, *prediction.samples)])
    assert len(prediction.typical) > 1
    assert ((rows > [100, 100, 150]) & (rows < [400, 400, 400])).all()


def test_the_network_runs_once_for_any_number_of_samples(model, monkeypatch):
    talkative = GazeformerModel.read(ModelFile.load(model))
    talkative.weights["token_predictor.bias"] = np.array([50, -50], np.float32)  # it never stops early
    predictor, calls, decode = GazeformerPredictor(talkative), [], OnnxRunner.decode
    monkeypatch.setattr(OnnxRunner, "decode", lambda *inputs: calls.append(1) or decode(*inputs))
    prediction = predictor.predict(COFFEE, "flag", samples=500, start=(30, 40), regions=[(0, 0, 99, 99)])
    assert (len(calls), len(prediction.samples)) == (1, 500)
    assert {path[0][:2] for path in prediction.samples} == {(30, 40)}
    assert len(set(prediction.samples)) > 400


def test_the_gpu_code_agrees_on_the_cpu(model):
    pytest.importorskip("transformers")
    stored = GazeformerModel.read(ModelFile.load(model))
    a, b = (GazeformerPredictor(stored, device).predict(COFFEE, "flag") for device in (None, "cpu"))
    np.testing.assert_allclose(a.typical.to_array(), b.typical.to_array(), atol=1)
    np.testing.assert_allclose(a._search.attention().maps, b._search.attention().maps, atol=1e-5)


def test_padding_a_picture_only_shifts_the_answer(model):
    predictor = foveate.load_predictor(model)
    with Image.open(ASTRONAUT) as image:
        square = image.resize((640, 640))
    plain, padded = (
        predictor.predict(x, "helmet").typical for x in (square, ImageOps.expand(square, (192, 0)))
    )
    np.testing.assert_allclose(plain.points + np.array([192, 0]), padded.points, atol=0.1)


def test_decoding_stops_at_the_first_padding_token_and_clamps():
    outputs = {f"generator_{axis}_logvar": np.full((4, 1), np.log(9)) for axis in "xyt"}
    means = np.array([[1, 1, 1], [900, -5, 200], [7, 7, 7], [8, 8, 8]]).T[..., None]
    outputs |= dict(zip((f"generator_{axis}_mu" for axis in "xyt"), means, strict=True))
    outputs["token_predictor"] = np.array([[0, 1], [1, 0], [0, 1], [1, 0.0]])
    search = GazeformerSearch(outputs, Mapping.fitting((512, 320), (512, 320)), 0)
    assert search.typical().tolist() == [[1, 1, 1], [510, 0, 200]]
    assert np.std([rows[1, 2] for rows in search.sample(2000, 0)]) == pytest.approx(3, rel=0.05)


def test_the_variants(study, tmp_path):
    options = (
        "--variant",
        "no-duration",
        "patch-classification",
        "random-targets",
        "--width",
        32,
        "--layers",
        1,
    )
    data = "--human", study / "present.json", "--images", study / "images"
    result = run("train", "--architecture", "gazeformer", *data, *options, "--epochs", 60, "--out", tmp_path)
    assert result.returncode == 0, result.stderr
    predict = "predict", study / "images/0.png", "helmet", "--model", tmp_path, "--region", "0,0,640,400"
    figures = "--plot", tmp_path / "p.png", "--attention", tmp_path / "a.png"
    record = json.loads(run(*predict, *figures, "--json").stdout, parse_constant=pytest.fail)
    last = record["typical"][-1]
    assert (last["x"], last["y"]) == pytest.approx((520, 300), abs=20)
    assert (last["x"] % 20, last["y"] % 20, last["duration_ms"]) == (10, 10, None)
    assert (tmp_path / "a.png").stat().st_size > 10_000
    assert "nan" not in run(*predict).stdout


def test_the_default_model_has_no_attention_to_plot(tmp_path):
    assert_refused(run("predict", COFFEE, "cup", "--attention", tmp_path / "a.png"), "use a Gazeformer")


def test_a_model_is_not_run_with_another_encoder(model, tmp_path):
    stored = vars(GazeformerModel.read(ModelFile.load(model)))
    GazeformerModel(**stored | {"image_encoder": "mask-rcnn"}).save(tmp_path)
    with pytest.raises(foveate.InputError, match="image_encoder is 'mask-rcnn'"):
        foveate.load_predictor(tmp_path)


def test_a_stored_model_of_format_1_still_predicts_the_same():
    expected = json.loads((ROOT / "tests/stored/gazeformer-v1/typical.json").read_text())
    typical = foveate.load_predictor(ROOT / "tests/stored/gazeformer-v1").predict(COFFEE, "helmet").typical
    np.testing.assert_allclose(typical.to_array(), expected, atol=1)
