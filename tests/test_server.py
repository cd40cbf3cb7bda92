import io
import json
import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from conftest import ASTRONAUT, assert_refused, run
from PIL import Image
from serving import Server, hear, last_word, say, serving
from test_live import LAYOUT, PAGE, RECORDING, TRIAL, verdicts
from websockets.exceptions import ConnectionClosed, InvalidStatus

import foveate
from foveate.server import limits
from foveate.server.limits import BusyError, Rate
from foveate.server.search_routes import Prediction

PICTURE, TOKEN = {"image": ("astronaut.jpg", ASTRONAUT.read_bytes())}, "a-token-for-the-tests"
OTHER_SITE = "http://localhost:1"


def samples(rows=slice(None), trial=TRIAL):
    return {
        name: column.tolist() for name, column in trial.part(rows)._asdict().items() if column is not None
    }


def refusal_of(server, path, **options):
    with pytest.raises(InvalidStatus) as refused, server.socket(path, **options):
        pass
    return refused.value.response.status_code


def test_a_prediction_is_that_of_python_and_fits_its_description(server, predictor):
    form = {
        "target": "<b>helmet",
        "samples": 3,
        "seed": 7,
        "start": "20,30",
        "region": ["275,340,235,172", "0,0,9,9"],
    }
    answer = server.http.post("/api/predict", files=PICTURE, data=form).json()
    regions = [(275, 340, 235, 172), (0, 0, 9, 9)]
    expected = predictor.predict(ASTRONAUT, "<b>helmet", samples=3, seed=7, start=(20, 30), regions=regions)
    assert answer == expected.to_dict() | {"image": "astronaut.jpg"} == Prediction(**answer).model_dump()
    with Image.open(io.BytesIO(server.http.post("/api/plot", files=PICTURE, data=form).content)) as figure:
        assert figure.format == "PNG"
    body = server.http.get("/openapi.json").json()["paths"]["/api/predict"]["post"]["requestBody"]
    assert list(body["content"]) == ["multipart/form-data"]


@pytest.mark.parametrize(
    ("files", "form", "words"),
    [
        ({"image": ("notes.jpg", b"words")}, {"target": "mug"}, "notes.jpg: not an image"),
        (None, {"target": "mug"}, "image: Field required"),
        (None, {"target": "mug", "image": str(ASTRONAUT)}, "image: "),
        (PICTURE, {"condition": "present"}, "no target given"),
        (PICTURE, {"target": " "}, "target"),
        (PICTURE, {"target": "mug", "sample": 3}, "sample: Extra"),
        (PICTURE, {"target": "mug", "samples": 10**6}, "out of range"),
        (PICTURE, {"target": "mug", "start": "900,1"}, "outside"),
    ],
)
def test_a_bad_search_is_refused_with_its_cause(server, files, form, words):
    response = server.http.post("/api/predict", files=files, data=form)
    assert response.status_code == 422
    assert words in response.json()["error"]


@pytest.mark.parametrize("point", ["balanced", "emphasise"])
def test_the_socket_ends_with_the_offline_result(server, point):
    with server.socket("/api/relevance") as reader:
        say(reader, "start", layout=LAYOUT.to_dict(), operating_point=point)
        say(reader, "scroll", y=0)
        say(reader, "samples", **samples(slice(300)) | {"scroll_y": None})
        assert hear(reader)["paragraphs"][0]["visited"]
        say(reader, "samples", **samples(slice(300, None)))
        say(reader, "finish")
        result = last_word(reader)
    offline = foveate.score_relevance(RECORDING, PAGE, operating_point=point).to_records()
    assert (result["type"], verdicts(result["paragraphs"])) == ("result", verdicts(offline))


START = {"type": "start", "layout": LAYOUT.to_dict()}
TOWER = {
    "width": 100,
    "height": 10**6,
    "paragraphs": [{"id": 1, "x": 0, "y": 0, "width": 100, "height": 10**6}],
}


