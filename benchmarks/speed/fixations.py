"""Reading and detection beside pymovements, on EyeLink files from 18 seconds to ten hours.

The files repeat the gaze and events of a monocular 500 Hz sample at 1 kHz, without remote mode's columns,
which pymovements cannot read.
"""

import re
import warnings
from pathlib import Path

import numpy as np
import pymovements
from timing import command, header, race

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


def time_steps(name, path):
    recording = foveate.read_recording(path)
    [trial] = recording.trials
    degrees = np.column_stack([trial.x, trial.y]) / trial.screen.pixels_per_degree
    times = trial.time_ms.astype(int)

    def compare(task, ours, peer):
        race(
            f"{task}, {name}",
            {"Python": lambda _: ours()},
            {"pymovements": lambda _: peer()},
            3,
            warm_up=False,
        )

    compare("reading", lambda: foveate.read_recording(path), lambda: pymovements.gaze.from_asc(path))
    compare(
        "I-DT",
        lambda: foveate.detect_fixations(recording, dispersion=1, min_duration_ms=100),
        lambda: pymovements.events.idt(degrees, times, minimum_duration=100, dispersion_threshold=1),
    )
    compare(
        "I-VT",
        lambda: foveate.detect_fixations(recording, velocity=30),
        lambda: pymovements.events.ivt(np.gradient(degrees, axis=0) * 1000, times, velocity_threshold=30),
    )


def time_whole(name, path, rounds):
    ours = {
        "Python": lambda _: foveate.detect_fixations(foveate.read_recording(path)),
        "command": command("fixations", path, "--json"),
    }
    race(f"reading and the default detector, {name}", ours, rounds=rounds, warm_up=False)


def main(data):
    sample = data / "trackers/eyelink-remote-reading.asc"
    warnings.simplefilter("ignore")
    header()
    for name, minutes in ("18 seconds", 0), ("ten minutes", 10), ("an hour", 60), ("ten hours", 600):
        path = write_asc(sample, Path("gaze.asc"), minutes * MINUTE or 1)
        if minutes < 60:
            time_steps(name, path)
        if minutes != 10:
            time_whole(name, path, 1 if minutes > 60 else 3)

    [trial] = foveate.read_recording(sample).trials
    samples = list(zip(trial.time_ms, trial.x, trial.y, strict=True))

    def one_by_one(_):
        stream = foveate.FixationStream(trial.screen)
        return [stream.push(*one) for one in samples]

    race("a stream, for each single sample", {"Python": one_by_one}, per=len(samples))
