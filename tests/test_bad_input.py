"""Damaged files, and every stated limit that no other test reaches."""

import gzip
import json
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from conftest import ROOT
from inputs import FILES, PEOPLE, READERS, write_files
from starlette.testclient import TestClient
from test_server import START, chunk

import foveate
from foveate import InputError
from foveate.frames import Size
from foveate.reading.model import RelevanceModel
from foveate.search.pictures import Upload
from foveate.server import guard, jobs, limits
from foveate.server.access import Access
from foveate.server.app import make_app
from foveate.server.reading_routes import reading_routes
from foveate.server.relay import Relay, relay_routes
from foveate.study.design import Study
from foveate.study.results import Results

pytest.importorskip("pypdfium2")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    write_files(tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_damaged_files_give_a_result_or_a_clear_error():
    result = subprocess.run([sys.executable, ROOT / "tests/fuzz.py", "20"], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, ""), result.stderr[-2000:]


@pytest.mark.parametrize(
    ("name", "old", "new", "refusal"),
    [
        ("asc.txt", "1010\t", "1e999\t", "line 10: its time is out of range"),
        ("asc.txt", "999.00", "9" * 400, None),
        ("asc.txt", "500 250", "9" * 400 + " 250", None),
        ("asc.txt", "CENTER ", "CENTER" + " " * 200_000, None),
        ("gazepoint.txt", "0.2,0.3", "1e308,1e308", None),
        ("sub-01_task-a_physio.json", "100", "9" * 400, "SamplingFrequency"),
        ("instances.json", "T3X6", r"\ud800", "instances.json"),
        ("page.pdf", "[0 0 612", "[1" + "0" * 400 + " 0 612", "impossible size"),
        ("sessions.csv", "page.json", "[" * 5000, r"2: \[{500}: cannot be read"),
        ("messages.json", '"scroll_y": [0', '"scroll_y": [1' + "0" * 308, "scroll is out of range"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_fuzzing_has_found(name, old, new, refusal):
    assert old.encode() in FILES[name]
    Path(name).write_bytes(FILES[name].replace(old.encode(), new.encode()))
    if refusal:
        with pytest.raises(InputError, match=refusal):
            READERS[name]()
    else:
        assert "Infinity" not in json.dumps(READERS[name]())


@pytest.mark.parametrize(
    ("name", "megabytes"),
    {
        "a.png": 1000,
        "trials.csv": 100,
        "people.json": 500,
        "people.csv": 100,
        "people.parquet": 100,
        "predictions.jsonl": 1000,
        "clusters.json": 200,
        "labels/a.npy": 1000,
        "instances.json": 3000,
        "asc.txt": 20_000,
        "jspsych.txt": 500,
        "sub-01_task-a_physio.json": 10,
        "page.json": 20,
        "ratings.json": 5,
        "relevance.json": 1,
        "study.toml": 5,
        "texts/bread.txt": 1,
        "page.pdf": 200,
    }.items(),
)
def test_a_file_over_its_size_is_refused_unread(name, megabytes):
    Path(name).write_bytes(FILES[name] + b"\n" * 2_000_000 * (name == "jspsych.txt"))
    os.truncate(name, megabytes * 10**6 + 1)  # sparse, so it takes no disk
    with pytest.raises(InputError, match=f"over the limit of {megabytes} MB"):
        READERS[name]()


@pytest.mark.parametrize(
    ("name", "limit", "value", "words"),
    [
        ("reading.tsv", "reading.placing.MAX_FIXATIONS", 9, "over 9 fixations"),
        ("people.csv", "search.datasets.fixation_table.MAX_FIXATIONS", 2, "over 2 fixations"),
        ("people.json", "search.evaluation.evaluator.MAX_PEOPLE", 5, "limit of 5 people"),
        ("people.json", "search.evaluation.evaluator.MAX_TRIAL_FIXATIONS", 17, "or 17 fixations"),
        ("labels/a.npy", "search.evaluation.label_maps.MAX_PIXELS", 1199, "a.npy"),
        ("page.pdf", "documents.pdf.MAX_PAGES", 0, "over 0 pages"),
        ("page.pdf", "documents.pdf.MAX_LINES", 2, "over 2 lines"),
        ("page.pdf", "documents.pdf.MAX_PARAGRAPHS", 1, "over 1 paragraphs"),
        ("page.pdf", "documents.pdf.MAX_COORDINATE", 100, "over 100 pixels tall"),
        ("study.toml", "study.design.MAX_TRIALS", 3, "over 3 trials"),
    ],
)
def test_a_lowered_limit_refuses_a_good_file(monkeypatch, name, limit, value, words):
    monkeypatch.setattr(f"foveate.{limit}", value)
    with pytest.raises(InputError, match=words):
        READERS[name]()


BOXES = [{"id": n, "x": 0, "y": 10 * n, "width": 99, "height": 9} for n in range(2001)]
LONG = {"X": [840] * 501, "Y": [525] * 501, "T": [90] * 501}
BLOCK = '[[blocks]]\nname = "{}"\n[[blocks.trials]]\nquestion = "Why?"\ntext = "So."\n'


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("page.json", json.dumps({"width": 99, "height": 30_000, "paragraphs": BOXES}), "2000"),
        ("page.json", json.dumps({"width": 99, "height": 10**6 + 1, "paragraphs": BOXES[:1]}), "1000000"),
        ("people.json", json.dumps([PEOPLE[0] | LONG]), "500"),
        ("people.json", json.dumps([PEOPLE[0] | {"T": [90, 90, 60_001]}]), "60000"),
        ("study.toml", 'title = "T"\n' + "".join(map(BLOCK.format, range(51))), "50"),
        ("plain.txt", "time_ms,x,y\n" + "".join(f"{n},5,5\n" for n in (0, 10, 20, 4e10)), "over a year"),
        (
            "instances.json",
            FILES["instances.json"].decode().replace('"width": 40', '"width": 10001'),
            "width",
        ),
    ],
    ids=lambda value: value[:12],
)
def test_a_file_just_over_a_limit_is_refused(name, content, words):
    Path(name).write_text(content)
    with pytest.raises(InputError, match=words):
        READERS[name]()


def test_a_compressed_recording_is_limited_by_its_unpacked_size(monkeypatch):
    monkeypatch.setattr("foveate.gaze.text_files.MAX_MEGABYTES", 1)
    Path("plain.txt").write_bytes(gzip.compress(FILES["plain.txt"] + b"1030,5,5\n" * 200_000))
    with pytest.raises(InputError, match="unpacks to over 1 MB"):
        READERS["plain.txt"]()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: foveate.evaluate(human="people.json", max_fixations=101), "to 100"),
        (lambda: foveate.evaluate(human="people.json", frame="100001x10"), "frame"),
        (lambda: foveate.benchmark("people.json", ".", "out", folds=101), "2 to 100"),
        (lambda: foveate.train("people.json", ".", "out", batch_size=4097), "to 4096"),
        (lambda: foveate.train("people.json", ".", "out", architecture="gazeformer", layers=25), "to 24"),
        (lambda: foveate.train("people.json", ".", "out", architecture="gazeformer", width=1032), "to 1024"),
    ],
)
def test_an_option_over_its_limit_is_refused(call, words):
    with pytest.raises(InputError, match=words):
        call()


