"""Time reading and detection beside pymovements, on EyeLink files from 18 seconds to ten hours.

python benchmarks/fixation_speed.py SAMPLE.asc      it needs: pip install pymovements

The files repeat the gaze and events of a monocular 500 Hz sample at 1 kHz, without remote mode's columns,
which pymovements cannot read.
"""

import argparse
import re
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pymovements
from timing import command_cost, timed

import foveate

MINUTE = 60_000


def write_asc(sample, path, milliseconds):
    lines = sample.read_text().splitlines()
    start = next(number for number, line in enumerate(lines) if line.startswith("SAMPLES")) + 1
    body = [line for line in lines[start:] if re.match(r"\d|[SE](FIX|SACC)", line)]
    time = origin = int(body[0].split()[0])
    with path.open("w") as file:
        file.write("\n".join(lines[:start]).replace(" 500", " 1000").replace("HTARGET\t", "") + "\n")
        while time < origin + milliseconds:
            for line in body:
                if line[0].isdigit():
                    gaze = "\t".join(["", *line.split("\t")[1:4], "..."])
                    file.write(f"{time}{gaze}\n{time + 1}{gaze}\n")
                    time += 2
                else:
                    file.write(f"{line}\n")
        file.write(f"END\t{time} \tSAMPLES\tEVENTS\tRES\t  36.39\t  36.07\n")
    return path


def compare(name, path):
    def report(task, own, peer):
        print(f"| {task}, {name} | {1000 * own:.1f} | {1000 * peer:.0f} | {peer / own:.0f}x |")

    own, recording = timed(lambda: foveate.read_recording(path), 5)
    report("reading", own, timed(lambda: pymovements.gaze.from_asc(path), 3)[0])
    [trial] = recording.trials
    degrees, times = (
        np.column_stack([trial.x, trial.y]) / trial.screen.pixels_per_degree,
        trial.time_ms.astype(int),
    )

    def peer_ivt():
        speeds = np.gradient(degrees, axis=0) * 1000
        return pymovements.events.ivt(speeds, times, velocity_threshold=30)

    own, _ = timed(lambda: foveate.detect_fixations(recording, dispersion=1, min_duration_ms=100), 5)
    peer, _ = timed(
        lambda: pymovements.events.idt(degrees, times, minimum_duration=100, dispersion_threshold=1)
    )
    report("I-DT", own, peer)
    report("the default, against I-DT", timed(lambda: foveate.detect_fixations(recording), 5)[0], peer)
    own, _ = timed(lambda: foveate.detect_fixations(recording, velocity=30), 5)
    report("I-VT", own, timed(peer_ivt, 3)[0])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sample", type=Path)
    sample = parser.parse_args().sample
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        print("| Python | ms | pymovements' ms | speed-up |\n|---|---|---|---|")
        short = write_asc(sample, Path(folder, "short.asc"), 1)
        compare("18 seconds", short)
        compare("ten minutes", write_asc(sample, Path(folder, "a.asc"), 10 * MINUTE))

        print("\n| command | seconds | peak MB |\n|---|---|---|")
        peer = "import sys, pymovements; pymovements.gaze.from_asc(sys.argv[1])"
        print(
            "| pymovements, only reading 18 seconds | {:.2f} | {:.0f} |".format(
                *command_cost("-c", peer, short)
            )
        )
        for name, minutes in ("18 seconds", 0), ("one hour", 60), ("ten hours", 600):
            path = write_asc(sample, Path(folder, "a.asc"), minutes * MINUTE) if minutes else short
            cost = np.median(
                [command_cost("-m", "foveate", "fixations", path, "--json") for _ in range(3)], axis=0
            )
            print("| {} | {:.2f} | {:.0f} |".format(name, *cost))

    [trial] = foveate.read_recording(sample).trials
    stream, samples = (
        foveate.FixationStream(trial.screen),
        list(zip(trial.time_ms, trial.x, trial.y, strict=True)),
    )
    seconds, _ = timed(lambda: [stream.push(*one) for one in samples])
    print(f"\nA stream, one sample at a time: {1e6 * seconds / len(samples):.0f} microseconds each")


if __name__ == "__main__":
    main()
