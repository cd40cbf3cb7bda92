"""Cross-validate the grounded model by image, beside people, a baseline and the float32 detector.

python benchmarks/accuracy.py DATA      DATA holds present.json, absent.json and images/
"""

import argparse
import io
from collections import defaultdict
from pathlib import Path

import numpy as np
import xxhash
from PIL import Image, ImageOps
from sklearn.metrics import brier_score_loss, roc_auc_score

from foveate import Scanpath
from foveate.metrics import TrialScorer, bootstrap_interval
from foveate.metrics.trial import MAX_FIXATIONS
from foveate.search.baselines import TopBox
from foveate.search.datasets import trials_with_images
from foveate.search.fitting import fit
from foveate.search.grounded.detector import Detector
from foveate.search.grounded.examples import make_examples
from foveate.search.grounded.learner import GroundedLearner
from foveate.search.grounded.photograph import place_photograph
from foveate.search.grounded.predictor import GroundedPredictor
from foveate.search.options import TrainingOptions
from foveate.search.pictures import load_picture

FOLDS = 5
MIN_PEOPLE = 5
SAMPLES = 20
PROTOCOLS = {
    "present, cut at the target": (True, True),
    "present, full": (True, False),
    "absent": (False, False),
}
PEOPLE, TYPICAL, FLOAT32 = "people", "typical", "typical, float32 detector"
SAMPLED, SAMPLED_FLOAT32, TOP_BOX = "samples", "samples, float32 detector", "top box twice"
RESAVED, BORDER = "typical, more borders and saved again", (213, 77)
ELSEWHERE_PIXELS = 125  # four degrees


class RememberingDetector(Detector):
    """The detector is frozen, so every fold can share its work."""

    def __init__(self, torch_device=None):
        super().__init__(torch_device)
        self._seen = {}

    def detect(self, photograph):
        key = xxhash.xxh3_128_digest(photograph.tobytes())
        if key not in self._seen:
            self._seen[key] = super().detect(photograph)
        return self._seen[key]


def top_logit(detector, picture, target):
    detections = detector.detect(place_photograph(picture)[0])
    return detections.logits(detector.embed(target)).mean(axis=1).max()


def resaved_typical(predictor, picture, target, condition):
    """The typical scanpath for a JPEG copy inside further black borders, in the original's frame."""
    copy = io.BytesIO()
    ImageOps.expand(picture.pixels, BORDER).save(copy, "JPEG", quality=85)
    typical = predictor.predict(Image.open(copy), target, condition=condition, samples=0).typical
    return Scanpath.from_array(np.column_stack([typical.points - BORDER, typical.durations_ms]))


def cross_validate(trials, repeats, with_float32):
    """Per trial: each row's held-out scanpaths from all repeats, and presence scores."""
    int8 = RememberingDetector()
    float32 = RememberingDetector("cpu") if with_float32 else None
    examples = make_examples(trials, int8)
    images = sorted({trial.image for trial, *_ in trials})
    paths, presence = [defaultdict(list) for _ in trials], [defaultdict(list) for _ in trials]
    for repeat in range(repeats):
        for held_out in map(
            set, np.array_split(np.random.default_rng(100 + repeat).permutation(images), FOLDS)
        ):
            options = TrainingOptions.checked(seed=repeat)
            learner = GroundedLearner([e for e in examples if e.trial.image not in held_out], [], options)
            model = learner.model(fit(learner, options).weights, {})
            predictor = GroundedPredictor(model, int8)
            reference = float32 and GroundedPredictor(model, float32)
            for (trial, image, *_), rows, scores in zip(trials, paths, presence, strict=True):
                if trial.image not in held_out:
                    continue
                picture = load_picture(image)
                known = {
                    "condition": "present" if trial.present else "absent",
                    "samples": SAMPLES,
                    "seed": repeat,
                }
                told = predictor.predict(picture, trial.target, **known)
                baseline = TopBox(int8).predict(picture, trial.target, samples=0).typical
                rows[PEOPLE] = trial.scanpaths
                rows[TYPICAL].append(told.typical)
                rows["typical, condition auto"].append(
                    predictor.predict(picture, trial.target, samples=0).typical
                )
                rows[RESAVED].append(resaved_typical(predictor, picture, trial.target, known["condition"]))
                rows[SAMPLED] += told.samples
                rows[TOP_BOX] = [baseline]
                scores["p_present"].append(told.p_present)
                scores["top logit"].append(top_logit(int8, picture, trial.target))
                if reference:
                    exact = reference.predict(picture, trial.target, **known)
                    rows[FLOAT32].append(exact.typical)
                    rows[SAMPLED_FLOAT32] += exact.samples
    return paths, presence


def estimate(values, trials, statistic=np.mean, digits=3):
    if np.isnan(values).all():
        return ""
    low, high = bootstrap_interval(values, [trial.image for trial in trials], statistic)
    return f"{statistic(np.array(values)):.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def print_table(title, columns, rows):
    print(f"\n| {title} | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |")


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
        for a, b in (TYPICAL, PEOPLE), (TYPICAL, TOP_BOX), (TYPICAL, FLOAT32), (SAMPLED, SAMPLED_FLOAT32):
            if b in table:
                ss, fed = table[a] - table[b]
                cells[f"{a} minus {b}"] = [estimate(ss, kept), estimate(fed, kept, digits=2)]
        print_table(f"{protocol}, {len(kept)} trials", ["SS", "FED"], cells)


def report_behaviour(trials, paths):
    def hit(steps):
        return lambda path, trial: path.head(steps + 1).first_inside(trial.target_box) is not None

    both = {
        "fixations": (lambda path, _: len(path), 1),
        "ms per fixation": (lambda path, _: path.durations_ms.mean(), 0),
    }
    reaching = {"reaches the target": (hit(MAX_FIXATIONS - 1), 2), "with the first saccade": (hit(1), 2)}
    for present, measures in (True, reaching | both), (False, both):
        kept = [(trial, rows) for trial, rows in zip(trials, paths, strict=True) if trial.present == present]
        cells = {
            name: [
                estimate(
                    [np.mean([measure(path, trial) for path in rows[name]]) for trial, rows in kept],
                    [trial for trial, _ in kept],
                    digits=digits,
                )
                for measure, digits in measures.values()
            ]
            for name in kept[0][1]
            if "float32" not in name
        }
        print_table(f"{'present' if present else 'absent'}, {len(kept)} trials", list(measures), cells)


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
    for name in presence[0]:
        rows = [[trial.present, *scores[name]] for trial, scores in zip(trials, presence, strict=True)]
        cells[name] = [
            estimate(rows, trials, auc),
            estimate(rows, trials, balanced_brier) if name == "p_present" else "",
        ]
    print_table(f"present or absent, {len(trials)} trials", ["ROC AUC", "Brier score"], cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--repeats", type=int, default=5, help="different splits into folds")
    parser.add_argument("--no-float32", action="store_true", help="skip the comparison with PyTorch")
    options = parser.parse_args()
    files = [options.data / "present.json", options.data / "absent.json"]
    located = trials_with_images(files, options.data / "images")
    paths, presence = cross_validate(located, options.repeats, not options.no_float32)
    trials = [trial for trial, *_ in located]
    report_string_scores(trials, paths)
    report_behaviour(trials, paths)
    report_presence(trials, presence)
    report_stability(trials, paths)


if __name__ == "__main__":
    main()
