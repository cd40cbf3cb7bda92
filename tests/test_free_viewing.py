import json

import numpy as np
import pytest
from conftest import ASTRONAUT, FACE, ROOT, assert_refused, run

import foveate
from foveate import InputError
from foveate.frames import Size
from foveate.search.datasets import trials_with_images


def test_with_no_target_people_look_at_the_face_first(predictor):
    record = json.loads(
        run("predict", ASTRONAUT, "--region", FACE, "--region", "0,380,130,130", "--json").stdout
    )
    assert (record["target"], record["p_present"]) == (None, None)
    assert record["typical"] == predictor.predict(ASTRONAUT).to_dict()["typical"]
    face, corner = (region["p_within"][1] for region in record["regions"])
    assert face > 0.5 > 0.1 > corner
    assert 8 < np.mean([len(sample) for sample in record["samples"]]) < 13


def test_a_table_must_name_free_viewing(predictor, tmp_path):
    table, out = tmp_path / "trials.csv", tmp_path / "out.jsonl"
    table.write_text(
        f"image,target,condition\n{ASTRONAUT},,Freeview\n{ASTRONAUT},,\n{ASTRONAUT},flag,freeview"
    )
    forgotten, both = foveate.predict_trials(table, out, predictor).errors
    assert ("condition freeview" in forgotten, "has none" in both) == (True, True)
    expected = predictor.predict(ASTRONAUT).to_dict()
    assert json.loads(out.read_text().splitlines()[0]) == expected
    table.write_text(f"image\n{ASTRONAUT}")
    foveate.predict_trials(table, out, predictor, condition="freeview")
    assert json.loads(out.read_text()) == expected


@pytest.mark.parametrize("model", ["grounded-v1", "gazeformer-v1"])
def test_a_model_that_never_learnt_it_says_so(model):
    folder = ROOT / "tests/stored" / model
    foveate.load_predictor(folder)  # a first run also reports on the cache
    assert_refused(run("predict", ASTRONAUT, "--model", folder), "no target given")


@pytest.fixture
def viewing(study, tmp_path):
    """Made-up people who look at the upper left, of whom the first has a start fixation."""
    rng, records = np.random.default_rng(0), []
    for number in range(32):
        route = [[320, 200, 200]] * (number == 0) + [[230, 100, 180], [150, 170, 240], [240, 60, 300]]
        x, y, durations = (route + rng.normal(0, 4, np.shape(route))).T.tolist()
        records.append(
            {"name": f"{number % 4}.png", "task": "", "condition": "freeview", "X": x, "Y": y, "T": durations}
        )
    (tmp_path / "freeview.json").write_text(json.dumps(records))
    return [tmp_path / "freeview.json"], study / "images"


def test_scanpaths_get_the_start_that_their_file_leaves_out(viewing):
    paths = [
        path for located in trials_with_images(*viewing, Size(640, 400)) for path in located.trial.scanpaths
    ]
    assert {len(path) for path in paths} == {4}
    np.testing.assert_allclose([path.points[0] for path in paths], [[320, 200]] * 32, atol=12)


def test_it_is_learnt_and_benchmarked_beside_people_and_the_centre_prior(viewing, tmp_path):
    options = {"folds": 2, "frame": "640x400", "training": {"epochs": 60}}
    [(name, result)] = foveate.benchmark(*viewing, tmp_path / "out", **options).items()
    assert (name, result["trials"]["kept"], "top-box/typical" in result.to_dict()) == ("freeview", 4, False)
    assert result["grounded/samples"]["fixations"] == pytest.approx(result["human"]["fixations"], abs=0.6)
    again = foveate.evaluate(tmp_path / "out/freeview/grounded.jsonl", human=viewing[0], frame="640x400")
    assert again["typical"]["ss"] == result["grounded/typical"]["ss"]
    with pytest.raises(InputError, match="give no target"):
        foveate.load_predictor(next((tmp_path / "out/models").iterdir())).predict(ASTRONAUT, "flag")
    with pytest.raises(InputError, match="needs a target"):
        foveate.train(*viewing, tmp_path / "model", architecture="gazeformer", frame="640x400")


def test_on_osie_it_is_far_ahead_of_the_centre_prior(shared, predictor, tmp_path):
    """A check of the wiring, not a figure: the shipped model has seen these pictures."""
    records = json.loads((shared / "data/osie/freeview.json").read_text())[:60]
    (tmp_path / "some.json").write_text(json.dumps(records))
    result = foveate.evaluate(
        human=tmp_path / "some.json", images=shared / "data/osie/images", model=predictor
    )
    assert result["samples"]["conditional_information_gain"] > 1
