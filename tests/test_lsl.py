"""With real outlets, which only this machine can find."""

import json
import secrets
import signal
import subprocess
import time

import numpy as np
import pytest
from conftest import command
from serving import hear, serving
from test_live import LAYOUT, verdicts

import foveate
from foveate import InputError, SetupError
from foveate.frames import Size
from foveate.gaze.lsl import THIS_MACHINE, Channel
from foveate.reading.simulation import simulate_reading

pylsl = pytest.importorskip("pylsl")
pylsl.set_config_content(THIS_MACHINE)

EYES = [
    Channel(f"{eye}_{axis}", f"Screen{axis.upper()}", eye, "screencoords")
    for eye in ("left", "right")
    for axis in "xy"
]
PIXELS = [Channel("X", "ScreenX", "both", "pixels"), Channel("Y", "ScreenY", "both", "pixels")]


def outlet_of(channels, name=None, kind="Gaze"):
    name = name or secrets.token_hex(4)
    info = pylsl.StreamInfo(name, kind, len(channels), 60, "double64", name)
    described = info.desc().append_child("channels")
    for channel in filter(None, channels):
        node = described.append_child("channel")
        for field, value in channel._asdict().items():
            node.append_child_value(field, value)
    return name, pylsl.StreamOutlet(info)


def take(chunks, count):
    rows = []
    while len(rows) < count:
        rows += np.column_stack(next(chunks)[:3]).tolist()
    return np.array(rows)


@pytest.mark.parametrize(
    ("channels", "options", "sent", "expected"),
    [
        (
            EYES,
            {"screen": "1000x500"},
            [[0.2, 0.5, 0.4, 0.5], [np.nan, np.nan, 0.8, 0.6], [0, 0, 0, 0]],
            [[300, 250], [800, 300], [np.nan] * 2],
        ),
        ([*EYES, Channel("x", "PupilX"), *PIXELS], {}, [[1, 2, 3, 4, 5, 600, 400]], [[600, 400]]),
        (EYES, {"screen": "1000x500"}, [[-1, -1, 0.4, 0.5], [0.2, 0.5, 1e8, 1e8]], [[400, 250], [200, 250]]),
        ([None, None], {"screen": "1000x500", "origin": "bottom-left"}, [[600, 400]], [[600, 100]]),
        ([Channel("a"), Channel("b"), Channel("c")], {"channels": ["c", 1]}, [[10, 20, 30]], [[30, 10]]),
    ],
)
def test_gaze_comes_in_pixels_until_the_outlet_closes(channels, options, sent, expected):
    name, outlet = outlet_of(channels)
    chunks = foveate.lsl_gaze(name, **options)
    outlet.push_chunk(sent, [5 + index / 50 for index in range(len(sent))])
    rows = take(chunks, len(sent))
    np.testing.assert_allclose(rows, np.column_stack([5000 + 20 * np.arange(len(sent)), expected]))
    del outlet
    assert not sum(len(chunk.time_ms) for chunk in chunks)


@pytest.mark.parametrize(
    ("channels", "words"),
    [
        ([Channel("norm_pos_x", "ScreenX"), Channel("norm_pos_y", "ScreenY")], "scene camera"),
        ([Channel("x", unit="normalized"), Channel("y", unit="normalized")], "--screen"),
        ([Channel("x", unit="degrees"), Channel("y", unit="degrees")], "degrees"),
        ([None, None, None], "--lsl-channels"),
    ],
)
def test_gaze_that_is_not_clear_is_refused(channels, words):
    name, _outlet = outlet_of(channels)
    with pytest.raises(InputError, match=words):
        foveate.lsl_gaze(name)


def test_a_missing_stream_is_named_beside_those_that_are_there():
    name, _outlet = outlet_of(PIXELS, kind="EEG")
    with pytest.raises(SetupError, match=f"named 'absent' among .*{name}"):
        foveate.lsl_gaze("absent", wait_s=0.1)


def test_the_command_ends_with_the_offline_result_on_an_interrupt(tmp_path):
    (tmp_path / "page.json").write_text(json.dumps(LAYOUT.to_dict()))
    trial, (name, outlet) = simulate_reading(LAYOUT, Size(1280, 1200), 0, ["lenses"]), outlet_of(PIXELS)
    arguments = command("relevance", "live", "--layout", tmp_path / "page.json", "--lsl", name, "--json")
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        assert outlet.wait_for_consumers(60)
        # A last look far away completes the last fixation, so that an update shows when all has come.
        time_ms = np.append(trial.time_ms.round(), trial.time_ms[-1].round() + 500 + np.arange(1, 3))
        x, y = np.append(trial.x, [9, 9]), np.append(trial.y, [9, 9])
        outlet.push_chunk(np.column_stack([x, y]).tolist(), (1 + time_ms / 1000).tolist())
        while json.loads(process.stdout.readline())["time_ms"] < trial.time_ms[-1] - 1000:
            pass
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        last = json.loads(process.stdout.readlines()[-1])
    stream = foveate.RelevanceStream(LAYOUT)
    stream.push(time_ms, x, y)
    assert verdicts(last["paragraphs"]) == verdicts(stream.finish().to_records())


def test_the_server_relays_a_tracker_and_finds_it_again():
    name, outlet = outlet_of(PIXELS)
    with serving("--lsl", name, "--screen", "1920x1080") as server, server.socket("/api/gaze") as page:
        outlet.push_sample([600, 400], 5000.0)
        before = hear(page)
        del outlet
        _, outlet = outlet_of(PIXELS, name)
        assert outlet.wait_for_consumers(30)
        outlet.push_sample([700, 300], 1.0)
        after = hear(page)
    assert (before["x"], after["x"], after["screen"]) == ([600], [700], [1920, 1080])
    assert after["time_ms"] > before["time_ms"]
