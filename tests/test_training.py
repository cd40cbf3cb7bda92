import json
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from conftest import ASTRONAUT, OBJECTS, assert_refused, command, run

import foveate
from foveate.search.datasets import trials_with_images
from foveate.search.feature_cache import cached_features
from foveate.search.model_file import FILE_NAME
from foveate.search.options import TrainingOptions
from foveate.search.training import TrainingRun

torch = pytest.importorskip("torch")

from foveate.search.checkpoints import Checkpoint  # noqa: E402
from foveate.search.fitting import fit  # noqa: E402

SMALL = "gazeformer", "--width", 16, "--layers", 1

RECORD = {
    "name": "a.jpg",
    "task": "helmet",
    "condition": "present",
    "X": [256, 400],
    "Y": [256, 420],
    "T": [90, 700],
}


@pytest.fixture
def images(tmp_path):
    (tmp_path / "images/helmet").mkdir(parents=True)
    shutil.copy(ASTRONAUT, tmp_path / "images/helmet/a.jpg")
    return tmp_path / "images"


def write(path, records):
    path.write_text(json.dumps(records))
    return path


def test_a_trained_model_follows_its_own_people(images, tmp_path):
    """These people glance at the start and stare at the target, unlike the shipped model's."""
    files = [write(tmp_path / f"{part}.json", [RECORD] * 20) for part in "ab"]
    common = (
        "train",
        "--architecture",
        "grounded",
        "--human",
        *files,
        "--images",
        images,
        "--epochs",
        80,
        "--json",
    )
    for name in "model", "again":
        result = run(*common, "--out", tmp_path / name)
        assert json.loads(result.stdout)["scanpaths"] == 40
    assert (tmp_path / "model" / FILE_NAME).read_bytes() == (tmp_path / "again" / FILE_NAME).read_bytes()

    predictor = foveate.load_predictor(tmp_path / "model")
    prediction = predictor.predict(ASTRONAUT, "helmet")
    np.testing.assert_allclose(prediction.typical.durations_ms, [90, 700], rtol=0.25)
    assert prediction.typical.first_inside(OBJECTS["helmet"]) == 1
    assert prediction.p_present is None
    with pytest.raises(foveate.InputError, match="trained on 'present' alone"):
        predictor.predict(ASTRONAUT, "helmet", condition="absent")
    with pytest.raises(foveate.InputError, match="encoded by another model"):
        predictor.predict(foveate.load_predictor().encode(ASTRONAUT), "helmet")


def test_a_bad_file_leaves_no_model(images, tmp_path):
    human = write(tmp_path / "h.json", [RECORD | {"X": [78, 120], "Y": [78, 128]}])
    result = run("train", "--human", human, "--images", images, "--out", tmp_path / "model")
    assert_refused(result, "h.json", "its frame is not that")
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"architecture": "irl"}, "grounded or gazeformer"),
        ({"variants": ["no-duration"]}, "takes no variant"),
        ({"architecture": "gazeformer", "variants": ["big"]}, "random-targets"),
        ({"architecture": "gazeformer", "width": 20}, "multiple of 8"),
        ({"validation_share": 0.9}, "0 to 0.5"),
        ({"epochs": 0}, "1 to 10000"),
        ({"frame": "wide"}, "WxH"),
    ],
)
def test_bad_options_are_refused_before_any_file_is_read(tmp_path, options, words):
    with pytest.raises(foveate.InputError, match=words):
        foveate.train(["none.json"], tmp_path, tmp_path / "model", **options)


@pytest.mark.parametrize("architecture", [("grounded", "--epochs", 150), (*SMALL, "--epochs", 25)])
def test_a_killed_run_resumes_to_the_same_model(study, tmp_path, architecture):
    train = "train", "--human", study / "present.json", "--images", study / "images", "--architecture"
    train += *architecture, "--validation-share", 0.25, "--patience", 500, "--out"
    assert run(*train, tmp_path / "whole").returncode == 0
    with subprocess.Popen(command(*train, tmp_path / "killed"), stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("Epoch 3 of"))
        process.kill()
    assert not (tmp_path / "killed" / FILE_NAME).exists()
    assert "Resuming at" in run(*train, tmp_path / "killed").stderr
    assert (tmp_path / "killed" / FILE_NAME).read_bytes() == (tmp_path / "whole" / FILE_NAME).read_bytes()
    assert [path.name for path in (tmp_path / "killed").iterdir()] == [FILE_NAME]


class Parabola:
    """One weight, which noisy steps pull towards 10; validation is best at 1."""

    gradient_limit = None

    def __init__(self, stop_at=None):
        self.weights = {"w": torch.zeros(1, requires_grad=True)}
        self.optimiser = torch.optim.AdamW(self.weights.values(), 0.1)
        self.rng, self.steps, self.stop_at = np.random.default_rng(0), 0, stop_at

    def shuffled_batches(self):
        return self.rng.random(4).tolist()

    def backward(self, batch, portion):
        self.steps += 1
        if self.steps == self.stop_at:
            raise KeyboardInterrupt
        loss = (self.weights["w"] - 10 + batch + torch.rand(1)).square().sum()
        loss.backward()
        return loss.item()

    def validation_loss(self, portion):
        return abs(self.weights["w"].item() - 1)

    def rate_factor(self, step):
        return 1 / (1 + step / 100)


