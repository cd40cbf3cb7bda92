"""Cross-validate the default model on held-out targets and images, beside people and a baseline.

python benchmarks/accuracy.py COCO_SEARCH18 OSIE      each holds its JSON files and images/
"""

import argparse
import io
import multiprocessing
import os
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import compress, pairwise
from pathlib import Path

import numpy as np
from findability import report_findability
from held_out import MIN_PEOPLE, PROTOCOLS, Data, RememberingDetector, Trainer, estimate, print_table, ratio
from PIL import Image, ImageOps
from sklearn.metrics import brier_score_loss, roc_auc_score

from foveate import Scanpath
from foveate.metrics import TrialScorer
from foveate.search.baselines import TopBox
from foveate.search.grounded.photograph import place_photograph
from foveate.search.grounded.policy import Focus
from foveate.search.grounded.predictor import GroundedPredictor
from foveate.search.pictures import load_picture

SAMPLES = 20
PLAIN = "samples, without focus"
PEOPLE, TYPICAL, WHOLE = "people", "typical", "typical, whole detector"
SAMPLED, SAMPLED_WHOLE, TOP_BOX = "samples", "samples, whole detector", "top box twice"
RESAVED, BORDER = "typical, more borders and saved again", (213, 77)
ELSEWHERE_PIXELS = 125  # four degrees


def top_logit(detector, picture, target):
    detections = detector.detect(place_photograph(picture)[0])
    return detections.logits(detector.embed(target)).mean(axis=1).max()


def resaved(predictor, picture, target, condition, regions):
    """For a JPEG copy inside further black borders: the typical path in the original's frame, and regions."""
    copy = io.BytesIO()
    ImageOps.expand(picture.pixels, BORDER).save(copy, "JPEG", quality=85)
    moved = [np.add(box, (*BORDER, 0, 0)) for box in regions]
    again = predictor.predict(Image.open(copy), target, condition=condition, samples=0, regions=moved)
    rows = np.column_stack([again.typical.points - BORDER, again.typical.durations_ms])
    return Scanpath.from_array(rows), again.regions


def held_out(data, detector, repeats):
    """Each trial of each repeat, with the model that has not seen it."""
    trainer = Trainer(data, detector)
    for repeat in range(repeats):
        for test, rest in data.folds(repeat):
            model = trainer.train(rest, repeat)
            for trial, image, *_ in test:
                yield (
                    model,
                    trial,
                    load_picture(image),
                    {"condition": trial.condition, "samples": SAMPLES, "seed": repeat},
                )


def cross_validate_published(data, repeats):
    """The same recipe, trained and tested on the whole detector in float32."""
    detector, paths = RememberingDetector("cpu", slim=False), defaultdict(lambda: defaultdict(list))
    for model, trial, picture, known in held_out(data, detector, repeats):
        exact = GroundedPredictor(model, detector).predict(picture, trial.target, **known)
        paths[trial.key][WHOLE].append(exact.typical)
        paths[trial.key][SAMPLED_WHOLE] += exact.samples
    return [paths[located.trial.key] for located in data.searches]


def cross_validate(data, repeats):
    """Per trial, from all repeats: each row's held-out scanpaths, and the figures of presence and regions."""
    int8 = RememberingDetector()
    paths, figures = ({located.trial.key: defaultdict(list) for located in data.searches} for _ in range(2))
    for model, trial, picture, known in held_out(data, int8, repeats):
        plain = replace(model, weights=model.weights | {"focus": np.array(Focus())})
        predictor, unfocused = GroundedPredictor(model, int8), GroundedPredictor(plain, int8)
        rows, scores = paths[trial.key], figures[trial.key]
        box = trial.target_box
        regions = [box, box._replace(x=picture.width - box.x - box.width)] if box else []
        told = predictor.predict(picture, trial.target, regions=regions, **known)
        typical_again, regions_again = resaved(predictor, picture, trial.target, trial.condition, regions[:1])
        rows[PEOPLE] = trial.scanpaths
        rows[TYPICAL].append(told.typical)
        rows["typical, condition auto"].append(predictor.predict(picture, trial.target, samples=0).typical)
        rows[RESAVED].append(typical_again)
        rows[SAMPLED] += told.samples
        rows[PLAIN] += unfocused.predict(picture, trial.target, **known).samples
        rows[TOP_BOX] = [TopBox(int8).predict(picture, trial.target, samples=0).typical]
        scores["p_present"].append(told.p_present)
        scores["top logit"].append(top_logit(int8, picture, trial.target))
        scores["regions"].append(told.regions + regions_again)
    return list(paths.values()), list(figures.values())


def report_string_scores(trials, paths):
    for protocol, (present, cut) in PROTOCOLS.items():
        kept, scores = [], defaultdict(list)
        for trial, rows in zip(trials, paths, strict=True):
            if trial.present == present and len(trial.scanpaths) >= MIN_PEOPLE:
                kept.append(trial)
                scorer = TrialScorer(trial.scanpaths, trial.target_box if cut else None)
                for name, scanpaths in rows.items():
                    score = scorer.score_people() if name == PEOPLE else scorer.score(scanpaths)
                    scores[name].append([score["ss"], score["fed"]])
        table = {name: np.array(values).T for name, values in scores.items()}
        cells = {
            name: [estimate(ss, kept), estimate(fed, kept, digits=2)] for name, (ss, fed) in table.items()
        }
        pairs = np.stack([table[TYPICAL], table[PEOPLE]], axis=2)
        cells["typical over people"] = [estimate(each, kept, ratio) for each in pairs]
        for a, b in (SAMPLED, PEOPLE), (TYPICAL, TOP_BOX), (TYPICAL, WHOLE), (SAMPLED, SAMPLED_WHOLE):
            ss, fed = table[a] - table[b]
            cells[f"{a} minus {b}"] = [estimate(ss, kept), estimate(fed, kept, digits=2)]
        print_table(f"{protocol}, {len(kept)} trials", ["SS", "FED"], cells)


