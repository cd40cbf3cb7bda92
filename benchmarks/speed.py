"""Time prediction through Python and the command line, beside the Gazeformer pipeline in the same run.

python benchmarks/speed.py IMAGES      IMAGES is a folder of photographs; each is saved again at every size
"""

import argparse
import copy
import itertools
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import torch
from gazeformer_cost import GazeformerCost
from PIL import Image
from timing import command_cost

import foveate

SIZES = {"usual": (1680, 1050), "small": (320, 240), "large": (6000, 4000)}
COLOURS = ["red", "white", "small", "old", "black", "large", "blue", "new", "green", "shiny"]
THINGS = [
    "mug",
    "dog",
    "backpack",
    "lamp",
    "book",
    "ball",
    "hat",
    "window",
    "shoe",
    "bicycle",
    "plate",
    "sign",
]
BASELINE = "Gazeformer, eager float32, 1680x1050 JPEG"
TABLE_IMAGES, TABLE_TARGETS = 100, 10


class Stopwatch:
    def __init__(self):
        self.seconds, self.peak_megabytes = defaultdict(list), defaultdict(int)

    def call(self, name, function, *arguments):
        time.sleep(0.05)  # lets the previous library's threads stop spinning
        start = time.perf_counter()
        result = function(*arguments)
        self.seconds[name].append(time.perf_counter() - start)
        return result

    def command(self, name, *arguments, per=1):
        seconds, peak = command_cost(Path(sys.executable).with_name("foveate"), *arguments)
        self.seconds[name].append(seconds / per)
        self.peak_megabytes[name] = max(self.peak_megabytes[name], peak)

    def report(self):
        baseline = statistics.median(self.seconds[BASELINE])
        print("| task | median ms | quartiles | speed-up | peak MB |\n|---|---|---|---|---|")
        for name, seconds in self.seconds.items():
            low, median, high = (value * 1000 for value in statistics.quantiles(seconds, method="inclusive"))
            peak = f"{self.peak_megabytes[name]:.0f}" if name in self.peak_megabytes else ""
            speed_up = baseline * 1000 / median
            print(f"| {name} | {median:.1f} | {low:.1f} to {high:.1f} | {speed_up:.1f}x | {peak} |")


def save_as(source, size, folder):
    path = folder / f"{source.stem}-{size}.jpg"
    with Image.open(source) as image:
        image.convert("RGB").resize(SIZES[size], Image.Resampling.BICUBIC).save(path, quality=90)
    return path


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path)
    parser.add_argument("--rounds", type=int, default=20, help="from 2 to 29")
    options = parser.parse_args()
    sources = sorted(options.images.glob("*.jpg"))
    # No phrase and no image comes twice, so nothing is answered from memory.
    targets = (" ".join(words) for words in itertools.product(COLOURS, THINGS))
    predictor, gazeformer = foveate.load_predictor(), GazeformerCost()
    tuned = copy.deepcopy(gazeformer).to(memory_format=torch.channels_last).tuned

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for index, source in enumerate(sources[: options.rounds + 1]):
            if index < 2:  # the first round only warms up
                watch = Stopwatch()
            usual, small, large = (save_as(source, size, folder) for size in SIZES)
            watch.call(BASELINE, gazeformer, usual)
            watch.call("Gazeformer, bfloat16 and channels last", tuned, usual)
            watch.call("Gazeformer, further target (no ResNet)", gazeformer.search, gazeformer.encode(usual))
            watch.call("Python, new 1680x1050 JPEG", predictor.predict, usual, next(targets))
            encoded = predictor.encode(usual)
            prediction = watch.call("Python, further target", predictor.predict, encoded, next(targets))
            watch.call("Python, new 320x240 JPEG", predictor.predict, small, next(targets))
            watch.call("Python, new 6000x4000 JPEG", predictor.predict, large, next(targets))
            watch.call("Python, saving the plot", prediction.plot, folder / "plot.png")
            watch.command("command, 1680x1050 JPEG", "predict", usual, "mug", "--json")
            watch.command("command, 6000x4000 JPEG", "predict", large, "mug", "--json")
            watch.command("command with --plot", "predict", usual, "mug", "--plot", folder / "plot.png")
            watch.command("command, --help", "--help")

        images = [save_as(source, "usual", folder) for source in sources[-TABLE_IMAGES:]]
        for count in (1, TABLE_TARGETS) * 2:
            rows = [f"{image.name},{thing}" for thing in THINGS[:count] for image in images]
            (folder / "trials.csv").write_text("\n".join(["image,target", *rows]))
            arguments = "predict", "--trials", folder / "trials.csv", "--out", folder / "out.jsonl"
            watch.command(
                f"--trials, {len(rows)} rows of {len(images)} images, per row", *arguments, per=len(rows)
            )
    watch.report()


if __name__ == "__main__":
    main()
