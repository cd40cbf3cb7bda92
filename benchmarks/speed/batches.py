"""Tables of trials, in one process and on two Dask workers of this machine."""

import logging
from pathlib import Path

from distributed import LocalCluster
from photographs import USUAL, new_phrases, new_pictures
from published import GazeformerCost
from timing import Call, command, header, race

import foveate


def write_table(paths, targets):
    phrases = [phrase for phrase, _ in zip(new_phrases(), range(targets), strict=False)]
    rows = [f"{path},{phrase}" for phrase in phrases for path in paths]
    Path("trials.csv").write_text("\n".join(["image,target", *rows]))
    return len(rows)


def predicting(*options):
    return command("predict", "--trials", "trials.csv", "--out", "out.jsonl", *options)


def main(data):
    paths, predictor, published = new_pictures(data, USUAL, 400), foveate.load_predictor(), GazeformerCost()
    header("ms (MB) per row")
    race(
        "for scale: one picture",
        {"Python": lambda n: predictor.predict(paths[-n], "mug")},
        {"eager": lambda n: published(paths[-n])},
    )
    for images, targets, rounds in (40, 1, 3), (400, 1, 1), (40, 10, 1):
        rows = write_table(paths[:images], targets)
        ours = {
            "Python": lambda _: foveate.predict_trials("trials.csv", "out.jsonl", predictor),
            "command": predicting(),
        }
        race(f"{rows} rows of {images} pictures", ours, rounds=rounds, per=rows, warm_up=False)

    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": logging.ERROR}
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster:
        address, pids = cluster.scheduler_address, tuple(nanny.pid for nanny in cluster.workers.values())
        for images, targets in (400, 1), (40, 10):
            rows = write_table(paths[:images], targets)
            shared = Call(
                lambda _: foveate.predict_trials("trials.csv", "out.jsonl", scheduler=address), pids
            )
            ours = {"Python": shared, "command": predicting("--scheduler", address)}
            race(f"{rows} rows of {images} pictures, on two workers", ours, rounds=1, per=rows, warm_up=False)
