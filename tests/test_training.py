import json
import shutil

import numpy as np
import pytest
from conftest import ASTRONAUT, OBJECTS, assert_refused, run

import foveate
from foveate.metrics import TrialScorer
from foveate.search.datasets import read_human_trials, trials_with_images
from foveate.search.grounded.detector import Detector
from foveate.search.grounded.examples import make_examples
from foveate.search.grounded.model import FILE_NAME
from foveate.search.grounded.predictor import GroundedPredictor

pytest.importorskip("torch")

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


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"X": [78, 120], "Y": [78, 128]}, "its frame is not theirs"),
        ({"X": [840, 1300], "Y": [525, 860]}, "its frame is not theirs"),
        ({"name": "other.jpg"}, "none of its images"),
        ({"T": [90]}, "scanpath 1: has 2 X, 2 Y and 1 T"),
        ({"T": [0.09, 0.7]}, "milliseconds"),
        ({"X": [256, None]}, "scanpath 1: 'X'"),
        ({"X": [1] * 501}, "at most 500"),
        ({"condition": "free"}, "'present' or 'absent'"),
        ({"task": ""}, "blank"),
    ],
)
def test_bad_files_are_refused(images, tmp_path, change, words):
    human = write(tmp_path / "h.json", [RECORD | change])
    assert_refused(
        run("train", "--human", human, "--images", images, "--out", tmp_path / "model"), "h.json", words
    )
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize("text", ["", "[]", "{}", "[" * 100_000, "[1]"])
def test_files_that_are_no_list_of_scanpaths(tmp_path, text):
    (tmp_path / "h.json").write_text(text)
    with pytest.raises(foveate.InputError, match="give a JSON list"):
        read_human_trials(tmp_path / "h.json")


def test_surplus_durations_are_dropped_from_the_end(tmp_path):
    [trial] = read_human_trials(write(tmp_path / "h.json", [RECORD | {"T": [90, 700, 5]}]))
    assert trial.scanpaths[0].durations_ms.tolist() == [90, 700]


def test_on_held_out_images_the_typical_path_matches_people_and_finds_the_target(shared):
    from foveate.search.grounded.training import fit

    data, detector = shared / "data/coco-search18", Detector()
    trials = trials_with_images([data / "present.json", data / "absent.json"], data / "images")
    examples = make_examples(trials, detector)
    names = sorted({trial.image for trial, _ in trials})
    margins, hits = [], []
    for held_out in (set(names[fold::4]) for fold in range(4)):
        predictor = GroundedPredictor(fit([e for e in examples if e.trial.image not in held_out]), detector)
        for trial, image in trials:
            if trial.present and trial.image in held_out:
                typical = predictor.predict(image, trial.target, samples=0).typical
                hits.append(typical.head(7).first_inside(trial.target_box) is not None)
                if len(trial.scanpaths) > 1:
                    scorer = TrialScorer(trial.scanpaths, trial.target_box)
                    margins.append(scorer.score([typical])["ss"] - scorer.score_people()["ss"])
    assert (len(hits), len(margins)) == (213, 44)
    assert np.mean(hits) >= 0.85
    assert np.mean(margins) >= 0
