import csv
import shutil
import signal
from collections import Counter
from contextlib import closing
from itertools import pairwise
from operator import itemgetter

import numpy as np
import pytest
from conftest import ROOT, assert_refused, run
from hypothesis import given
from hypothesis import strategies as st
from serving import Server, serving
from test_live import LAYOUT, TRIAL
from test_server import samples

import foveate
from foveate import InputError, Screen
from foveate.frames import Size
from foveate.reading.sessions import read_dataset
from foveate.reading.simulation import simulate_reading
from foveate.study.calibration import Dot, measure_offset
from foveate.study.design import Study, balanced_order
from foveate.study.results import Results

EXAMPLE, IDS = ROOT / "examples/study.toml", [paragraph.id for paragraph in LAYOUT.paragraphs]
RATINGS = {name: name == "lenses" for name in IDS}


def study_file(folder, *trials):
    folder.mkdir(exist_ok=True)
    listed = "".join(f'[[blocks.trials]]\nquestion = "=Why?"\n{trial}\n' for trial in trials)
    (folder / "study.toml").write_text(f'title = "T"\n[[blocks]]\nname = "../b"\n{listed}')
    return folder / "study.toml"


def rows_of(table):
    with table.open() as file:
        return list(csv.DictReader(file))


@given(st.integers(1, 9))
def test_each_block_comes_in_each_place_and_after_each_other_equally_often(count):
    orders = [balanced_order(count, number) for number in range(2 * count)]
    assert Counter(pair for order in orders for pair in enumerate(order)) == {
        (p, b): 2 for p in range(count) for b in range(count)
    }
    followers = Counter(pair for order in orders for pair in pairwise(order))
    assert list(followers.values()) == [2] * (count * (count - 1))


def test_practice_leads_its_block_and_the_rest_is_shuffled():
    runs = [Study(EXAMPLE).steps_for(number) for number in range(12)]
    assert [steps[0].block for steps in runs[:2]] == ["Articles", "Short notes"]
    orders = {tuple(step.topic[-1] for step in steps if step.block == "Articles") for steps in runs}
    assert orders == {("1", "2", "3"), ("1", "3", "2")}


@pytest.mark.parametrize(
    ("trial", "words"),
    [
        ('file = "../secret.txt"', "outside the study's folder"),
        ("file = '..\\secret.txt'", "outside the study's folder"),
        ('file = "link.txt"', "outside the study's folder"),
        ("file = '{folder}/secret.txt'", "outside the study's folder"),
        ('file = "missing.txt"', "no such file"),
        ('text = "texts/a.txt"', "file's name"),
        ("", "either text or file"),
        ('text = "Words."\npractise = true', "trials: 1: practise"),
        ("text = Words", "line 6"),
    ],
)
def test_a_bad_study_file_is_refused_with_its_cause(tmp_path, trial, words):
    path = study_file(tmp_path / "study", trial.format(folder=tmp_path))
    (tmp_path / "secret.txt").write_text("Secret.")
    (tmp_path / "study/link.txt").symlink_to(tmp_path / "secret.txt")
    with pytest.raises(InputError, match=words):
        Study(path)


def test_the_check_measures_an_offset_and_fails_on_a_large_one_or_no_gaze():
    def check(*offsets):
        noise = np.random.default_rng(0).normal(0, 8, (200, 2))
        gazes = [
            [(None, None), (0, 0), *(noise + offset + np.array([500, 300])).tolist()] if offset else []
            for offset in offsets
        ]
        return measure_offset(
            [Dot(x=500, y=300, gaze=gaze) for gaze in gazes], Screen(resolution=(40, 40)), 1.5
        )

    good = check((30, -40), (30, -40))
    assert (good["offset_x"], good["offset_y"], good["error_degrees"] * 40) == pytest.approx(
        (30, -40, 50), abs=2
    )
    assert [
        result["passed"] for result in (good, check((90, 0), (-90, 0)), check((1, 1), None), check(None))
    ] == [True, False, False, False]


