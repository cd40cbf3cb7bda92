"""Time the metrics beside multimatch-gaze and scikit-learn, on a test set of the paper's size.

python benchmarks/evaluation_speed.py DATA      DATA holds present.json and absent.json
"""

import argparse
import json
import tempfile
from itertools import pairwise
from pathlib import Path

import multimatch_gaze
import numpy as np
from sklearn import cluster
from timing import command_cost, timed

import foveate
from foveate.frames import Size
from foveate.metrics.clusters import BANDWIDTH_FACTORS, cluster_fixations
from foveate.metrics.scoring import Case, Comparison, Protocol, add_multimatch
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
    comparisons = [Comparison(case, Protocol()) for case in cases]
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


def report(task, seconds, peer="", peer_seconds=None, agreement=""):
    against = f"{peer_seconds:.1f} | {peer_seconds / seconds:.0f}x" if peer else "|"
    print(f"| {task} | {seconds:.2f} | {peer} | {against} | {agreement} |")


def time_pairs(cases):
    own, ours = timed(lambda: own_pair_metrics(cases), 5)
    peer, theirs = timed(lambda: peer_multimatch(cases))
    task = f"{len(cases) * PEOPLE**2:,} pairs: 8 string metrics, both kinds of MultiMatch, and the human row"
    agreement = f"trial means within {abs(ours - theirs).max():.0e}"
    report(task, own, "multimatch-gaze, MultiMatch alone", peer, agreement)


def time_clustering(groups):
    own, ours = timed(lambda: list(map(cluster_fixations, groups)), 3)
    peer, theirs = timed(lambda: list(map(scikit_learn_clusters, groups)))
    points = [np.concatenate([person.points for person in people]) for people in groups]
    same = sum(map(np.array_equal, map(nearest_centres, points, ours), map(nearest_centres, points, theirs)))
    report(f"clustering {len(groups)} trials", own, "scikit-learn", peer, f"the same labels in {same}")


def time_evaluation(cases, note):
    with tempfile.TemporaryDirectory() as folder:
        predictions, human = write_files(cases, Path(folder))
        seconds, _ = timed(lambda: foveate.evaluate(predictions, human=human))
        report(f"`foveate.evaluate`, from files to intervals{note}", seconds)
        seconds, _ = command_cost("-m", "foveate", "evaluate", predictions, "--human", human, "--json")
        report(f"the command{note}", seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--clustered", type=int, default=TRIALS, help="trials that scikit-learn clusters")
    options = parser.parse_args()
    trials = [t for name in ("present", "absent") for t in read_human_trials(options.data / f"{name}.json")]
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
    some = groups[:TRIALS][:: TRIALS // options.clustered]
    print("| task | seconds | peer | its seconds | speed-up | agreement |\n|---|---|---|---|---|---|")
    time_pairs(cases)
    time_clustering(some)
    time_evaluation(cases, "")
    time_evaluation(cases * 10, ", ten times the trials")


if __name__ == "__main__":
    main()
