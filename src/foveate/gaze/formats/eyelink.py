"""EyeLink's ASC, as SR Research's edf2asc writes it. Each START to END is a trial."""

import math
import re
from dataclasses import replace
from pathlib import PureWindowsPath

import polars as pl

from foveate.errors import InputError, excerpt
from foveate.gaze.assembly import Assembly, Draft
from foveate.gaze.formats.eyes import EYES, Gaze
from foveate.gaze.screen import Screen
from foveate.gaze.sources import LINE
from foveate.gaze.text_files import TextFile, split_cells
from foveate.scanpath import Box

# Time, then x, y and pupil for each eye that is tracked. Remote mode and velocities add columns after those.
CELLS = {"time": 0, "left_x": 1, "left_y": 2, "right_x": 4, "right_y": 5}
WIDTH = 8
# EyeLink's own messages have under 250 characters, and matching long ones is slow.
LONGEST_MESSAGE = 1000
# What edf2asc writes for a lost eye, other than ".".
MARKERS = (0, -32768, 1e8)
NUMBER = r"\s+(-?\d{1,9}(?:\.\d*)?)(?!\d)"
COORDS = re.compile(rf"(GAZE|DISPLAY)_COORDS(?:\s*=)?{NUMBER * 4}")
IMAGE = re.compile(rf"!V IMGLOAD (FILL|CENTER|TOP_LEFT)\s+(.+?)(?:{NUMBER * 2}(?:{NUMBER * 2})?)?\s*$")
RESOLUTION = re.compile(f"RES{NUMBER * 2}")
CONTROL = r"^((START|END|PRESCALER)\s+\d|SAMPLES\s+(GAZE|HREF|PUPIL))|^MSG.*(_COORDS|TRIALID|IMGLOAD)"


def recognises_file(file: TextFile) -> bool:
    pattern = re.compile(r"\*\* (CONVERTED FROM|TYPE: EDF)|START\s+[\d.]+\s+(LEFT|RIGHT)|\d+\t.*\t\.\.\.")
    return any(map(pattern.match, file.first_lines))


def read_file(file: TextFile, assembly: Assembly) -> str:
    assembly.time_unit = "ms"
    reader = _Reader(assembly)
    for line, block in file.blocks():
        tabbed = block if b"\t" in block else re.sub(rb"(?<=\S) +", b"\t", block)
        cells = split_cells(tabbed, line, "\t", WIDTH, range(WIDTH), quoted=False)
        is_sample = cells["0"].cast(pl.Float64, strict=False).is_not_null() & ~cells["0"].str.starts_with(" ")
        samples = cells.filter(is_sample)
        texts = cells.filter(~is_sample).select(
            LINE, text=pl.concat_str(pl.exclude(LINE), separator=" ", ignore_nulls=True)
        )
        control = texts.filter(pl.col("text").str.contains(CONTROL))
        numbers, done = _numbers(samples, file), 0
        for position, text in zip(samples[LINE].search_sorted(control[LINE]), control["text"], strict=True):
            reader.add(numbers[done:position])
            reader.follow(text[:LONGEST_MESSAGE])
            done = position
        reader.add(numbers[done:])
    return "eyelink-asc"


def _numbers(samples: pl.DataFrame, file: TextFile) -> pl.DataFrame:
    def number(index: int) -> pl.Expr:
        return pl.col(str(index)).str.strip_chars(" ").cast(pl.Float64, strict=False)

    if len(commas := samples.head(1000).filter(pl.col("1").str.contains(",", literal=True))):
        raise InputError(
            f"{file.path}: line {commas[LINE][0]}: has decimal commas; give the file that edf2asc wrote"
        )
    ends = {"one_eye": pl.col("3").is_not_null(), "two_eyes": pl.col("6").is_not_null()}
    return (
        samples.lazy().select(LINE, **{key: number(index) for key, index in CELLS.items()}, **ends).collect()
    )


