import json
import shutil
import subprocess
import time
from dataclasses import replace

import pytest
from conftest import ASTRONAUT, COFFEE, command, run

import foveate
from foveate.search import batch_rows
from foveate.search.batch import Batch
from foveate.search.grounded.model import SHIPPED, GroundedModel
from foveate.search.journal import Journal, Record, TrialRow
from foveate.search.model_file import ModelFile
from foveate.search.pictures import load_picture
from foveate.search.request import Request

ROWS = ["a.jpg,flag,", "b.jpg,spoon,Present", "a.jpg,banana,absent", "b.jpg,cup,NA"]


@pytest.fixture
def table(tmp_path):
    shutil.copy(ASTRONAUT, tmp_path / "a.jpg")
    shutil.copy(COFFEE, tmp_path / "b.jpg")
    return write(tmp_path / "trials.csv", ROWS)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "results/out.jsonl"


def write(path, rows):
    path.write_text("\n".join(["image,target,condition", *rows]))
    return path


def records(out):
    return [json.loads(line) for line in out.read_text().splitlines()]


def interrupt(table, out, predictor, after=3):
    def track(items, _):
        yield from items[:after]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Batch(table, out, Request.checked()).run(predictor, track)


def test_each_row_is_the_single_prediction_in_order(predictor, table, out):
    foveate.predict_trials(table, out, predictor, seed=3)
    for row, record in zip(ROWS, records(out), strict=True):
        image, target, condition = row.split(",")
        single = predictor.predict(
            table.parent / image, target, seed=3, condition=condition.replace("NA", "") or "auto"
        )
        assert record == single.to_dict() | {"image": image}
    assert list(out.parent.iterdir()) == [out]


def test_each_image_is_read_once(predictor, table, out, monkeypatch):
    read = []
    monkeypatch.setattr(batch_rows, "load_picture", lambda path: read.append(path.name) or load_picture(path))
    foveate.predict_trials(table, out, predictor)
    assert sorted(read) == ["a.jpg", "b.jpg"]


def test_bad_rows_keep_their_place_and_fail_the_command(table, out):
    bad = ["gone.jpg,cup,", "a.jpg,,", ",cup,", "a.jpg,cup,maybe", "trials.csv,cup,", "a\0.jpg,cup,"]
    result = run("predict", "--trials", write(table, [ROWS[0], *bad, ROWS[1]]), "--out", out, "--json")
    first, *failed, last = records(out)
    assert (result.returncode, json.loads(result.stdout)["failed"]) == (2, 6)
    assert "line 3" in result.stderr.splitlines()[-1]
    assert (first["target"], last["target"], len(last["samples"])) == ("flag", "spoon", 10)
    causes = ["no such file", "is blank", "is blank", "maybe", "not an image", "no such file"]
    for line, (record, cause) in enumerate(zip(failed, causes, strict=True), start=3):
        assert record["line"] == line
        assert cause in record["error"]


def test_resumes_and_keeps_the_old_output_meanwhile(predictor, table, out):
    foveate.predict_trials(table, out, predictor)
    whole = out.read_bytes()
    interrupt(table, out, predictor)
    assert out.read_bytes() == whole
    assert foveate.predict_trials(table, out, predictor).resumed >= 2
    assert out.read_bytes() == whole


@pytest.mark.parametrize("change", ["seed", "samples", "table", "model"])
def test_never_resumes_with_another_run_s_rows(predictor, table, out, change):
    interrupt(table, out, predictor)
    options = {change: 5} if change in ("seed", "samples") else {}
    if change == "table":
        write(table, ROWS[::-1])
    if change == "model":
        model = GroundedModel.read(ModelFile.load(SHIPPED))
        replace(model, weights=model.weights | {"stop.bias": model.weights["stop.bias"] + 1}).save(
            table.parent
        )
        predictor = foveate.load_predictor(table.parent)
    assert foveate.predict_trials(table, out, predictor, **options).resumed == 0


def test_a_replaced_or_restored_image_is_predicted_again(predictor, table, out):
    (table.parent / "b.jpg").rename(table.parent / "aside.jpg")
    interrupt(table, out, predictor)
    shutil.copy(COFFEE, table.parent / "a.jpg")
    (table.parent / "aside.jpg").rename(table.parent / "b.jpg")
    assert foveate.predict_trials(table, out, predictor).errors == []
    assert [record["width"] for record in records(out)] == [600] * 4


def test_resumes_after_a_kill(predictor, table, out):
    write(table, [f"a.jpg,thing {number}," for number in range(200)])
    arguments = "predict", "--trials", table, "--out", out, "--json"
    with subprocess.Popen(command(*arguments), stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and sum(p.stat().st_size for p in out.parent.glob("*-wal")) < 100_000:
            time.sleep(0.01)
        process.kill()
    assert not out.exists()
    assert 0 < json.loads(run(*arguments).stdout)["resumed"] < 200
    foveate.predict_trials(table, table.with_name("straight.jsonl"), predictor)
    assert out.read_bytes() == table.with_name("straight.jsonl").read_bytes()


def test_a_damaged_journal_is_named(predictor, table, out):
    interrupt(table, out, predictor)
    [journal] = out.parent.glob("*.partial")
    journal.write_bytes(b"x" * 5000)
    with pytest.raises(foveate.InputError, match=r"partial: cannot be used.*delete"):
        foveate.predict_trials(table, out, predictor)


def test_the_journal_takes_little_more_disk_than_its_records(out):
    journal, seen = Journal(TrialRow(n, f"{n % 100}.jpg", "cup", "", None) for n in range(10_000)), []
    with journal.opened(out, "run"):
        for trial in journal.unfinished():
            journal.add([Record(trial.line, "", "x" * 200, None)])
            seen.append((trial.image, trial.line))
        assert sum(path.stat().st_size for path in out.parent.glob("*.partial*")) < 10_000_000
    assert seen == sorted((f"{n % 100}.jpg", n) for n in range(10_000))


def test_the_same_run_cannot_go_twice_at_once(out):
    with (
        Journal([]).opened(out, "run"),
        pytest.raises(foveate.InputError, match="another run"),
        Journal([]).opened(out, "run"),
    ):
        pass


@pytest.mark.parametrize("name", ["trials.txt", "scan"])
def test_never_overwrites_its_input(predictor, tmp_path, name):
    shutil.copy(COFFEE, tmp_path / "scan")
    table = write(tmp_path / "trials.txt", ["scan,cup,"])
    with pytest.raises(foveate.InputError, match="also an input"):
        foveate.predict_trials(table, table.with_name(name), predictor)
