import json
import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from conftest import assert_refused, run
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.metrics import cohen_kappa_score

import foveate
from foveate.search.datasets import trials_with_images

METHODS = ["auto", "idt", "ivt"]
PLACES = np.array([[400, 300], [900, 350], [600, 800], [1400, 500]])


def looking(rate=500, noise=0.0, seed=0):
    """At each of four places for 400 ms, with saccades of 30 ms."""
    time_ms = np.arange(0, 1600, 1000 / rate)
    corners = np.repeat(np.arange(5) * 400, 2)[1:-1] + np.tile([15, -15], 4)
    rng = np.random.default_rng(seed)
    x, y = (
        np.interp(time_ms, corners, axis.repeat(2)) + rng.normal(0, noise, len(time_ms)) for axis in PLACES.T
    )
    return {"time_ms": time_ms, "x": x, "y": y}


def detect(samples, **options):
    [trial] = foveate.detect_fixations(foveate.read_recording(pl.DataFrame(samples)), **options).trials
    return trial


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rate", [30, 60, 120, 500, 2000])
def test_any_rate_gives_the_same_fixations(rate, method):
    found = detect(looking(rate, noise=1), method=method, min_duration_ms=100)
    table = np.array(found.fixations)
    np.testing.assert_allclose(table[:, 2:4], PLACES, atol=3)
    np.testing.assert_allclose(
        table[:, :2], [[0, 380], [415, 370], [815, 370], [1215, 380]], atol=15 + 2000 / rate
    )
    assert found.quality.rate_hz == pytest.approx(rate, rel=0.002)


def test_the_default_adapts_to_a_webcams_noise():
    table = np.array(detect(looking(30, noise=25)).fixations)
    np.testing.assert_allclose(table[table[:, 1] > 150, 2:4], PLACES, atol=30)
    assert "raise the threshold" in detect(looking(30, noise=25), dispersion=0.3).why_no_fixations


