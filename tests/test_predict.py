import io
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import ASTRONAUT, COFFEE, OBJECTS
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

from foveate import InputError


@pytest.fixture(scope="module")
def photo():
    with Image.open(ASTRONAUT) as image:
        return image.copy()


def paths(prediction):
    return [prediction.typical, *prediction.samples]


@pytest.mark.parametrize("size", [(512, 512), (900, 600), (500, 750), (3300, 3300), (200, 200)])
@pytest.mark.parametrize("target", OBJECTS)
def test_ends_on_targets_without_gaze_data(predictor, photo, target, size):
    typical = predictor.predict(photo.resize(size), target, condition="present").typical
    assert typical[0][:2] == (size[0] / 2, size[1] / 2)
    assert OBJECTS[target].contains(typical.points * 512 / size)[-1]


def test_tells_present_from_absent(predictor):
    assert predictor.predict(ASTRONAUT, "helmet").p_present > 0.7
    assert predictor.predict(ASTRONAUT, "banana").p_present < 0.3


def test_people_search_longer_when_it_is_not_there(predictor):
    present, absent = (
        np.mean(
            [len(path) for path in predictor.predict(ASTRONAUT, "helmet", samples=500, condition=c).samples]
        )
        for c in ("present", "absent")
    )
    assert absent > present


def test_samples_vary_and_last_as_long_as_fixations_do(predictor):
    samples = predictor.predict(ASTRONAUT, "flag", samples=200).samples
    assert len(set(samples)) == 200
    assert len({len(sample) for sample in samples}) > 3
    durations = np.concatenate([sample.durations_ms for sample in samples])
    assert 180 < np.median(durations) < 300
    assert 50 < durations.std() < 200


def test_seed_fixes_the_samples_and_leaves_the_typical_path(predictor):
    first, again, other = (predictor.predict(COFFEE, "spoon", seed=seed) for seed in (1, 1, 2))
    assert first.to_dict() == again.to_dict()
    assert first.samples != other.samples
    assert first.typical == other.typical == predictor.predict(COFFEE, "spoon", samples=0).typical


def test_one_seed_gives_each_trial_its_own_luck(predictor):
    first, second = (
        [path[0].duration_ms for path in predictor.predict(image, "cup", samples=200).samples]
        for image in (COFFEE, ASTRONAUT)
    )
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.3


def test_start_changes_the_path(predictor):
    central, cornered = (
        predictor.predict(ASTRONAUT, "helmet", samples=200, start=s) for s in (None, (20, 30))
    )
    assert all(path[0][:2] == (20, 30) for path in paths(cornered))
    assert central.typical[1] != cornered.typical[1]
    near, far = (
        np.mean([path.points[1] for path in p.samples if len(path) > 1], axis=0) for p in (central, cornered)
    )
    assert (far < near - 10).all()
    assert OBJECTS["helmet"].contains(cornered.typical.points)[-1]


def test_path_image_array_and_encoding_agree(predictor, photo):
    sources = str(ASTRONAUT), photo, np.asarray(photo), predictor.encode(ASTRONAUT)
    assert len({tuple(paths(predictor.predict(source, "flag"))) for source in sources}) == 1


def test_threads_may_share_a_predictor_and_an_unloaded_image(predictor):
    expected = paths(predictor.predict(COFFEE, "spoon"))
    for _ in range(5):
        with Image.open(COFFEE) as image, ThreadPoolExecutor(4) as pool:
            assert list(map(paths, pool.map(predictor.predict, [image] * 4, ["spoon"] * 4))) == [expected] * 4


def test_a_changed_file_is_read_again(predictor, photo, tmp_path):
    ends = []
    for version in photo, ImageOps.mirror(photo):
        version.save(tmp_path / "a.bmp")
        ends.append(predictor.predict(tmp_path / "a.bmp", "flag").typical[-1].x)
    assert ends[0] < 128 < 384 < ends[1]


@pytest.mark.parametrize("border", [(300, 45), (2000, 1500)])
def test_black_borders_only_shift_the_coordinates(predictor, photo, border):
    bare, padded = (predictor.predict(image, "flag") for image in (photo, ImageOps.expand(photo, border)))
    assert padded.p_present == bare.p_present
    for shifted, original in zip(paths(padded), paths(bare), strict=True):
        np.testing.assert_allclose(shifted.points - border, original.points, atol=0.6)


@pytest.mark.parametrize(
    ("plain", "typed"),
    [("space shuttle", " The SPACE_Shuttle\n"), ("café table", "CAFE\u0301 Table"), ("flag", "fl\u200bag")],
)
def test_spellings_of_one_target_agree(predictor, plain, typed):
    prediction = predictor.predict(ASTRONAUT, typed)
    assert prediction.target == typed
    assert paths(prediction) == paths(predictor.predict(ASTRONAUT, plain))


