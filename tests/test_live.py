import json
import math
import time

import numpy as np
import pytest
from conftest import ROOT, assert_refused, run
from hypothesis import given, settings
from hypothesis import strategies as st

import foveate
from foveate import InputError, RelevanceStream
from foveate.frames import Size
from foveate.reading.features import track_features
from foveate.reading.layout import load_layout
from foveate.reading.marks import HELD_MS, STEADY_MS, Marks
from foveate.reading.placing import Looks, Placed
from foveate.reading.simulation import simulate_reading
from foveate.reading.track import AHEAD, ReadingTrack, on_text

RECORDING, PAGE = ROOT / "examples/simulated-reading.tsv", ROOT / "examples/page.json"
[TRIAL], LAYOUT = foveate.read_recording(RECORDING).trials, load_layout(PAGE)


def verdicts(records):
    names = "paragraph", "probability", "relevant", "visited", "dwell_ms", "threshold"
    return [[record[name] for name in names] for record in records]


def updates_of(stream, trial):
    return [update for chunk in foveate.replay(trial, math.inf) if (update := stream.push(*chunk))]


def parts(cuts, count):
    edges = [0, *sorted(cuts), count]
    return map(slice, edges, edges[1:])


@settings(max_examples=20)
@given(st.lists(st.integers(0, TRIAL.samples), max_size=30))
def test_any_chunks_end_in_the_offline_result(cuts):
    stream, offline = RelevanceStream(PAGE), foveate.score_relevance(RECORDING, PAGE).to_records()
    for rows in parts(cuts, TRIAL.samples):
        stream.push(*TRIAL.part(rows))
    assert verdicts(stream.finish().to_records()) == verdicts(stream.current.paragraphs) == verdicts(offline)


@given(st.lists(st.integers(0, 150), max_size=20))
def test_a_track_is_the_same_however_its_fixations_come(cuts):
    placed = Placed(TRIAL, LAYOUT)
    columns, track = np.array(on_text(placed.looks, LAYOUT)), ReadingTrack(LAYOUT, placed.steps.line_height)
    for stop in sorted(cuts):
        track.advance(columns[:, : stop + AHEAD], stop)
    track.advance(columns, columns.shape[1])
    np.testing.assert_allclose(
        track_features(track, LAYOUT), track_features(ReadingTrack.of(placed), LAYOUT), atol=1e-9
    )


def test_a_real_reading_comes_close_to_its_result_before_it_ends(real_reading):
    recording, layout = real_reading
    [trial] = foveate.read_recording(recording).trials
    stream = RelevanceStream(layout, screen=trial.screen.pixels)
    last = updates_of(stream, trial)[-1]
    offline = foveate.score_relevance(recording, layout).to_records()
    assert verdicts(stream.finish().to_records()) == verdicts(offline)
    assert last.probabilities == pytest.approx(stream.current.probabilities, abs=0.03)


def test_scroll_may_come_apart_from_the_gaze():
    stream = RelevanceStream(PAGE)
    for index, (time_ms, x, y, scroll) in enumerate(
        zip(TRIAL.time_ms, TRIAL.x, TRIAL.y, TRIAL.scroll_y, strict=True)
    ):
        if not index or scroll != TRIAL.scroll_y[index - 1]:
            stream.scroll_to(y=scroll)
            stream.push([], [], [])
        stream.push(time_ms + 1e9, x, y)
    assert verdicts(stream.finish().to_records()) == verdicts(
        foveate.score_relevance(RECORDING, PAGE).to_records()
    )


def test_the_paragraph_that_is_read_again_is_marked_once_it_is_passed():
    updates = updates_of(RelevanceStream(PAGE), simulate_reading(LAYOUT, Size(1280, 720), 1, ["keepers"]))
    assert not updates[0].paragraphs
    marked = [{row["paragraph"] for row in update.paragraphs if row["emphasised"]} for update in updates]
    first = next(update for update, names in zip(updates, marked, strict=True) if names)
    assert set().union(*marked) == marked[-1] == {"keepers"}
    assert [row["visited"] for row in first.paragraphs][2::2] == [True, False]


