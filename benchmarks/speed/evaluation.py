"""The metrics beside multimatch-gaze and scikit-learn, on a test set of the paper's size."""

import json
from itertools import pairwise
from pathlib import Path

import multimatch_gaze
import numpy as np
from sklearn import cluster
from timing import command, header, race

import foveate
from foveate.frames import Size
from foveate.metrics.clusters import BANDWIDTH_FACTORS, cluster_fixations
from foveate.metrics.scoring import Case, CaseScores, Protocol, add_multimatch
from foveate.metrics.strings import nearest_centres
from foveate.search.datasets import read_human_trials
from foveate.search.evaluation.label_maps import labeller

TRIALS, PEOPLE, FRAME = 600, 10, Size(1680, 1050)


def scikit_learn_clusters(people):
    points = np.concatenate([person.points for person in people])
    bandwidth = cluster.estimate_bandwidth(points)
    choices = [
        cluster.MeanShift(bandwidth=bandwidth * f).fit(points).cluster_centers_ for f in BANDWIDTH_FACTORS
    ]

    def separation(centres):
        moved = np.concatenate([np.diff(nearest_centres(person.points, centres)) != 0 for person in people])
        return (moved.sum() - (~moved).sum()) / len(centres)

    return max(choices, key=separation)


def padded_records(path):
    rows = np.vstack(
        [path.head(7).to_array(), np.tile([1680 / 512, 1050 / 320, 1], (max(3 - len(path), 0), 1))]
    )
    return np.rec.fromarrays(rows.T, names="start_x,start_y,duration")


def peer_multimatch(cases):
    means = []
    for case in cases:
        people, predicted = (
            list(map(padded_records, paths)) for paths in (case.people, case.predictions["samples"])
        )
        means.append(
            np.mean([multimatch_gaze.docomparison(a, b, FRAME) for a in predicted for b in people], axis=0)
        )
    return np.array(means)


def own_pair_metrics(cases):
    comparisons = [CaseScores(case, Protocol()) for case in cases]
    for comparison in comparisons:
        comparison.add_strings()
    add_multimatch(comparisons)
    names = "shape", "direction", "length", "position", "duration"
    return np.array([[c.scores["samples"][f"mm_padded_{name}"] for name in names] for c in comparisons])


def write_files(cases, folder):
    people, lines = [], []
    for number, case in enumerate(cases):
        trial = {"name": f"{number}.jpg", "task": f"target {number % 18}", "condition": "absent"}
        people += [trial | dict(zip("XYT", path.to_array().T.tolist(), strict=True)) for path in case.people]
        samples = [path.to_dicts() for path in case.predictions["samples"]]
        lines.append(json.dumps({"image": trial["name"], "target": trial["task"], "samples": samples}))
    (folder / "human.json").write_text(json.dumps(people))
    (folder / "predictions.jsonl").write_text("\n".join(lines))
    return folder / "predictions.jsonl", folder / "human.json"


def time_pairs(cases):
    assert np.allclose(own_pair_metrics(cases[:20]), peer_multimatch(cases[:20]), atol=1e-12)
    task = f"{len(cases) * PEOPLE**2:,} pairs: string metrics and MultiMatch"
    peers = {"multimatch-gaze": lambda _: peer_multimatch(cases)}
    race(task, {"Python": lambda _: own_pair_metrics(cases)}, peers, 1, warm_up=False)


def time_clustering(groups):
    for people in groups[:5]:
        points = np.concatenate([person.points for person in people])
        ours, theirs = (
            nearest_centres(points, find(people)) for find in (cluster_fixations, scikit_learn_clusters)
        )
        assert np.array_equal(ours, theirs)
    ours = {"Python": lambda _: list(map(cluster_fixations, groups))}
    peers = {"scikit-learn": lambda _: list(map(scikit_learn_clusters, groups))}
    race(f"clustering {len(groups)} trials", ours, peers, 1, warm_up=False)


def time_evaluation(cases, rounds):
    predictions, human = write_files(cases, Path())
    ours = {
        "Python": lambda _: foveate.evaluate(predictions, human=human),
        "command": command("evaluate", predictions, "--human", human, "--json"),
    }
    race(f"all of `evaluate`, {len(cases):,} trials", ours, rounds=rounds, warm_up=rounds > 1)


def main(data):
    files = (data / "coco-search18" / f"{name}.json" for name in ("present", "absent"))
    trials = [trial for file in files for trial in read_human_trials(file)]
    groups = [trial.scanpaths for trial in trials if len(trial.scanpaths) == PEOPLE][: TRIALS + 1]
    labels = np.random.default_rng(0).integers(1, 172, (8, 8)).repeat(60, axis=0).repeat(80, axis=1)
    # The next trial's people stand in for a model's ten samples.
    cases = [
        Case(
            FRAME,
            None,
            people,
            {"samples": others},
            cluster_fixations(people),
            labeller(lambda: labels, FRAME),
        )
        for people, others in pairwise(groups)
    ]
    header()
    time_pairs(cases)
    time_clustering(groups[:TRIALS:20])
    time_evaluation(cases, 3)
    time_evaluation(cases * 10, 1)
