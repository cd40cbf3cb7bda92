"""Foveate's own Gazeformer at full size, and training."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
from photographs import USUAL, new_phrases, new_pictures
from published import GazeformerCost
from timing import command, header, race

import foveate
from foveate.progress import untracked
from foveate.search.datasets import trials_with_images
from foveate.search.gazeformer.learner import GazeformerLearner
from foveate.search.options import TrainingOptions
from foveate.search.team import ALONE

ROUNDS, PEOPLE, TRIALS_PER_BATCH = 5, 10, 3


def time_step(trials):
    """Returns the model, whose weights do not change its speed."""
    trials = list({t.path: t for t in trials if len(t.trial.scanpaths) == PEOPLE}.values())[:TRIALS_PER_BATCH]
    learner = GazeformerLearner.prepare(trials, [], TrainingOptions.checked("gazeformer"), untracked, ALONE)
    [shared] = learner.shuffled_batches()
    alone = [
        replace(e, people=[1], fixations=e.fixations[[n]], valid=e.valid[[n]])
        for e in shared
        for n in range(PEOPLE)
    ]

    def step(batch):
        learner.optimiser.zero_grad()
        learner.backward(batch)
        learner.optimiser.step()

    peers = {"the image encoded for each": lambda _: step(alone)}
    race("Gazeformer's training, per scanpath", {"Python": lambda _: step(shared)}, peers, 3, len(alone))
    return learner.model({name: weight.detach().numpy() for name, weight in learner.weights.items()}, {})


def time_prediction(paths):
    published, predictor, phrases = GazeformerCost(), foveate.load_predictor("model"), new_phrases()
    ours = {
        "Python": lambda n: predictor.predict(paths[n], next(phrases)),
        "command": command("predict", paths.__getitem__, "cup", "--model", "model", "--json"),
    }
    pipelines = {"eager": published} | published.autocast()
    peers = {name: lambda n, peer=peer: peer(paths[n]) for name, peer in pipelines.items()}
    race("Gazeformer, a new picture", ours, peers, ROUNDS)
    encoded, features = predictor.encode(paths[0]), published.encode(paths[0])
    further = {"Python": lambda _: predictor.predict(encoded, next(phrases))}
    race("Gazeformer, a further target", further, {"eager": lambda _: published.search(features)}, ROUNDS)


def time_grounded_training(coco, trials):
    records = json.loads((coco / "present.json").read_text())
    for count in 15, 150:
        names = set(np.unique([located.trial.image for located in trials])[:count])
        Path("some.json").write_text(json.dumps([each for each in records if each["name"] in names]))
        ours = {
            "Python": lambda _: foveate.train(["some.json"], coco / "images", "grounded"),
            "command": command(
                "train", "--human", "some.json", "--images", coco / "images", "--out", "grounded"
            ),
        }
        race(f"training the default model, {count} cached pictures", ours, rounds=1)


def main(data):
    coco = data / "coco-search18"
    trials = trials_with_images([coco / "present.json"], coco / "images")
    header()
    time_step(trials).save(Path("model"))
    time_prediction(new_pictures(data, USUAL, ROUNDS + 2))
    time_grounded_training(coco, trials)
