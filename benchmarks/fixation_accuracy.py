"""Agreement with experts on which samples are fixations, tuning the default on other recordings.

python benchmarks/fixation_accuracy.py DATA      DATA holds Lund2013's tables time_ms,x,y,coder_mn,coder_ra
"""

import argparse
import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

import foveate
from foveate.gaze.fixations import TrialFixations
from foveate.gaze.settings import Settings
from foveate.metrics import bootstrap_interval

GEOMETRY = {"screen": "1024x768", "screen_cm": "38x30", "distance_cm": 67}
GRID = {
    "speed": (15, 20, 30),
    "speed_per_noise": (2, 2.5, 3, 4),
    "half_window": (2, 3, 5),
    "spread_per_noise": (1.5, 2, 3),
    "merge": (0.3, 0.5),
    "merge_per_noise": (0.7, 1, 1.5),
    "settle_steps": (2, 4, 8),
}
# Every so many samples are kept, and noise of this many degrees is added.
TRACKERS = {
    "500 Hz, as recorded": (1, 0),
    "250 Hz": (2, 0),
    "125 Hz, 0.1 deg": (4, 0.1),
    "62 Hz, 0.3 deg": (8, 0.3),
    "31 Hz, 0.7 deg": (16, 0.7),
}


def counts(labelled, found):
    """Both, only the first, only the second, neither."""
    return np.bincount(2 * ~labelled + ~found, minlength=4)


def kappa(rows):
    """Cohen's, of all the samples together."""
    total = np.atleast_2d(rows)[:, :4].sum(axis=0)
    both, first, second, neither = total / total.sum()
    chance = (both + first) * (both + second) + (second + neither) * (first + neither)
    return (both + neither - chance) / (1 - chance)


def agreement(recordings, settings, every=1, noise=0):
    """For each recording, the counts against both experts, and how many fixations were found."""
    rows, rng = [], np.random.default_rng(0)
    for trial, experts in recordings:
        x, y = (
            axis[::every] + rng.normal(0, noise * scale, len(axis[::every]))
            for axis, scale in zip((trial.x, trial.y), trial.screen.pixels_per_degree, strict=True)
        )
        fixations = TrialFixations.detect(
            replace(trial, time_ms=trial.time_ms[::every], x=x, y=y), settings
        ).fixations
        edges = [edge for each in fixations for edge in (each.start_ms, each.start_ms + each.duration_ms)]
        found = np.searchsorted(edges, trial.time_ms, "right") % 2 == 1
        rows.append([*sum(counts(expert, found) for expert in experts), len(fixations)])
    return np.array(rows)


def estimate(rows):
    return "{:.3f} ({:.3f} to {:.3f})".format(kappa(rows), *bootstrap_interval(rows, range(len(rows)), kappa))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    recordings = []
    for path in sorted(parser.parse_args().data.glob("*.csv")):
        experts = pl.read_csv(path, columns=["coder_mn", "coder_ra"]).to_numpy().T == 1
        recordings.append((foveate.read_recording(path, **GEOMETRY).trials[0], experts))

    default = Settings.checked()
    choices = [
        dict(zip(GRID, map(float, values), strict=True)) for values in itertools.product(*GRID.values())
    ]
    tunings = [replace(default, thresholds=default.thresholds._replace(**choice)) for choice in choices]
    table = np.array([[agreement(recordings, t, *tracker) for tracker in TRACKERS.values()] for t in tunings])

    def best(left_out=()):
        """By the mean kappa over all the trackers."""
        return np.argmax([sum(map(kappa, rows)) for rows in np.delete(table, list(left_out), axis=2)])

    held_out = np.stack([table[best([index]), :, index] for index in range(len(recordings))], axis=1)
    marked = sum((np.diff(experts.astype(int), prepend=0) == 1).sum() for _, experts in recordings) / 2
    print(f"Best on all recordings: {choices[best()]}. Is it the default? {tunings[best()] == default}")
    print(
        f"The experts: {estimate([counts(*experts) for _, experts in recordings])}, {marked:.0f} fixations\n"
    )
    print("| tracker | auto, held out | its fixations | idt | ivt |\n|---|---|---|---|---|")
    for (name, tracker), rows in zip(TRACKERS.items(), held_out, strict=True):
        others = (
            estimate(agreement(recordings, Settings.checked(method), *tracker)) for method in ("idt", "ivt")
        )
        print(f"| {name} | {estimate(rows)} | {rows[:, 4].sum()} | {' | '.join(others)} |")


if __name__ == "__main__":
    main()