def test_saved_trials_train_a_model_with_one_document_for_each_text(tmp_path):
    texts = [f'text = "Text {number % 3}."' for number in range(4)]
    path = study_file(tmp_path / "study", 'text = "Try."\npractice = true', *texts)
    with closing(Results(Study(path), tmp_path / "out")) as results:
        for seed, (reader, source) in enumerate([("m", "mouse"), *((f"P{n}", "tracker") for n in range(5))]):
            name, key = itemgetter("reader", "id")(results.enrol(reader, source))
            for number in range(1, 6):
                chosen = IDS[(seed + number) % 5]
                trial = simulate_reading(LAYOUT, Size(1280, 720), 10 * seed + number, [chosen])
                ratings = {n: n == chosen for n in IDS}
                assert results.save(name, key, number, LAYOUT, trial.part(), ratings, 1) is None
        assert results.enrol("p0", "tracker")["number"] == 0
    table = tmp_path / "out/trials.csv"
    sessions = read_dataset(table, {})
    assert (len(sessions), len({s.document for s in sessions}), len({s.topic for s in sessions})) == (
        20,
        3,
        4,
    )
    assert {row["reader"] for row in rows_of(tmp_path / "out/mouse-trials.csv")} == {"m"}
    assert {row["question"] for row in rows_of(table)} == {"'=Why?"}
    assert sorted(each.name for each in tmp_path.iterdir()) == ["out", "study"]
    foveate.train_relevance(table, tmp_path / "model.json")
    scored = foveate.score_relevance_trials(table, model=tmp_path / "model.json").trials
    assert [np.argmax([p.probability for p in t.paragraphs]) for t in scored] == [
        s.ratings.index(True) for s in sessions
    ]


def test_a_killed_server_keeps_its_trials_and_a_repeat_changes_none(tmp_path):
    arguments = "--study", study_file(tmp_path, 'text = "One."', 'text = "Two."')
    trial, enrolment = (
        {"layout": LAYOUT.to_dict(), "samples": samples(), "ratings": RATINGS},
        {"reader": "p1", "source": "tracker"},
    )
    first = Server(*arguments)
    steps, trial["reader_id"] = itemgetter("steps", "id")(
        first.http.post("/api/study/readers", json=enrolment).json()
    )
    assert first.http.put("/api/study/readers/p1/trials/1", json=trial).json() == {"problem": None}
    assert_refused(run("serve", "--port", 0, *arguments), "another server")
    first.stop(signal.SIGKILL)
    (tmp_path / "results/trials.csv").unlink()
    study_file(tmp_path, 'text = "Edited."')

    with serving(*arguments) as server:
        again = server.http.post("/api/study/readers", json=enrolment).json()
        assert (again["finished"], again["steps"]) == ([1], steps)
        empty = trial | {"samples": samples(slice(0))}
        assert server.http.put("/api/study/readers/p1/trials/1", json=trial).json() == {"problem": None}
        assert "kept apart" in server.http.put("/api/study/readers/p1/trials/1", json=empty).json()["problem"]
        assert len(list(tmp_path.glob("results/reader-p1/001/again-*/ratings.json"))) == 1
        assert "no gaze" in server.http.put("/api/study/readers/p1/trials/2", json=empty).json()["problem"]
        for path, body in (
            ("p1/trials/3", trial),
            ("p2/trials/1", trial),
            ("p1/trials/1", trial | {"ratings": {}}),
        ):
            assert server.http.put(f"/api/study/readers/{path}", json=body).status_code == 422
        for change in {"reader": "../p1"}, {"reader": ""}, {"source": "mouse"}:
            assert server.http.post("/api/study/readers", json=enrolment | change).status_code == 422
    [saved] = read_dataset(tmp_path / "results/trials.csv", {})[0].trials()
    np.testing.assert_array_equal([saved.x, saved.scroll_y], [TRIAL.x, TRIAL.scroll_y])


def test_a_moved_readers_trial_never_goes_to_the_next_with_that_code(tmp_path):
    with closing(Results(Study(EXAMPLE), tmp_path / "out")) as results:
        old = results.enrol("p1", "tracker")["id"]
        results.save("p1", old, 1, LAYOUT, TRIAL.part(), RATINGS, 1)
        (tmp_path / "out/reader-p1").rename(tmp_path / "dropped")
        with pytest.raises(InputError, match="moved"):
            results.enrol("p1", "tracker", old)
        assert itemgetter("known", "finished", "number")(results.enrol("p1", "tracker")) == (False, [], 0)
        with pytest.raises(InputError, match="moved"):
            results.save("p1", old, 2, LAYOUT, TRIAL.part(), RATINGS, 1)


def test_a_folder_with_other_files_is_not_written_to(tmp_path):
    (tmp_path / "trials.csv").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        Results(Study(EXAMPLE), tmp_path)


def test_results_of_format_1_open_whole(tmp_path):
    stored = ROOT / "tests/stored/study-v1"
    shutil.copytree(stored, tmp_path / "out")
    with closing(Results(Study(stored.parent / "study-v1.toml"), tmp_path / "out")) as results:
        assert results.enrol("simulated", "tracker")["finished"] == [1]
    assert rows_of(tmp_path / "out/trials.csv") == rows_of(stored / "trials.csv")
    [session] = read_dataset(tmp_path / "out/trials.csv", {})
    assert (session.ratings, session.trials()[0].samples) == ((True, False), 240)
