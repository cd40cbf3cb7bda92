"""What each part of the default model's recipe adds, on held-out targets and images.

python benchmarks/model_parts.py COCO_SEARCH18 OSIE
"""

import argparse
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from held_out import Data, RememberingDetector, Trainer, estimate, print_table, ratio
from sklearn.metrics import roc_auc_score

from foveate.search.grounded import learner
from foveate.search.grounded.decisions import Decisions
from foveate.search.grounded.network import owlvit
from foveate.search.grounded.policy import Policy

PARTS = "searches without an image", "free viewing", "the vocabulary", "noise on the scores"


def held_out_scores(data, detector, without, repeats):
    """For each trial: its log-likelihood, its fixations, whether the target is there, and p_present."""
    imageless, viewed, words, noise = (part not in without for part in PARTS)
    data = Data(data.searches, data.imageless * imageless, data.viewed * viewed)
    no_words = {} if words else {"vocabulary": np.zeros((0, owlvit.EMBEDDING), np.float32)}
    trainer, rows = Trainer(data, detector, **no_words), {located.trial.key: [] for located in data.searches}
    for repeat in range(repeats):
        for test, rest in data.folds(repeat):
            with patch.object(learner, "SCORE_NOISE", learner.SCORE_NOISE * noise):
                model = trainer.train(rest, repeat)
            policy = Policy({name: torch.tensor(weight) for name, weight in model.weights.items()}, torch)
            for example in (each for each in trainer.examples_of(test) if not each.mirrored):
                count, chance = len(example.stops), model.p_present(example.candidates)
                likelihood = -Decisions([example]).mean_loss(policy) * count
                rows[example.trial.key].append([likelihood, count, example.trial.present, chance])
    return np.array(list(rows.values()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs=2)
    parser.add_argument("--repeats", type=int, default=2, help="different splits into folds")
    options = parser.parse_args()
    data, detector = Data.read(*options.folders), RememberingDetector(slim=False)
    trials, cells = [located.trial for located in data.searches], {}
    whole = held_out_scores(data, detector, (), options.repeats)
    for name, without in {"nothing": (), **{part: [part] for part in PARTS}, "all four": PARTS}.items():
        scores = held_out_scores(data, detector, without, options.repeats) if without else whole
        change = np.column_stack([(scores - whole)[..., 0].mean(axis=1), whole[:, 0, 1]])
        auc = np.mean([roc_auc_score(*repeat[:, 2:].T) for repeat in scores.swapaxes(0, 1)])
        cells[name] = [f"{ratio(scores.mean(axis=1)):.3f}", estimate(change, trials, ratio), f"{auc:.3f}"]
    print_table("without", ["log-likelihood per fixation", "its change", "ROC AUC of p_present"], cells)


if __name__ == "__main__":
    main()