def chunk(count, **changes):
    return {"type": "samples", "time_ms": list(range(count)), "x": [5] * count, "y": [5] * count} | changes


@pytest.mark.parametrize(
    ("messages", "words"),
    [
        (["words"], "Invalid JSON"),
        (["[" * 100_000], "Invalid JSON"),
        ([chunk(1)], '"start"'),
        ([START | {"layout": str(PAGE)}], "layout: "),
        ([START | {"layout": TOWER}], "as tall as wide"),
        ([START, chunk(2, y=[1])], "differ in length"),
        ([START, chunk(2, scrolly=[1, 1])], "scrolly"),
        ([START, chunk(limits.SAMPLES_PER_MESSAGE + 1)], "at most 10000"),
        ([START, chunk(2, time_ms=[500, 0])], "backwards"),
        ([START, {"type": "finish"}], "no gaze"),
    ],
)
def test_a_bad_message_is_refused_with_its_cause(server, messages, words):
    with server.socket("/api/relevance") as reader:
        for message in messages:
            reader.send(message if isinstance(message, str) else json.dumps(message))
        assert words in last_word(reader)["error"]
        with pytest.raises(ConnectionClosed, match="1008"):
            hear(reader)


def test_a_trackers_gaze_reaches_every_page_and_a_second_tracker_is_refused(server):
    with (
        server.socket("/api/gaze") as one,
        server.socket("/api/gaze") as other,
        server.socket("/api/tracker") as tracker,
    ):
        say(tracker, "samples", time_ms=[9000, 9004], x=[1.5, None], y=[2, None])
        heard = hear(one)
        assert heard == hear(other)
        assert (heard["x"], heard["time_ms"][1] - heard["time_ms"][0]) == ([1.5, None], 4)
        with server.socket("/api/tracker") as second:
            assert "connected already" in hear(second)["error"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": OTHER_SITE},
        {"Origin": "null"},
        {"Host": "rebound.test"},
        {"Host": "127.0.0.1.rebound.test:80"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_other_sites_cannot_call_it(server, headers):
    assert server.http.get("/api/study").status_code == 200
    assert server.http.get("/api/study", headers=headers).status_code == 403
    assert (
        server.http.post("/api/predict", headers=headers, files=PICTURE, data={"target": "mug"}).status_code
        == 403
    )


@pytest.mark.parametrize("path", ["/api/relevance", "/api/gaze", "/api/tracker"])
def test_other_sites_cannot_open_its_sockets(server, path):
    assert refusal_of(server, path, origin=OTHER_SITE) == 403


def test_a_token_and_an_allowed_origin_let_only_those_in():
    with serving(
        "--allow-origin", f"{OTHER_SITE.upper()}/", env=os.environ | {"FOVEATE_TOKEN": TOKEN}
    ) as server:
        get, bearer = server.http.get, {"Authorization": f"Bearer {TOKEN}"}
        assert [get(path).status_code for path in ("/", "/api/study", "/?token=\u00e9", "/foveate.js")] == [
            401,
            401,
            401,
            200,
        ]
        assert refusal_of(server, "/api/gaze", origin=OTHER_SITE) == 401
        allowed = get("/api/study", headers=bearer | {"Origin": OTHER_SITE})
        assert allowed.headers["access-control-allow-origin"] == OTHER_SITE
        assert get("/api/study", headers=bearer | {"Origin": "http://localhost:2"}).status_code == 403
        with server.socket(f"/api/relevance?token={TOKEN}", origin=OTHER_SITE) as reader:
            say(reader, "finish")
            assert hear(reader)["type"] == "error"
        assert get(f"/reader?token={TOKEN}").headers["location"] == "/reader"
        assert get("/api/study").status_code == 200


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--host", "0.0.0.0"], "needs a token"),
        (["--host", ""], "needs a token"),
        (["--token", "short"], "16 to 200"),
        (["--allow-origin", "*"], "not one site"),
        (["--allow-origin", "null"], "not one site"),
        (["--out", "data"], "--study"),
        (["--model", "nowhere"], "nowhere"),
    ],
)
def test_an_unsafe_or_wrong_start_is_refused(arguments, words):
    assert_refused(run("serve", "--port", 0, *arguments), words)


