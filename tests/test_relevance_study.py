import json
import shutil
import tarfile
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from conftest import run
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.model_selection import GroupKFold, cross_val_score

from foveate import InputError
from foveate.progress import untracked
from foveate.reading.alignment import check_alignment
from foveate.reading.default_examples import default_examples
from foveate.reading.design import ALONE, COLUMNS, COUNT, HABITS, OTHERS, design_matrix
from foveate.reading.estimator import RelevanceClassifier
from foveate.reading.evaluation import evaluate_examples
from foveate.reading.features import paragraph_features
from foveate.reading.folds import crossed_splits, deal
from foveate.reading.gazere import gazere_sessions
from foveate.reading.model import RelevanceModel
from foveate.reading.paper.agreement import fleiss_kappa
from foveate.reading.paper.features import NAMES, visit_features
from foveate.reading.paper.visits import paper_examples, visits
from foveate.reading.placing import Placed
from foveate.reading.rates import decision_rates, roc_auc
from foveate.reading.sessions import Session
from foveate.scanpath import Box


@pytest.fixture(scope="module")
def gazere(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("gazere")
    for path in (shared / "data/gazere").glob("*.tar.xz"):
        with tarfile.open(path) as archive:
            archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def examples(gazere):
    return default_examples(list(gazere_sessions(gazere)), untracked)


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        ([0, 0, -2, -2, 0, 1], [(0, 4), (5, 5)]),
        ([0, -2, 0, -1, 0], [(0, 4)]),
        ([0, -2, -1, 0], [(0, 0), (3, 3)]),
        ([0, -2, -2, -2, -2, 0], [(0, 0), (5, 5)]),
        ([-2, 0, 1, 0, -2], [(1, 1), (2, 2), (3, 3)]),
    ],
)
def test_one_short_gap_joins_two_visits(ids, expected):
    assert list(zip(*visits(np.arange(len(ids)) * 0.08, np.array(ids)), strict=True)) == expected


def test_a_visit_along_one_line_has_no_hull():
    fixations = np.array([[0, 5, 0.2], [50, 5, 0.4]])
    features = dict(zip(NAMES, visit_features(fixations, 4, Box(0, 0, 100, 20)), strict=True))
    assert (features["scan_hv_ratio"], features["fixn_dur_sd"]) == pytest.approx((0.5, 0.1))
    assert np.isnan([features["hull_area_per_time"], features["fixns_per_box_area"]]).all()


def test_the_papers_features_match_the_authors(gazere, shared):
    keys, others = ["reader", "document", "paragraph"], ["corpus", *NAMES]
    ours = pl.DataFrame(paper_examples(list(gazere_sessions(gazere))).to_records()).sort(keys)
    theirs = pl.read_csv(shared / "reference/gazere-features.csv", schema_overrides={"paragraph": pl.String})
    theirs = theirs.with_columns(fixns_per_box_area=1 / pl.col("fixns_per_box_area")).sort(keys)
    assert ours.drop(others).equals(theirs.drop(others))
    np.testing.assert_allclose(ours.select(NAMES), theirs.select(NAMES), rtol=1e-4)


def test_the_paper_is_reproduced_with_its_figures(gazere, tmp_path):
    record = json.loads(run("relevance", "reproduce", gazere, "--plots", tmp_path, "--json").stdout)
    assert [(row["relevant"], row["used"]) for row in record["counts"] if row["subset"] == "all"] == [
        (90, 240),
        (390, 1258),
    ]
    for row in record["agreement"]:
        assert {name: row[name] for name in row["published"]} == pytest.approx(row["published"], abs=0.06)
    assert len(record["scores"]) == 15
    for row in record["scores"]:
        assert row["subset"] == "topical" or abs(row["roc_auc"] - row["published"]["roc_auc"]) < 0.08
    assert (len(record["clusters"]), len(record["importance"]["all"]["test"])) == (6, 6)
    assert len(list(tmp_path.glob("*.png"))) == 3


def test_fleiss_kappa_of_a_worked_example():
    ratings = (True, True, False), (True, False, False), (True, False, False)
    sessions = [Session(str(n), "", None, None, "page", ratings=own) for n, own in enumerate(ratings)]
    assert fleiss_kappa(sessions) == pytest.approx((7 / 9 - 41 / 81) / (1 - 41 / 81))


