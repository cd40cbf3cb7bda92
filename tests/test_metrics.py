import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from sklearn import cluster

from foveate import Box, InputError, Scanpath
from foveate.frames import Size
from foveate.metrics import (
    TrialScorer,
    bootstrap_interval,
    fixation_edit_distance,
    multimatch,
    sequence_score,
)
from foveate.metrics.clusters import estimate_bandwidth, mean_shift
from foveate.metrics.intervals import mean_intervals
from foveate.metrics.maps import density_scores
from foveate.metrics.scoring import Case, Protocol, score_cases
from foveate.search.datasets import trials_with_images

CENTRES = np.array([[0, 0], [100, 0], [200, 0], [300, 0]])
visits = st.lists(st.integers(0, 3), min_size=1, max_size=9)


def through(places):
    return Scanpath.from_array(np.array([[*CENTRES[place], 120] for place in places]))


def test_a_worked_example():
    a, b = through([0, 1, 2, 3]), through([0, 2, 1])
    assert (sequence_score(a, b, CENTRES), fixation_edit_distance(a, b, CENTRES)) == (0.5, 2)
    assert fixation_edit_distance(a, b, CENTRES, with_duration=True) == 4


@given(visits, visits)
def test_scores_are_symmetric_bounded_and_best_for_equals(first, second):
    a, b = through(first), through(second)
    ss, fed = sequence_score(a, b, CENTRES), fixation_edit_distance(a, b, CENTRES)
    assert (ss, fed) == (sequence_score(b, a, CENTRES), fixation_edit_distance(b, a, CENTRES))
    assert 0 <= ss <= 1
    assert abs(len(a) - len(b)) <= fed <= max(len(a), len(b))
    assert (ss == 1) == (fed == 0) == (first == second)


def test_cutting_ignores_what_follows_the_target_and_the_start_inside_it():
    scorer = TrialScorer([through([2, 0, 2, 3]), through([2, 0, 2, 1, 1])], cut_at=Box(190, -10, 20, 20))
    assert scorer.score_people() == scorer.score([through([2, 0, 2, 0])]) == {"ss": 1, "fed": 0}
    assert scorer.score([through([2, 2])])["fed"] == 1


def test_one_person_has_no_human_row():
    with pytest.raises(InputError, match="no pair"):
        TrialScorer([through([0, 1])]).score_people()


def test_interval_counts_groups_not_rows():
    values = np.random.default_rng(0).normal(size=100)
    low, high = bootstrap_interval(values.repeat(10), np.arange(100).repeat(10))
    assert high - low == pytest.approx(2 * 1.96 * values.std() / 10, rel=0.1)


def test_reference_cases(shared):
    cases = json.loads((shared / "reference/scanpath-metrics.json").read_text())
    assert len(cases) == 40
    for case in cases:
        a, b = (Scanpath.from_array(np.array([case[side][key] for key in "XYT"]).T) for side in "ab")
        for name, metric in ("ss", sequence_score), ("fed", fixation_edit_distance):
            for suffix in "", "_duration":
                score = metric(a, b, np.array(case["centers"]), with_duration=bool(suffix))
                assert score == pytest.approx(case["expected"][name + suffix], abs=1e-6)


def test_human_row_matches_the_reference_protocol(shared):
    data = shared / "data/coco-search18"
    located = trials_with_images([data / "present.json"], data / "images")
    trials = [each.trial for each in located if len(each.trial.scanpaths) > 1]
    scores = [TrialScorer(trial.scanpaths, trial.target_box).score_people()["ss"] for trial in trials]
    assert (len(scores), round(np.mean(scores), 3)) == (44, 0.638)


def test_multimatch_reference_cases(shared):
    for case in json.loads((shared / "reference/scanpath-metrics.json").read_text()):
        a, b = (Scanpath.from_array(np.array([case[side][key] for key in "XYT"]).T) for side in "ab")
        scores = multimatch(a, b, (512, 320), padded=True)
        assert list(scores.values()) == pytest.approx(case["expected"]["multimatch"], abs=1e-5)