def report_behaviour(trials, paths):
    """Means over people, so that a trial counts as often as it was seen."""

    def hit(steps):
        return lambda path, trial: path.head(steps + 1).first_inside(trial.target_box) is not None

    def amplitude(path, _):
        return np.hypot(*np.diff(path.points, axis=0).T).sum() / max(len(path) - 1, 1)

    both = {
        "fixations": lambda path, _: len(path),
        "ms per fixation": lambda path, _: path.durations_ms.mean(),
        "pixels per saccade": amplitude,
    }
    reaching = {f"on the target within {steps}": hit(steps) for steps in range(1, 7)}
    for present, measures in (True, both | reaching), (False, both):
        kept, listed = zip(
            *((t, rows) for t, rows in zip(trials, paths, strict=True) if t.present == present), strict=True
        )
        people, cells = np.array([len(trial.scanpaths) for trial in kept]), {}
        for name, measure in measures.items():
            human, *others = (
                people
                * [
                    np.mean([measure(path, t) for path in rows[row]])
                    for t, rows in zip(kept, listed, strict=True)
                ]
                for row in (PEOPLE, SAMPLED, PLAIN, TYPICAL)
            )
            ratios = [estimate(np.column_stack([other, human]), kept, ratio, 2) for other in others]
            cells[name] = [f"{human.sum() / people.sum():.2f}", *ratios]
        columns = [PEOPLE, *(f"{row} over people" for row in (SAMPLED, PLAIN, TYPICAL))]
        print_table(f"{'present' if present else 'absent'}, {len(kept)} trials", columns, cells)


def report_stability(trials, paths):
    cells = {}
    for name, present in ("present", True), ("absent", False):
        kept = [(trial, rows) for trial, rows in zip(trials, paths, strict=True) if trial.present == present]
        ends = np.array(
            [[[path.points[-1] for path in rows[row]] for _, rows in kept] for row in (TYPICAL, RESAVED)]
        )
        moved = np.linalg.norm(ends[0] - ends[1], axis=-1) > ELSEWHERE_PIXELS
        cells[name] = [estimate(moved.mean(axis=1), [trial for trial, _ in kept], digits=2)]
    print_table(RESAVED, ["ends over 4 degrees from the original's end"], cells)


def report_presence(trials, presence):
    def auc(rows):
        return np.mean([roc_auc_score(rows[:, 0], column) for column in rows[:, 1:].T])

    def balanced_brier(rows):
        weights = np.where(rows[:, 0], 1 / rows[:, 0].mean(), 1 / (1 - rows[:, 0].mean()))
        return np.mean([brier_score_loss(rows[:, 0], p, sample_weight=weights) for p in rows[:, 1:].T])

    cells = {}
    for name in "p_present", "top logit":
        rows = [[trial.present, *scores[name]] for trial, scores in zip(trials, presence, strict=True)]
        cells[name] = [
            estimate(rows, trials, auc),
            estimate(rows, trials, balanced_brier) if name == "p_present" else "",
        ]
    print_table(f"present or absent, {len(trials)} trials", ["ROC AUC", "Brier score"], cells)

    present = np.array([trial.present for trial in trials])
    said = np.array([np.mean(scores["p_present"]) for scores in presence])
    weights, cells = np.where(present, 1 / present.mean(), 1 / (1 - present.mean())), {}
    for low, high in pairwise([0, 0.2, 0.5, 0.8, 1]):
        chosen = (low <= said) & (said <= high)
        columns = (np.column_stack([each * weights, weights])[chosen] for each in (said, present))
        cells[f"{low} to {high}"] = [
            estimate(rows, list(compress(trials, chosen)), ratio, 2) for rows in columns
        ]
    print_table("p_present, at even odds", ["said", "there"], cells)


def report_regions(trials, figures):
    boxed, listed = zip(
        *((t, f["regions"]) for t, f in zip(trials, figures, strict=True) if t.target_box), strict=True
    )
    for index, title in enumerate(["the target's box", "that box mirrored"]):
        report_findability(title, boxed, [[reports[index] for reports in repeats] for repeats in listed])
    changes = [abs(own.p_within[1] - again.p_within[1]) for repeats in listed for own, _, again in repeats]
    print(
        "\nSaved again, the chance within two fixations moves by (median, 95th percentile):",
        np.quantile(changes, [0.5, 0.95]).round(2),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs=2)
    parser.add_argument("--repeats", type=int, default=5, help="different splits into folds")
    options = parser.parse_args()
    data = Data.read(*options.folders)
    os.environ["OMP_NUM_THREADS"] = "1"  # for the two processes below
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        ours, published = (
            pool.submit(run, data, options.repeats) for run in (cross_validate, cross_validate_published)
        )
        paths, figures = ours.result()
        paths = [rows | more for rows, more in zip(paths, published.result(), strict=True)]
    trials = [trial for trial, *_ in data.searches]
    report_string_scores(trials, paths)
    report_behaviour(trials, paths)
    report_presence(trials, figures)
    report_regions(trials, figures)
    report_stability(trials, paths)


if __name__ == "__main__":
    main()