def test_a_port_that_is_taken_is_named(server):
    assert_refused(run("serve", "--port", server.port), str(server.port), "in use")


def test_a_large_upload_is_refused_before_it_is_sent_or_as_it_comes(server):
    with socket.create_connection(("127.0.0.1", server.port)) as plain:
        plain.sendall(b"POST /api/predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100000001\r\n\r\n")
        assert plain.recv(100).startswith(b"HTTP/1.1 413")
    endless = (b" " * 10**6 for _ in range(limits.UPLOAD_MEGABYTES + 1))
    response = server.http.post("/api/layout", content=endless, headers={"content-type": "application/json"})
    assert (response.status_code, "100 MB" in response.text) == (413, True)


def test_sockets_are_limited_in_number_and_in_the_size_of_a_message():
    with serving() as server, ExitStack() as stack:
        *_, last = [stack.enter_context(server.socket("/api/gaze")) for _ in range(limits.SOCKETS)]
        assert refusal_of(server, "/api/relevance") == 429
        with suppress(ConnectionClosed):
            last.send(" " * (limits.MESSAGE_MEGABYTES * 10**6 + 1))
        with pytest.raises(ConnectionClosed):
            hear(last)
        with server.socket("/api/relevance") as silent:
            assert "silent" in hear(silent)["error"]


def test_a_rate_allows_a_burst_and_then_its_share(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    rate = Rate(10, "messages")
    for clock[0], allowed in (0, 40), (0.5, 5), (1000, 40):
        for _ in range(allowed):
            rate.take()
        with pytest.raises(BusyError, match="10 a second"):
            rate.take()


def workers_of(server):
    lists = list(Path("/proc").glob(f"{server.process.pid}/task/*/children"))
    if not lists:
        pytest.skip("needs Linux's list of child processes")
    return [
        int(pid)
        for children in lists
        for pid in children.read_text().split()
        if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()
    ]


def test_a_stuck_prediction_stalls_no_reader_and_its_death_no_later_one():
    with serving() as server, ThreadPoolExecutor(limits.WAITING_JOBS + 1) as pool:

        def predict():
            return server.http.post("/api/predict", files=PICTURE, data={"target": "flag"})

        assert predict().status_code == 200
        [worker] = workers_of(server)
        os.kill(worker, signal.SIGSTOP)
        stuck = [pool.submit(predict) for _ in range(limits.WAITING_JOBS + 1)]
        while not any(each.done() for each in stuck):
            time.sleep(0.05)
        with server.socket("/api/relevance") as reader:
            reader.send(json.dumps(START))
            say(reader, "samples", **samples())
            assert hear(reader)["paragraphs"]
        os.kill(worker, signal.SIGKILL)
        assert sorted(each.result().status_code for each in stuck) == [
            *[200] * (limits.WAITING_JOBS - 1),
            429,
            503,
        ]


def test_a_killed_server_leaves_no_worker():
    server = Server()
    files = {"recording": ("mine.tsv", b"words"), "layout": ("page.json", PAGE.read_bytes())}
    assert server.http.post("/api/recording", files=files).json()["error"].startswith("mine.tsv: ")
    workers, errors = workers_of(server), server.stop(signal.SIGKILL)
    assert workers
    assert "Traceback" not in errors


def test_an_interrupt_ends_the_server_quietly_during_a_prediction_and_a_reading():
    with ThreadPoolExecutor(1) as pool, serving() as server, server.socket("/api/relevance") as reader:
        reader.send(json.dumps(START))
        asked = pool.submit(server.http.post, "/api/predict", files=PICTURE, data={"target": "flag"})
        while not workers_of(server):
            time.sleep(0.02)
        server.process.send_signal(signal.SIGINT)
        assert asked.result().status_code == 503
        server.process.wait(30)