@given(st.integers(0, 10**6))
def test_weighted_scores_are_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    labels, scores, weights = np.arange(30) % 3 == 0, rng.integers(0, 6, 30) / 1, rng.uniform(0.1, 3, (1, 30))
    rates = decision_rates(labels, scores > 2, weights)
    for ours, theirs, predicted in [
        (roc_auc(labels, scores, weights), metrics.roc_auc_score, scores),
        (rates["f1"], metrics.f1_score, scores > 2),
        (rates["balanced_accuracy"], metrics.balanced_accuracy_score, scores > 2),
    ]:
        assert ours[0] == pytest.approx(theirs(labels, predicted, sample_weight=weights[0]))


@given(st.integers(0, 10**6))
def test_crossed_folds_share_no_reader_or_document_and_test_every_row_once(seed):
    rng = np.random.default_rng(seed)
    readers, documents = rng.integers(0, 9, (2, 200))
    splits = list(crossed_splits(deal(readers, 4, rng), deal(documents, 3, rng, documents % 2)))
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(200))
    for training, test in splits:
        assert all(set(groups[training]).isdisjoint(groups[test]) for groups in (readers, documents))


def test_habits_come_from_the_readers_other_recordings_of_that_kind():
    recordings = [
        np.tile([value] * COUNT + [rows == 1], (rows, 1))
        for rows, value in ((2, 1.0), (3, 5.0), (2, 9.0), (1, 70.0))
    ]
    rows = design_matrix(recordings, "aaba")[[0, 2, 5, 7]]
    assert rows[:, [HABITS.start, OTHERS, ALONE]].tolist() == [[5, 1, 0], [1, 1, 0], [0, 0, 0], [0, 0, 1]]


def test_the_estimator_works_in_scikit_learns_folds_and_learns_nothing_from_noise():
    rng = np.random.default_rng(0)
    rows = design_matrix(list(rng.normal(size=(120, 5, COUNT + 1)) * ([1] * COUNT + [0])))
    labels, groups = np.where(rows[:, 0] + rng.normal(size=600) > 0.5, "yes", "no"), np.arange(600) // 50
    assert rows.shape[1] == len(COLUMNS)
    scores = cross_val_score(
        RelevanceClassifier(), rows, labels, groups=groups, cv=GroupKFold(3), scoring="roc_auc"
    )
    assert scores.min() > 0.7
    assert RelevanceClassifier().fit(rows, rng.permutation(labels)).predict_proba(rows)[:, 1].std() < 0.05


def test_the_shipped_model_is_what_training_gives(examples):
    columns = (examples.column(name) for name in ("ratings", "reader", "document"))
    fitted = RelevanceClassifier().fit(examples.features, *columns).model_
    assert len(examples.features) == 1640
    np.testing.assert_allclose(
        *(m.probabilities(examples.features) for m in (fitted, RelevanceModel.load())), atol=1e-3
    )


def test_new_readers_of_new_documents(examples):
    records = evaluate_examples(examples, "default", "new-reader-new-document", 0, untracked)
    overall = {record["corpus"]: record for record in records if record["subset"] == "all"}
    for corpus, least in ("g-rel", 0.74), ("GoogleNQ", 0.64):
        record = overall[corpus]
        assert record["roc_auc"] > least
        assert record["further"]["gain_over_constant_pace"] > 0.08
        assert all(abs(part["probability"] - part["relevant"]) < 0.1 for part in record["calibration"])


def test_real_recordings_at_60_hz_score_alike_and_flipped_ones_are_refused(examples):
    model, moves, refused = RelevanceModel.load(), [], []
    for each in examples.observed[::3]:
        trial, layout = each.session.only_trial(), each.session.layout
        time_ms = np.arange(0, trial.duration_ms, 1000 / 60)
        series = {
            name: np.interp(time_ms, trial.time_ms, getattr(trial, name)) for name in ("x", "y", "scroll_y")
        }
        slower = paragraph_features(Placed(replace(trial, time_ms=time_ms, **series), layout))
        moves += list(
            np.subtract(*(model.probabilities(design_matrix([f])) for f in (slower, each.features)))
        )
        try:
            check_alignment(flipped := replace(trial, y=1440 - trial.y), Placed(flipped, layout))
            refused.append(False)
        except InputError:
            refused.append(True)
    assert np.abs(moves).mean() < 0.02
    assert np.mean(refused) > 0.97


@pytest.mark.parametrize("damage", ["", "timestamp|x\n1|2\n", "{}99|1|", "{}99|nan|1|1||1|0\n"])
def test_a_damaged_gazere_file_is_named(gazere, tmp_path, damage):
    folder = shutil.copytree(gazere / "A01/g-rel", tmp_path / "A01/g-rel")
    [path] = folder.glob("3_*")
    path.write_text(damage.format(path.read_text()))
    with pytest.raises(InputError, match=path.name):
        paper_examples(list(gazere_sessions(tmp_path)))
