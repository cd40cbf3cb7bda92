"""How far the marks and probabilities during a reading agree with its final result. No ratings are used.

python benchmarks/live_accuracy.py GAZERE      The marks' delays were chosen on readers A*; this takes the B*.
"""

import argparse
import math
from collections import defaultdict
from pathlib import Path

import numpy as np

import foveate
from foveate.reading.gazere import gazere_sessions

MARKS = "emphasised", "folded"


def follow(session):
    """Each figure's part and whole."""
    [trial] = session.trials()
    stream = foveate.RelevanceStream(session.layout, screen=trial.screen.pixels)
    updates = (stream.push(*chunk) for chunk in foveate.replay(trial, math.inf))
    history = [update.paragraphs for update in updates if update and update.paragraphs]
    stream.finish()
    offline = foveate.score_relevance(session.load(), session.layout).to_records()
    chances = [
        [row["probability"] for row in rows] for rows in (history[-1], stream.current.paragraphs, offline)
    ]
    figures = {
        "results that equal the offline one": (chances[1] == chances[2], 1),
        "distance of the last update from the result": (abs(np.subtract(*chances[:2])).sum(), len(offline)),
    }
    for mark in MARKS:
        shown = np.array([[row[mark] for row in rows] for rows in history])
        ever, final = shown.any(axis=0), np.array([row[mark] for row in stream.current.paragraphs])
        figures |= {
            f"{mark} at some time while reading": (ever.sum(), len(ever)),
            f"{mark} in the result": (final.sum(), len(ever)),
            f"{mark} in the result, among those marked while reading": ((ever & final).sum(), ever.sum()),
            f"{mark}, and then not, while reading": ((shown[:-1] & ~shown[1:]).any(axis=0).sum(), len(ever)),
        }
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gazere", type=Path)
    totals = defaultdict(lambda: defaultdict(lambda: np.zeros(2)))
    for session in gazere_sessions(parser.parse_args().gazere):
        if session.corpus == "GoogleNQ" and session.reader.startswith("B"):
            for name, counts in follow(session).items():
                totals[name][session.reader] += counts
    for name, readers in totals.items():
        counts = np.array(list(readers.values()))
        drawn = np.random.default_rng(0).choice(counts, (2000, len(counts))).sum(axis=1)
        low, high = np.percentile(drawn[:, 0] / drawn[:, 1], [2.5, 97.5])
        part, whole = counts.sum(axis=0)
        print(
            f"{name}: {part / whole:.3f} ({low:.3f} to {high:.3f}) of {whole:.0f}, from {len(counts)} readers"
        )


if __name__ == "__main__":
    main()
