import json

import pytest
from conftest import run

import foveate
from foveate.search.datasets import trials_with_images
from foveate.search.evaluation.settings import SETTINGS, Corpus

pytest.importorskip("torch")


@pytest.mark.parametrize("name", SETTINGS)
@pytest.mark.parametrize("test_files", [False, True])
def test_no_split_leaks_an_image_a_condition_or_an_unseen_target(shared, name, test_files):
    data, setting = shared / "data" / ("osie" if name == "freeview" else "coco-search18"), SETTINGS[name]
    files = ["freeview.json"] if name == "freeview" else ["present.json", "absent.json"]
    trials = trials_with_images([data / file for file in files], data / "images")
    parts = (trials[::3], trials[1::3], trials[2::3]) if test_files else (trials, [], [])
    corpus = Corpus(*parts, lambda trial: len(trial.scanpaths) > 1, folds=5, seed=0)
    splits = list(corpus.splits(setting, ()))
    scorable = [each.trial.key for each in corpus.tested(setting) if len(each.trial.scanpaths) > 1]
    assert sorted(each.trial.key for split in splits for each in split.test) == sorted(scorable) != []
    for split in splits:
        learnt, tested = (
            [each.trial for each in part] for part in (split.training + split.validation, split.test)
        )
        assert {trial.image for trial in learnt}.isdisjoint(trial.image for trial in tested)
        assert {trial.condition for trial in learnt} == {setting.trained_on}
        assert {trial.condition for trial in tested} == {setting.tested_on}
        if setting.unseen_target:
            assert {trial.target for trial in learnt}.isdisjoint(trial.target for trial in tested)


def test_both_architectures_and_the_baselines_in_one_table(study, tmp_path):
    options = (
        "--human",
        study / "present.json",
        study / "absent.json",
        "--images",
        study / "images",
        "--out",
        tmp_path,
    )
    options += (
        "--architecture",
        "grounded",
        "gazeformer",
        "--width",
        16,
        "--layers",
        1,
        "--epochs",
        2,
        "--folds",
        2,
    )
    first = run("benchmark", *options, "--json")
    results = json.loads(first.stdout)
    # Every image here has every target, so none is left to train on for ZeroGaze.
    assert list(results) == ["gazetrain", "absent-from-present", "absent"]
    assert first.stderr.count("training gazeformer") == 4
    models = {row.partition("/")[0] for row in results["gazetrain"]["counts"]}
    assert models == {"human", "grounded", "gazeformer", "top-box", "centre-prior"}
    rescored = foveate.evaluate(tmp_path / "gazetrain/gazeformer.jsonl", human=study / "present.json")
    assert rescored["typical"] == results["gazetrain"]["gazeformer/typical"]

    again = run("benchmark", *options)
    assert "training" not in again.stderr
    assert "centre-prior/samples" in again.stdout
    assert json.loads((tmp_path / "absent/scores.json").read_text()) == results["absent"]


def test_zerogaze_weights_targets_by_their_test_cases(study, tmp_path):
    records = json.loads((study / "present.json").read_text())
    (tmp_path / "h.json").write_text(
        json.dumps([r for r in records if (r["name"] == "0.png") == (r["task"] == "flag")])
    )
    common = [tmp_path / "h.json"], study / "images", tmp_path
    [result] = foveate.benchmark(*common, settings=["zerogaze"], training={"epochs": 1}).values()
    flag, helmet = (result["targets"][name]["grounded/samples"]["ss"] for name in ("flag", "helmet"))
    assert result["grounded/samples"]["ss"] == pytest.approx((flag + 3 * helmet) / 4, abs=1e-5)
    assert result["protocol"]["splits"]["without helmet"]["grounded"]["scanpaths"] == 4
    [result] = foveate.benchmark(*common, settings=["zerogaze"], targets=["Flag"], architectures=[]).values()
    assert result["trials"]["dropped"] == {"other_target": 3}
    for options, words in (
        ({"settings": ["absent"]}, "needs 'absent' trials"),
        ({"targets": ["mug"]}, "no trial"),
    ):
        with pytest.raises(foveate.InputError, match=words):
            foveate.benchmark(*common, **options)


def test_on_held_out_images_the_default_model_matches_people_and_beats_the_prior(shared, tmp_path):
    data = shared / "data/coco-search18"
    options = {"settings": ["gazetrain"], "folds": 3, "cut_at_target": True, "min_people": 1}
    [result] = foveate.benchmark([data / "present.json"], data / "images", tmp_path, **options).values()
    assert (result["trials"]["kept"], result["counts"]["human"]["ss"]) == (213, 44)
    assert result["grounded/typical"]["tfp_6"] >= 0.85
    assert result["minus_human"]["grounded/typical"]["ss"] >= 0
    gains = (
        result[f"{model}/samples"]["conditional_information_gain"] for model in ("grounded", "centre-prior")
    )
    assert next(gains) > 2 > 0.3 > abs(next(gains))