OPTIONS = TrainingOptions.checked(epochs=50, patience=2)


def test_training_stops_early_and_keeps_the_best_epoch():
    fitted = fit(Parabola(), OPTIONS)
    losses = fitted.record["validation_losses"]
    assert fitted.record["epochs"] == fitted.record["best_epoch"] + 2 < 10
    assert abs(fitted.weights["w"].item() - 1) == min(losses) < losses[-1]


@pytest.mark.parametrize("stop_at", [2, 5, 7, 14, 19])
def test_resuming_from_the_middle_of_any_epoch(tmp_path, monkeypatch, stop_at):
    monkeypatch.setattr("foveate.search.fitting.CHECKPOINT_SECONDS", -1)
    whole, resumed, checkpoint = Parabola(), Parabola(), Checkpoint(tmp_path, "run")
    with pytest.raises(KeyboardInterrupt):
        fit(Parabola(stop_at), OPTIONS, checkpoint)
    assert fit(resumed, OPTIONS, checkpoint) == fit(whole, OPTIONS)
    assert resumed.steps == whole.steps - stop_at + 1


def test_a_damaged_checkpoint_is_not_resumed(tmp_path, caplog):
    checkpoint = Checkpoint(tmp_path, "run")
    with pytest.raises(KeyboardInterrupt):
        fit(Parabola(10), OPTIONS, checkpoint)
    checkpoint.path.write_bytes(checkpoint.path.read_bytes()[:-2] + b"xx")
    assert fit(Parabola(), OPTIONS, checkpoint) == fit(Parabola(), OPTIONS)
    assert "damaged" in caplog.text


def test_other_data_or_options_are_another_run(study):
    trials = trials_with_images([study / "present.json"], study / "images")
    runs = [(trials, OPTIONS), (trials[1:], OPTIONS), (trials, replace(OPTIONS, seed=1)), (trials, OPTIONS)]
    assert len({TrainingRun.plan(part, [], options).identity for part, options in runs}) == 3


def test_validation_shares_no_image_with_training(study):
    trials = trials_with_images([study / "present.json"], study / "images")
    for validation in [], trials[3:]:
        plan = TrainingRun.plan(trials[:5], validation, replace(OPTIONS, validation_share=0.5))
        assert plan.validation
        assert not {each.path for each in plan.trials} & {each.path for each in plan.validation}
    with pytest.raises(foveate.InputError, match="also trained on"):
        TrainingRun.plan(trials, trials[:1], OPTIONS)


def test_features_are_computed_once_and_again_after_damage(tmp_path, monkeypatch):
    monkeypatch.setenv("FOVEATE_CACHE", str(tmp_path))
    calls = iter(range(5))

    def value():
        return cached_features("encoder", ["image"], lambda _: [{"f": np.full(9, next(calls))}])[0]["f"][0]

    assert (value(), value()) == (0, 0)
    entry = tmp_path / "features/encoder/image"
    entry.write_bytes(entry.read_bytes()[:-1] + b"x")
    assert value() == 1


def test_searches_without_an_image_teach_only_when_asked_for(study, tmp_path):
    records = json.loads((study / "present.json").read_text())
    slow = [
        each | {"name": f"missing-{n}.png", "T": [900] * len(each["T"])} for n, each in enumerate(records)
    ]
    (tmp_path / "all.json").write_text(json.dumps(records + slow))
    given = [tmp_path / "all.json"], study / "images"
    plain, taught = (
        foveate.train(*given, tmp_path / str(more), imageless=more, epochs=2) for more in (False, True)
    )
    assert ("imageless_scanpaths" in plain, taught["imageless_scanpaths"]) == (False, len(slow))
    fast, slower = (
        foveate.load_predictor(tmp_path / str(more))
        .predict(study / "images/0.png", "flag", samples=200)
        .samples
        for more in (False, True)
    )
    assert sum(path[0].duration_ms for path in slower) > 1.1 * sum(path[0].duration_ms for path in fast)
    with pytest.raises(foveate.InputError, match="grounded"):
        foveate.train(*given, tmp_path / "other", architecture="gazeformer", imageless=True)


def test_images_may_lie_in_several_folders_but_a_name_must_mean_one(study, tmp_path):
    shutil.copytree(study / "images", tmp_path / "a")
    (tmp_path / "b").mkdir()
    (tmp_path / "a/0.png").rename(tmp_path / "b/0.png")
    arguments = "train", "--human", study / "present.json", "--images", tmp_path / "a", tmp_path / "b"
    assert json.loads(run(*arguments, "--out", tmp_path / "m", "--epochs", 1, "--json").stdout)["images"] == 4
    shutil.copy(tmp_path / "a/1.png", tmp_path / "a/0.png")
    assert_refused(run(*arguments, "--out", tmp_path / "m"), "its own name")
