"""The paper's features beside pandas' reading, and scoring beside importing three libraries."""

import json
import shutil
from pathlib import Path

import pandas as pd
import polars as pl
from timing import Python, command, header, race

import foveate
from foveate.reading.gazere import gazere_sessions
from foveate.reading.paper.visits import paper_examples

EXAMPLES, ROUNDS = Path(__file__).parents[2] / "examples", 11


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


def time_features(gazere):
    files = sorted(gazere.glob("*/*/*.csv"))
    ours = {
        "Python": lambda _: paper_examples(list(gazere_sessions(gazere))),
        "command": command("relevance", "features", gazere, "--json"),
    }
    peers = {"pandas, only reading": lambda _: [pd.read_csv(file, sep="|") for file in files]}
    race(f"the paper's features for gazeRE's {len(files)} files", ours, peers, ROUNDS)
    ours = {
        "Python": lambda _: foveate.train_relevance(gazere, "model.json"),
        "command": command("relevance", "train", gazere, "--out", "model.json"),
    }
    race("training on them", ours, rounds=1, warm_up=False)
    ours = {
        "Python": lambda _: foveate.evaluate_relevance(gazere, protocol="new-reader"),
        "command": command("relevance", "evaluate", gazere, "--protocol", "new-reader"),
    }
    race("evaluating on new readers", ours, rounds=1, warm_up=False)


def time_scoring(name, recording, layout):
    ours = {
        "command": command("relevance", "score", recording, "--layout", layout, "--report", "report.html"),
        "Python": lambda _: foveate.score_relevance(recording, layout).save_report("report.html"),
    }
    imports = {
        "the command against importing NumPy, Polars and scikit-learn": Python(
            "-c", "import numpy, polars, sklearn"
        )
    }
    race(f"scoring {name}, with a report", ours, imports)


def time_table(rows, recording, layout):
    for number in range(rows):
        Path(f"{rows}-{number}.csv").hardlink_to(recording)
    lines = [f"reader {number % 20},{rows}-{number}.csv,{layout}" for number in range(rows)]
    Path("trials.csv").write_text("\n".join(["reader,recording,layout", *lines]))
    ours = {
        "Python": lambda _: foveate.score_relevance_trials("trials.csv").to_records(),
        "command": command("relevance", "score", "--trials", "trials.csv", "--json"),
    }
    race(f"a table of {rows:,} such minutes", ours, rounds=1, warm_up=False)


def main(data):
    for archive in (data / "gazere").glob("*.tar.xz"):
        shutil.unpack_archive(archive, "gazere", filter="data")
    header()
    time_features(Path("gazere"))
    minute = long_reading(Path(), 1)
    time_scoring("a minute's reading", *minute)
    time_scoring("an hour's, of 320 paragraphs", *long_reading(Path(), 64))
    for rows in 100, 1000:
        time_table(rows, *minute)
