"""Time the paper's features beside pandas' reading, and scoring beside importing three libraries.

python benchmarks/relevance_speed.py GAZERE
"""

import argparse
import json
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from timing import command_cost, timed

import foveate
from foveate.reading.gazere import gazere_sessions
from foveate.reading.paper.visits import paper_examples

EXAMPLES, ROUNDS = Path(__file__).parent.parent / "examples", 11


def long_reading(folder, times):
    """The example again and again, as a page that is so many times as long."""
    gaze, layout = (
        pl.read_csv(EXAMPLES / "simulated-reading.tsv", separator="\t"),
        json.loads((EXAMPLES / "page.json").read_text()),
    )
    span, height = gaze["time_ms"].max() + 17, layout["height"]
    parts = (
        gaze.with_columns(pl.col("time_ms") + n * span, pl.col("scroll_y") + n * height) for n in range(times)
    )
    pl.concat(parts).write_csv(folder / f"{times}.csv")
    boxes = [
        p | {"id": f"{n}{p['id']}", "y": p["y"] + n * height}
        for n in range(times)
        for p in layout["paragraphs"]
    ]
    (folder / f"{times}.json").write_text(
        json.dumps(layout | {"height": times * height, "paragraphs": boxes})
    )
    return folder / f"{times}.csv", folder / f"{times}.json"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gazere", type=Path)
    gazere = parser.parse_args().gazere
    files = sorted(gazere.glob("*/*/*.csv"))
    with tempfile.TemporaryDirectory() as name:
        short, long = long_reading(Path(name), 1), long_reading(Path(name), 64)

        def command(*arguments):
            return lambda: command_cost("-m", "foveate", "relevance", *arguments)[0]

        def call(work):
            return lambda: timed(work)[0]

        groups = [
            {
                f"pandas reads gazeRE's {len(files)} files": call(
                    lambda: [pd.read_csv(f, sep="|") for f in files]
                ),
                "loading them and the 17 features, in Python": call(
                    lambda: paper_examples(list(gazere_sessions(gazere)))
                ),
                "the same as a command": command("features", gazere, "--json"),
            },
            {
                "importing NumPy, Polars and scikit-learn": lambda: command_cost(
                    "-c", "import numpy, polars, sklearn"
                )[0],
                "scoring a minute's reading, as a command": command("score", short[0], "--layout", short[1]),
                "with a report": command(
                    "score", short[0], "--layout", short[1], "--report", Path(name, "r.html")
                ),
                "an hour's reading of 320 paragraphs": command("score", long[0], "--layout", long[1]),
                "the minute, in Python": call(lambda: foveate.score_relevance(*short)),
                "the hour, in Python": call(lambda: foveate.score_relevance(*long)),
            },
        ]
        print("| task | median seconds | against the first |\n|---|---|---|")
        for tasks in groups:
            seconds = defaultdict(list)
            for _ in range(ROUNDS):
                for title, task in tasks.items():
                    seconds[title].append(task())
            medians = {title: np.median(values) for title, values in seconds.items()}
            for title, median in medians.items():
                print(f"| {title} | {median:.3f} | {median / next(iter(medians.values())):.2f} |")


if __name__ == "__main__":
    main()
