import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foveate import Box, InputError, Scanpath
from foveate.metrics import TrialScorer, bootstrap_interval, fixation_edit_distance, sequence_score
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
    trials = [
        t for t, _ in trials_with_images([data / "present.json"], data / "images") if len(t.scanpaths) > 1
    ]
    scores = [TrialScorer(trial.scanpaths, trial.target_box).score_people()["ss"] for trial in trials]
    assert (len(scores), round(np.mean(scores), 3)) == (44, 0.638)