@given(
    st.lists(
        st.tuples(st.integers(100, 9000), st.integers(0, 3), st.integers(0, 255)), min_size=30, max_size=80
    )
)
def test_marks_never_flicker_nor_change_under_the_eyes(events):
    marks, now, dwell, looked, changed = Marks(4), 0, np.zeros(4), np.zeros(4), np.full((2, 4), -np.inf)
    for ms, paragraph, bits in events:
        now, before = now + ms, marks.shown
        dwell[paragraph], looked[paragraph] = dwell[paragraph] + ms, now
        marks.see(Looks(np.array([now - ms]), np.array([ms]), np.zeros((1, 2)), np.array([paragraph])))
        marks.update(now, np.unpackbits(np.uint8(bits)).reshape(2, 4) > 0, dwell)
        flipped = marks.shown != before
        assert (now - changed[flipped] >= HELD_MS).all()
        assert (now - looked[flipped.any(axis=0)] >= STEADY_MS).all()
        assert not marks.shown[:, 3].any()
        changed[flipped] = now


@pytest.mark.parametrize(
    ("x", "y", "words"), [(TRIAL.x + 900, TRIAL.y, "off the text"), (TRIAL.x, 720 - TRIAL.y, "upwards")]
)
def test_misaligned_gaze_gets_no_verdict_now_or_at_the_end(x, y, words):
    stream = RelevanceStream(PAGE)
    update = stream.push(TRIAL.time_ms, x, y, scroll_y=TRIAL.scroll_y)
    assert (update.paragraphs, words in update.problem) == ([], True)
    with pytest.raises(InputError, match=words):
        stream.finish()


@pytest.mark.parametrize(
    ("samples", "words"),
    [
        ((TRIAL.time_ms, TRIAL.x, TRIAL.y), "no scroll signal"),
        ((TRIAL.time_ms, TRIAL.x / 1280, TRIAL.y / 720, 0, TRIAL.scroll_y), "from 0 to 1"),
        ((TRIAL.time_ms * 1000, TRIAL.x, TRIAL.y, 0, TRIAL.scroll_y), "milliseconds"),
    ],
)
def test_missing_scroll_and_wrong_units_are_named_while_reading(samples, words):
    stream = RelevanceStream(PAGE)
    update = stream.push(*samples)
    assert (update.paragraphs, words in update.problem) == ([], True)
    with pytest.raises(InputError, match=words):
        stream.finish()


def test_bad_input_changes_nothing():
    stream = RelevanceStream(PAGE)
    stream.push(*TRIAL.part(slice(2000)))
    for samples in ([0], [1], [1]), ([1e6, 1e6 + 1], [1], [1]), ("soon", 1, 1):
        with pytest.raises(InputError, match="samples"):
            stream.push(*samples)
    with pytest.raises(InputError, match="scroll"):
        stream.scroll_to(y=math.nan)
    stream.push(*TRIAL.part(slice(2000, None)))
    assert verdicts(stream.finish().to_records()) == verdicts(
        foveate.score_relevance(RECORDING, PAGE).to_records()
    )
    with pytest.raises(InputError, match="finished"):
        stream.push(1e6, 1, 1)
    with pytest.raises(InputError, match="no gaze"):
        RelevanceStream(PAGE).finish()


def test_a_replay_gives_each_sample_once_and_when_it_is_due(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(time, "sleep", lambda seconds: clock.append(clock.pop() + seconds))
    played = [(clock[0], chunk.time_ms) for chunk in foveate.replay(TRIAL, speed=2)]
    assert [now for now, _ in played] == pytest.approx([times[-1] / 2000 for _, times in played])
    np.testing.assert_array_equal(np.concatenate([times for _, times in played]), TRIAL.time_ms)


def test_the_command_follows_a_replay():
    result = run("relevance", "live", "--layout", PAGE, "--replay", RECORDING, "--speed", "inf", "--json")
    *updates, last = map(json.loads, result.stdout.splitlines())
    assert ({update["type"] for update in updates}, last["type"]) == ({"update"}, "result")
    assert verdicts(last["paragraphs"]) == verdicts(foveate.score_relevance(RECORDING, PAGE).to_records())
    assert_refused(run("relevance", "live", "--layout", PAGE), "one source")
    assert_refused(
        run("relevance", "live", "--layout", PAGE, "--lsl", "auto", "--screen", "1280x720"), "scroll"
    )
