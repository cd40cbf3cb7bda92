"""Regions' figures beside what people did; a part of accuracy.py."""

from itertools import pairwise

import numpy as np
from held_out import estimate, print_table, ratio
from scipy.stats import spearmanr

from foveate.search.regions import STEPS, RegionReport

BINS = [0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.01]


def report_findability(title, trials, reports):
    """`reports` has, for each trial, those of one box from every repeat."""
    seen = [
        RegionReport.measure(each[0].box, trial.scanpaths)
        for trial, each in zip(trials, reports, strict=True)
    ]
    said = np.array([np.mean([report.p_within for report in each], axis=0) for each in reports])
    found = np.array([report.p_within for report in seen])
    people = np.array([len(trial.scanpaths) for trial in trials])[:, None].repeat(STEPS, axis=1)

    def weighted(values, chosen=slice(None), digits=2):
        owners = np.array(trials, object)[:, None].repeat(STEPS, axis=1)[chosen].ravel()
        rows = np.column_stack([(values * people)[chosen].ravel(), people[chosen].ravel()])
        return estimate(rows, owners, ratio, digits)

    cells = {}
    for low, high in pairwise(BINS):
        if (chosen := (low <= said) & (said < high)).any():
            cells[f"{low} to {high:.1f}"] = [
                weighted(said, chosen),
                weighted(found, chosen),
                str(people[chosen].sum()),
            ]
    print_table(f"{title}: chance within 1 to {STEPS} fixations", ["said", "people", "cases"], cells)

    def brier(chances):
        return weighted(found * (1 - chances) ** 2 + (1 - found) * chances**2, digits=3)

    timed = [
        (trial, [np.mean([each.time_ms for each in own]), real.time_ms])
        for trial, own, real in zip(trials, reports, seen, strict=True)
        if all(each.time_ms for each in (*own, real))
    ]
    owners, times = zip(*timed, strict=True)
    cells = {
        "Brier score": [brier(said)],
        "the same from people's mean rate at each step": [brier(np.average(found, 0, people))],
        f"time said over people's, {len(times)} trials": [estimate(times, owners, ratio, 2)],
        "their rank correlation": [estimate(times, owners, lambda rows: spearmanr(rows).statistic, 2)],
    }
    print_table(title, ["figure"], cells)