def test_a_phrase_too_long_for_the_prompt_still_works(predictor):
    target = "the big black shiny helmet that lies in the lower right corner of it"
    assert OBJECTS["helmet"].contains(predictor.predict(ASTRONAUT, target).typical.points).any()


@settings(max_examples=25)
@given(st.integers(1, 900), st.integers(1, 900), st.floats(0, 1), st.floats(0, 1), st.integers(0, 255))
def test_fixations_stay_inside_any_picture(predictor, width, height, across, down, brightness):
    pixels = np.random.default_rng(0).integers(0, brightness + 1, (height, width, 3), np.uint8)
    prediction = predictor.predict(pixels, "cup", start=(across * width, down * height))
    assert 0 <= prediction.p_present <= 1
    for path in paths(prediction):
        assert ((path.points[1:] > 0) & (path.points[1:] < (width, height))).all()
        assert ((path.durations_ms >= 30) & (path.durations_ms < 3000)).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": " \t"}, "is blank"),
        ({"target": "?!"}, "is blank"),
        ({"target": 7}, "not text"),
        ({"target": None, "condition": "present"}, "no target given"),
        ({"condition": "freeview"}, "free viewing has none"),
        ({"target": "red " * 15}, "too long"),
        ({"target": "x" * 10**6}, "too long"),
        ({"start": (513, 5)}, "outside the 512x512 picture"),
        ({"start": (5, -1)}, "outside the 512x512 picture"),
        ({"start": (5, np.nan)}, "give X,Y"),
        ({"regions": [(600, 0, 5, 5)]}, "outside"),
        ({"regions": [(0, 0, 0, 5)]}, "is empty"),
        ({"regions": (0, 0, 5, 5)}, "give a list of boxes"),
        ({"regions": [(0, 0, 5)]}, "give X,Y,W,H"),
        ({"regions": [(0, 0, 5, 5)] * 1001}, "limit of 1000"),
        ({"samples": 10_001}, "from 0 to 10000"),
        ({"samples": 2.5}, "whole number"),
        ({"seed": -1}, "seed -1"),
        ({"condition": "maybe"}, "use auto, present, absent"),
    ],
)
def test_bad_options(predictor, options, message):
    with pytest.raises(InputError, match=message):
        predictor.predict(ASTRONAUT, **{"target": "flag"} | options)


def test_regions(predictor):
    helmet, corner = predictor.predict(
        ASTRONAUT, "helmet", regions=[OBJECTS["helmet"], (0, 450, 60, 60)]
    ).regions
    assert helmet.p_fixated > 0.7 > 0.1 > corner.p_fixated
    assert list(helmet.p_within) == sorted(helmet.p_within)
    assert 0 < helmet.p_within[0] < helmet.p_within[-1] <= helmet.p_fixated
    assert 150 < helmet.time_ms < 800


def test_a_prediction_can_be_stored_and_sent(predictor):
    prediction = predictor.predict(COFFEE, "spoon", regions=[(0, 0, 1, 1)])
    assert pickle.loads(pickle.dumps(prediction)).to_dict() == json.loads(json.dumps(prediction.to_dict()))


def test_plot_numbers_each_fixation_and_sizes_it_by_duration(predictor):
    prediction = predictor.predict(ASTRONAUT, "space shuttle")
    axes = prediction.plot().axes[0]
    assert [text.get_text() for text in axes.texts] == [str(n + 1) for n in range(len(prediction.typical))]
    np.testing.assert_allclose([disc.center for disc in axes.patches], prediction.typical.points)
    scale = np.array([disc.radius for disc in axes.patches]) / prediction.typical.durations_ms
    np.testing.assert_allclose(scale, scale[0])


@pytest.mark.parametrize(("suffix", "start"), [("PNG", b"\x89PNG"), ("pdf", b"%PDF"), ("svg", b"<?xml")])
def test_plot_formats_keep_the_target_as_text(predictor, tmp_path, suffix, start):
    predictor.predict(COFFEE, r"$\x$ <b> 杯").plot(tmp_path / f"a.{suffix}")
    assert (tmp_path / f"a.{suffix}").read_bytes().startswith(start)


@pytest.mark.parametrize("size", [(512, 512), (4000, 1), (1, 900)])
def test_displays_itself_in_a_notebook(predictor, photo, size):
    shown = Image.open(io.BytesIO(predictor.predict(photo.resize(size), "flag")._repr_png_()))
    assert shown.format == "PNG"
    assert shown.width > 400