class _Reader:
    """What the lines so far say about the samples that follow."""

    def __init__(self, assembly: Assembly) -> None:
        self._assembly, self._draft = assembly, Draft()
        self._eyes, self._prescaler, self._started = 0, 1.0, False
        self._coords: dict[str, list[float]] = {}
        self._image: tuple[str, Box | None] | None = None
        # In samples: for how long that image has been shown, and for how long any in this trial.
        self._shown = self._longest = 0

    def follow(self, text: str) -> None:
        keyword, *words = text.split()
        if keyword == "START":
            if self._eyes:
                self._next_trial()
            self._eyes, self._started = len({"LEFT", "RIGHT"} & set(words)), True
            self._assembly.begin(self._draft)
        elif keyword == "END":
            if (match := RESOLUTION.search(text)) and all(1 < float(part) < 1000 for part in match.groups()):
                self._draft.screen = replace(
                    self._draft.screen, resolution=(float(match[1]), float(match[2]))
                )
            self._eyes = 0
            self._next_trial()
        elif keyword == "SAMPLES" and self._eyes:
            if "GAZE" not in words:
                raise InputError(
                    f"{self._assembly.label}: its samples are {excerpt(words[0] if words else '')}, not gaze "
                    "on the screen; convert the EDF again with edf2asc -sg"
                )
            self._eyes = len({"LEFT", "RIGHT"} & set(words)) or self._eyes
        elif keyword == "PRESCALER" and words and words[0].isdecimal():
            self._prescaler = float(words[0]) or 1
        elif match := COORDS.search(text):
            self._coords[match[1]] = list(map(float, match.groups()[1:]))
        elif match := IMAGE.search(text):
            self._image, self._shown = self._read_image(match), 0
        elif "TRIALID" in words:
            name = " ".join(words[words.index("TRIALID") + 1 :]) or None
            if self._eyes and self._draft.series and self._draft.name not in (None, name):
                self._next_trial()
                self._assembly.begin(self._draft)
            self._draft.name = name

    def add(self, samples: pl.DataFrame) -> None:
        if not len(samples):
            return
        if not self._eyes:
            if not self._started and len(samples) > 100:
                raise InputError(
                    f"{self._assembly.label}: has samples before any START line, so their eyes are not "
                    "known; convert the EDF again, with events"
                )
            return
        left, top, right, bottom = self._coords.get("GAZE") or self._coords.get("DISPLAY") or (0, 0, 0, 0)
        # The last pixel is meant, as in 1023, but programs also give the size itself.
        size = [2 * math.ceil(abs(span) / 2) for span in (right - left, bottom - top)]
        self._draft.screen = Screen.plausible(size).over(self._draft.screen)
        self._shown += len(samples)
        if self._image and self._shown > self._longest:
            (self._draft.stimulus, self._draft.stimulus_box), self._longest = self._image, self._shown
        x, y, apart = Gaze.mean(*(Gaze.of(eye, markers=MARKERS) for eye in EYES[: self._eyes]))
        down = -1 if bottom < top else 1
        gaze = Gaze(x / self._prescaler - left, (y / self._prescaler - top) * down, apart)
        # A line that is cut short lacks the pupil, which follows each eye's gaze.
        self._assembly.add(gaze.into(samples.filter("two_eyes" if self._eyes == 2 else "one_eye")))

    def _next_trial(self) -> None:
        """It keeps the resolution, in case its own END is missing."""
        self._draft = Draft(screen=Screen(resolution=self._draft.screen.resolution))
        self._image, self._shown, self._longest = None, 0, 0

    @staticmethod
    def _read_image(match: re.Match[str]) -> tuple[str, Box | None]:
        name = PureWindowsPath(match[2]).name
        if not match[5]:
            return name, None
        x, y, width, height = map(float, match.groups()[2:])
        shift = 0.5 if match[1] == "CENTER" else 0
        return name, Box(x - shift * width, y - shift * height, width, height)