@given(st.integers(0, 10**6), st.integers(1, 12), st.integers(1, 12))
def test_multimatch_agrees_with_multimatch_gaze(seed, first, second):
    peer = pytest.importorskip("multimatch_gaze")
    rng = np.random.default_rng(seed)
    rows = [rng.uniform(1, [512, 320, 900], (count, 3)) for count in (first, second)]
    filled = (np.vstack([path, np.ones((max(3 - len(path), 0), 3))]) for path in rows)
    expected = peer.docomparison(
        *(np.rec.fromarrays(p.T, names="start_x,start_y,duration") for p in filled), [512, 320]
    )
    a, b = (Scanpath.from_array(path * [2, 2, 1]) for path in rows)
    for pair in (a, b), (b, a):
        assert list(multimatch(*pair, (1024, 640), padded=min(first, second) < 3).values()) == pytest.approx(
            expected
        )


def test_multimatch_of_one_and_two_fixations():
    scores = multimatch(through([0, 1]), through([0, 2]), (400, 300))
    assert scores == pytest.approx(
        {"shape": 0.9, "direction": 1, "length": 0.8, "position": 1, "duration": 1}
    )
    with pytest.raises(InputError, match="no saccade"):
        multimatch(through([0]), through([0, 2]), (400, 300))


@given(st.integers(0, 10**6), st.integers(7, 50), st.sampled_from([0.2, 1.0, 1.8]))
@settings(max_examples=25)
def test_mean_shift_is_scikit_learns(seed, count, factor):
    rng = np.random.default_rng(seed)
    points = rng.normal(rng.choice(CENTRES, count), 40)
    assert estimate_bandwidth(points) == pytest.approx(cluster.estimate_bandwidth(points))
    bandwidth = estimate_bandwidth(points) * factor
    [centres] = mean_shift(points, np.array([bandwidth]))
    np.testing.assert_allclose(centres, cluster.MeanShift(bandwidth=bandwidth).fit(points).cluster_centers_)


def test_intervals_of_many_means_are_the_bootstraps_and_skip_missing_values():
    values, groups = np.random.default_rng(0).normal(size=(60, 3)), np.arange(60) // 2
    values[::3, 1], values[2:, 2] = np.nan, np.nan
    lows, highs = mean_intervals(values, groups)
    for column in 0, 1:
        expected = bootstrap_interval(values[:, column], groups, np.nanmean)
        assert (lows[column], highs[column]) == pytest.approx(expected, abs=0.005)
    assert np.isnan([lows[2], highs[2]]).all()


def test_cc_and_nss_are_those_of_blurred_pixel_maps_without_the_start():
    rng = np.random.default_rng(0)
    paths = [rng.normal([[270, 170], [400, 100], [150, 250]], 8).astype(int) for _ in range(8)]
    scanpaths = [Scanpath.from_array(np.column_stack([path + 0.5, [200] * 3])) for path in paths]
    [scores] = score_cases([Case(Size(540, 340), None, scanpaths[:6], {"m": scanpaths[6:]})], Protocol())
    maps = np.zeros((2, 540, 340))
    for number, path in enumerate(paths):
        np.add.at(maps[number // 6], tuple(path[1:].T), 1)
    people, model = (ndimage.gaussian_filter(counts, 10) for counts in maps)
    nss = ((model - model.mean()) / model.std() * maps[0]).sum() / maps[0].sum()
    assert scores["m"]["cc"] == pytest.approx(np.corrcoef(people.ravel(), model.ravel())[0, 1], abs=0.002)
    assert scores["m"]["nss"] == pytest.approx(nss, rel=0.05)


def test_density_scores_of_a_worked_example():
    densities = np.array([[0.5, 0.25, 0.125, 0.125]] * 2)
    gain, nss, auc = density_scores(densities, np.full(4, 0.25), np.array([0, 3])).T
    assert (gain.tolist(), auc.tolist()) == ([1, -1], [0.875, 0.25])
    assert nss == pytest.approx(np.array([0.25, -0.125]) / densities.std())