def test_a_study_has_only_so_many_readers_and_checks(monkeypatch):
    monkeypatch.setattr("foveate.study.results.MAX_READERS", 1)
    monkeypatch.setattr("foveate.study.results.MAX_CHECKS", 0)
    with closing(Results(Study(Path("study.toml")), Path("results"))) as results:
        results.enrol("one", "mouse")
        with pytest.raises(InputError, match="limit of 1 readers"):
            results.enrol("two", "mouse")
        with pytest.raises(InputError, match="limit of 0 checks"):
            results.check("one", [], Size(800, 600))


def test_a_replay_has_only_so_many_samples(monkeypatch):
    monkeypatch.setattr(jobs, "MAX_REPLAYED_SAMPLES", 10)
    with pytest.raises(InputError, match="over 10 samples"):
        jobs.read_for_replay(*(Upload(name, FILES[name]) for name in ("reading.tsv", "page.json")), None, {})


def client():
    """In this process, so that its limits can be lowered."""
    routers = [reading_routes(None, RelevanceModel.load()), relay_routes(Relay(None))]
    return TestClient(make_app(Access.checked("127.0.0.1", None, []), routers), "http://127.0.0.1:8000")


@pytest.mark.parametrize(
    ("limit", "value", "messages", "words"),
    [
        ("START_SECONDS", 0.01, [], "start"),
        ("SAMPLES_PER_READING", 5, [START, chunk(6)], "over 5 samples"),
        ("MESSAGES_PER_SECOND", 1, [START, *[{"type": "scroll", "y": 0}] * 20], "limit of 1 a second"),
    ],
)
def test_limits_of_a_reading(monkeypatch, limit, value, messages, words):
    monkeypatch.setattr(limits, limit, value)
    with client().websocket_connect("ws://127.0.0.1:8000/api/relevance") as socket:
        for message in messages:
            socket.send_json(message)
        assert words in socket.receive_json()["error"]


def test_limits_of_requests(monkeypatch):
    monkeypatch.setattr(limits, "REQUESTS_PER_SECOND", 1)
    hasty = client()
    statuses = [hasty.get("/foveate.js").status_code for _ in range(20)]
    assert (statuses[:4], statuses.count(429) > 10) == ([200] * 4, True)
    monkeypatch.setitem(guard.AT_ONCE, "http", (0, "requests"))
    assert "limit of 0 at once" in client().get("/foveate.js").json()["error"]


def test_a_listener_that_falls_behind_is_dropped(monkeypatch):
    monkeypatch.setattr("foveate.server.relay.MOST_WAITING_SAMPLES", 5)
    with (
        client() as http,
        http.websocket_connect("ws://127.0.0.1:8000/api/gaze") as listener,
        http.websocket_connect("ws://127.0.0.1:8000/api/tracker") as tracker,
    ):
        tracker.send_json(chunk(6))
        assert "over 5 samples are waiting" in listener.receive_json()["error"]


@pytest.mark.parametrize("name", ["reading.tsv", "page.json"])
def test_qrels_never_replace_an_input(name):
    with pytest.raises(InputError, match="also an input"):
        foveate.score_relevance("reading.tsv", "page.json").save_qrels(name)


def test_an_option_that_cannot_apply_is_refused():
    with pytest.raises(InputError, match="screen: cannot apply"):
        foveate.score_relevance(foveate.read_recording("reading.tsv"), "page.json", screen="800x600")


def test_what_detection_takes_for_lost_gaze_counts_as_lost():
    Path("lab.txt").write_bytes(FILES["lab.txt"].replace(b"800\t400", b"-1\t-1"))
    assert foveate.read_recording("lab.txt").trials[0].lost == 2
