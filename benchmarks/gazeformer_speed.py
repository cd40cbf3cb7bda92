"""Time Foveate's Gazeformer: training with and without a shared encoding, and prediction beside PyTorch.

python benchmarks/gazeformer_speed.py DATA MODEL      MODEL is a full-size Gazeformer from `foveate train`
"""

import argparse
import copy
import subprocess
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from gazeformer_cost import GazeformerCost
from timing import timed

import foveate
from foveate.progress import untracked
from foveate.search.datasets import trials_with_images
from foveate.search.gazeformer.learner import GazeformerLearner
from foveate.search.options import TrainingOptions
from foveate.search.team import ALONE

ROUNDS, SAMPLES, TRIALS_PER_BATCH = 7, 10, 3


def medians(tasks):
    """The tasks take turns; the first round warms up."""
    seconds = {name: [] for name in tasks}
    for round_number in range(ROUNDS + 1):
        for name, task in tasks.items():
            time.sleep(0.05)  # lets the previous library's threads stop spinning
            seconds[name].append(timed(partial(task, round_number))[0])
    return {name: np.median(values[1:]) for name, values in seconds.items()}


def time_training(trials):
    trials = list({t.path: t for t in trials if len(t.trial.scanpaths) == 10}.values())[:TRIALS_PER_BATCH]
    learner = GazeformerLearner.prepare(trials, [], TrainingOptions.checked("gazeformer"), untracked, ALONE)
    [shared] = learner.shuffled_batches()
    alone = [
        replace(e, people=[1], fixations=e.fixations[[n]], valid=e.valid[[n]])
        for e in shared
        for n in range(10)
    ]

    def step(batch):
        learner.optimiser.zero_grad()
        learner.backward(batch)
        learner.optimiser.step()

    times = medians({"once per image": lambda _: step(shared), "once per scanpath": lambda _: step(alone)})
    print("| training: the image is encoded | scanpaths per second | speed-up |\n|---|---|---|")
    for name, seconds in times.items():
        print(f"| {name} | {len(alone) / seconds:.1f} | {times['once per scanpath'] / seconds:.1f}x |")


def time_prediction(images, model):
    published, predictor = GazeformerCost(), foveate.load_predictor(model)
    tuned = copy.deepcopy(published).to(memory_format=torch.channels_last).tuned

    def per_sample(number):
        features = published.encode(images[number])
        return [published.search(features) for _ in range(SAMPLES)]

    command = [sys.executable, "-m", "foveate", "predict", "--model", model, "--json"]
    times = medians(
        {
            "PyTorch, the network once per sample, as the authors run it": per_sample,
            "PyTorch, the network once": lambda n: published(images[n]),
            "PyTorch, the network once, bfloat16 and channels last": lambda n: tuned(images[n]),
            "Python, new image and phrase": lambda n: predictor.predict(images[n], f"cup {n}"),
            "Python, further phrase": lambda n: predictor.predict(images[n], f"fork {n}"),
            "Python, further phrase, 1,000 samples": lambda n: predictor.predict(
                images[n], f"tv {n}", samples=1000
            ),
            "command": lambda n: subprocess.run(
                [*command, images[n], "cup"], check=True, capture_output=True
            ),
        }
    )
    print("\n| prediction, ten samples | median ms | speed-up |\n|---|---|---|")
    for name, seconds in times.items():
        print(f"| {name} | {1000 * seconds:.0f} | {next(iter(times.values())) / seconds:.1f}x |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("model", type=Path)
    options = parser.parse_args()
    trials = trials_with_images([options.data / "present.json"], options.data / "images")
    time_training(trials)
    time_prediction(sorted({located.path for located in trials}), options.model)


if __name__ == "__main__":
    main()