@pytest.mark.parametrize("rate", [120, 2000])
def test_a_clock_in_whole_milliseconds(rate):
    samples = looking(rate)
    found = detect(samples | {"time_ms": 1000 + samples["time_ms"] // 1})
    assert (len(found.fixations), found.quality.loss) == (4, 0)
    assert found.quality.rate_hz == pytest.approx(rate, rel=0.002)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rows_missing", [False, True])
@pytest.mark.parametrize(("gap_ms", "count"), [(70, 4), (90, 5)])
def test_only_short_gaps_are_filled(method, rows_missing, gap_ms, count):
    samples = looking()
    gap = (samples["time_ms"] >= 560) & (samples["time_ms"] < 560 + gap_ms)
    samples["x"][gap] = np.nan
    found = detect(
        {key: value[~gap] for key, value in samples.items()} if rows_missing else samples, method=method
    )
    assert len(found.fixations) == count
    assert found.quality.loss == pytest.approx(gap_ms / 1600, abs=1e-4)
    assert found.quality.gaps_ms == gap_ms * rows_missing


def test_nothing_is_filled_across_trials():
    frame = pl.DataFrame({"time_ms": np.arange(100) * 2, "x": 500, "y": 500, "trial": np.arange(100) // 50})
    trials = foveate.detect_fixations(foveate.read_recording(frame)).trials
    assert [[fixation[:2] for fixation in trial.fixations] for trial in trials] == [[(0, 98)], [(0, 98)]]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("eye_follows", [False, True])
def test_scrolling_neither_breaks_nor_invents_fixations(method, eye_follows):
    samples = looking(noise=1)
    scroll = np.interp(samples["time_ms"], [500, 700], [0, 300])
    samples["y"] -= scroll * eye_follows
    found = detect(samples | {"scroll_y": scroll}, method=method).fixations
    assert len(found) == 4
    assert found[1].duration_ms > 340
    assert found[3].y + found[3].scroll_y == pytest.approx(500 + 300 * (not eye_follows), abs=2)


def test_thresholds_are_in_degrees():
    samples = looking() | {"x": np.repeat([500.0, 530.0], 400), "y": np.full(800, 500.0)}
    for distance_cm, count in (30, 2), (90, 1):
        recording = foveate.read_recording(pl.DataFrame(samples), distance_cm=distance_cm)
        assert len(foveate.detect_fixations(recording, dispersion=1).trials[0].fixations) == count


def test_idt_is_the_textbook_algorithm():
    rng = np.random.default_rng(0)
    points = 500 + (rng.normal(0, 1.5, (3000, 2)) * rng.choice([1, 30], (3000, 1), p=[0.99, 0.01])).cumsum(
        axis=0
    )
    degrees, expected, start = points / foveate.Screen().pixels_per_degree, [], 0
    while start + 50 <= len(points):
        end = start + 49
        while end < len(points) and np.ptp(degrees[start : end + 1], axis=0).sum() <= 1:
            end += 1
        if end - start >= 50:
            expected.append([2 * start, *points[start:end].mean(axis=0)])
        start = end if end - start >= 50 else start + 1
    found = detect({"time_ms": np.arange(3000) * 2, "x": points[:, 0], "y": points[:, 1]}, dispersion=1)
    assert len(expected) > 10
    np.testing.assert_allclose(np.array(found.fixations)[:, [0, 2, 3]], expected, atol=0.006)


@given(
    st.integers(0, 10**6),
    st.sampled_from([30, 83, 1000]),
    st.sampled_from(METHODS),
    st.sampled_from([3, 40, 10**6]),
)
def test_any_chunks_give_exactly_the_files_fixations(seed, rate, method, pieces):
    rng = np.random.default_rng(seed)
    samples = looking(rate, rng.choice([0, 2, 8]), seed)
    count = len(samples["x"])
    samples["time_ms"] = (
        1.7e12
        + samples["time_ms"]
        + rng.uniform(0, 2, count)
        + (rng.random(count) < 2 / count).cumsum() * 300
    )
    samples["x"][rng.random(count) < 0.1] = np.nan
    samples["x"][count // 2 :][:5] = samples["y"][count // 2 :][:5] = rng.choice([0, -1, -32768])
    samples["scroll_y"] = np.where(rng.random(count) < 0.05, rng.uniform(0, 99, count), np.nan)
    stream, live = foveate.FixationStream(method=method), []
    for part in np.split(np.arange(count), np.sort(rng.integers(0, count, min(pieces, count)))):
        live += stream.push(**{name: values[part] for name, values in samples.items()})
    live += stream.finish()
    whole = detect(samples, method=method)
    assert live == whole.fixations
    edges = [
        edge for fixation in live for edge in (fixation.start_ms, fixation.start_ms + fixation.duration_ms)
    ]
    assert np.diff([0, *edges, whole.trial.duration_ms + 0.01]).min() >= 0


@pytest.mark.parametrize("method", METHODS)
def test_a_stream_reports_a_fixation_soon_after_its_end(method):
    stream = foveate.FixationStream(method=method)
    delays = [
        time - fixation.start_ms - fixation.duration_ms
        for time, x, y in zip(*looking().values(), strict=True)
        for fixation in stream.push(time, x, y)
    ]
    assert len(delays) == 3
    assert max(delays) < 150


def test_a_stream_refuses_bad_chunks_and_goes_on():
    stream = foveate.FixationStream()
    stream.push([500, 550], 5, 5)
    for chunk, words in [
        ((0, 5, 5), "backwards"),
        ((None, 5, 5), "missing"),
        (([600, 610], [5], [5]), "one length"),
    ]:
        with pytest.raises(foveate.InputError, match=words):
            stream.push(*chunk)
    with pytest.raises(foveate.InputError, match="milliseconds"):
        foveate.FixationStream("800x600").push(np.arange(200) / 60, 5, 5)
    stream.push(600, 5, 5)
    assert [fixation[:4] for fixation in stream.finish()] == [(0, 100, 5, 5)]
    with pytest.raises(foveate.InputError, match="finished"):
        stream.push(700, 5, 5)


def test_precision_and_gaze_off_the_screen():
    recording = foveate.read_recording(pl.DataFrame(looking(noise=2)), screen="1200x900", screen_cm="40x30")
    [found] = foveate.detect_fixations(recording).trials
    assert found.quality.precision_deg == pytest.approx(4 / 31.4, rel=0.1)
    assert found.quality.off_screen_ms == pytest.approx(392, abs=4)
    assert found.fixations[-1].x == pytest.approx(1400, abs=1)


@pytest.mark.parametrize(
    ("samples", "words"),
    [
        (looking() | {"x": np.full(800, np.nan)}, "every sample is lost"),
        ({"time_ms": [0, 8, 17, 25], "x": 5, "y": 5}, "shorter than the minimum"),
        ({"time_ms": [0], "x": 5, "y": 5}, "shorter than the minimum"),
        (looking(2), "too few"),
    ],
)
def test_it_says_why_there_are_no_fixations(samples, words):
    assert words in detect(samples).why_no_fixations


def test_the_default_agrees_with_experts(shared):
    found, experts = [], []
    for path in (shared / "data/lund2013").glob("*.csv"):
        recording = foveate.read_recording(path, screen="1024x768", screen_cm="38x30", distance_cm=67)
        [trial] = foveate.detect_fixations(recording).trials
        edges = [edge for f in trial.fixations for edge in (f.start_ms, f.start_ms + f.duration_ms)]
        found += list(np.searchsorted(edges, trial.trial.time_ms, "right") % 2 == 1)
        experts += list(pl.read_csv(path)["coder_mn"] == 1)
    assert cohen_kappa_score(found, experts) > 0.8


def test_the_default_finds_the_fixations_that_eyelink_marked_in_reading(shared):
    path = shared / "data/trackers/eyelink-remote-reading.asc"
    marked = np.array(re.findall(r"EFIX L\s+(\d+)\s+(\d+)", path.read_text()), float) - 12134094
    [trial] = foveate.detect_fixations(foveate.read_recording(path)).trials
    middles = np.array([fixation.start_ms + fixation.duration_ms / 2 for fixation in trial.fixations])
    assert np.mean([((start < middles) & (middles < end)).sum() == 1 for start, end in marked]) > 0.9


def test_the_command(tmp_path):
    pl.DataFrame(looking() | {"trial": "=1+1"}).write_csv(tmp_path / "p01.csv")
    record = json.loads(
        run("fixations", "p01.csv", "--out", "f.csv", "--plot", "f.png", "--json", cwd=tmp_path).stdout
    )
    assert record == foveate.detect_fixations(foveate.read_recording(tmp_path / "p01.csv")).to_dict()
    [trial] = record["trials"]
    assert (record["format"], trial["samples"], trial["lost"], trial["duration_ms"]) == (
        "table",
        800,
        0,
        1598,
    )
    assert list(trial["fixations"][0]) == ["start_ms", "duration_ms", "x", "y"]
    assert pl.read_csv(tmp_path / "f.csv").select("subject", "trial").rows() == [("p01", "'=1+1")] * 4
    assert (tmp_path / "f.png").stat().st_size > 10_000
    text = run("fixations", "p01.csv", "--min-duration-ms", 900, cwd=tmp_path).stdout
    assert all(words in text for words in ("500", "at 60 cm (assumed)", "never steady for 900 ms"))
    for options, words in [
        (("--out", "p01.csv"), "also an input"),
        (("--out", "f.xlsx"), ".parquet"),
        (("--trial", "7"), "no trial '7'"),
        (("--method", "ivt", "--dispersion", 1), "takes no such threshold"),
    ]:
        assert_refused(run("fixations", "p01.csv", *options, cwd=tmp_path), words)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_the_output_trains_in_the_images_pixels_once_it_is_named(tmp_path, suffix):
    recording, path = foveate.read_recording(pl.DataFrame(looking())), tmp_path / f"f.{suffix}"
    shown = replace(recording.trials[0], stimulus_box=foveate.Box(300, 200, 1200, 800))
    foveate.detect_fixations(replace(recording, trials=[shown])).save(path)
    named = getattr(pl, f"read_{suffix}")(path).with_columns(image=pl.lit("a.png"), target=pl.lit("cup"))
    getattr(named, f"write_{suffix}")(path)
    Image.new("RGB", (600, 400)).save(tmp_path / "a.png")
    [located] = trials_with_images([path], tmp_path)
    np.testing.assert_allclose(located.trial.scanpaths[0].points, (PLACES - [300, 200]) / 2, atol=0.5)
    assert foveate.evaluate(human=path, min_people=1)["human"]["fixations"] == 4
