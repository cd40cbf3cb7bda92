"""The study file, and the order in which each reader gets its trials."""

import os
import random
import tomllib
from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from foveate.errors import InputError, excerpt, first_fault
from foveate.files import read_text
from foveate.gaze.screen import Screen

MAX_MEGABYTES, MAX_TEXT_MEGABYTES, MAX_BLOCKS, MAX_TRIALS = 5, 1, 50, 500

_Words = Annotated[str, Field(min_length=1)]


class _Strict(BaseModel):
    model_config = ConfigDict(
        extra="forbid", str_strip_whitespace=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )


class _Trial(_Strict):
    question: _Words
    text: _Words | None = None
    file: _Words | None = None
    practice: bool = False


class _Block(_Strict):
    name: _Words
    instructions: str = ""
    trials: Annotated[list[_Trial], Field(min_length=1, max_length=MAX_TRIALS)]


class _File(_Strict):
    format_version: Literal[1] = 1
    title: _Words
    instructions: str = ""
    font_size: Annotated[float, Field(ge=8, le=100)] = 21
    tolerance_degrees: Annotated[float, Field(gt=0, le=20)] = 1.5
    screen_cm: str | None = None
    distance_cm: float | None = None
    blocks: Annotated[list[_Block], Field(min_length=1, max_length=MAX_BLOCKS)]


class Step(BaseModel):
    """One trial, with all that its pages show. `instructions` are its block's."""

    block: str
    instructions: str
    topic: str
    document: str
    question: str
    text: str
    practice: bool


class Study:
    def __init__(self, path: Path) -> None:
        try:
            self.settings = _File.model_validate(tomllib.loads(read_text(path, MAX_MEGABYTES)))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(f"{path}: is not TOML ({error}); compare it with examples/study.toml") from None
        except ValidationError as error:
            # A misspelt key is also a missing one, and says more.
            faults = sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
            raise InputError(f"{path}: {first_fault(faults)}; compare it with examples/study.toml") from None
        self._path, self._documents = path, dict[str, str]()
        try:
            self.screen = Screen.checked(None, self.settings.screen_cm, self.settings.distance_cm)
            name, count = Counter(block.name for block in self.settings.blocks).most_common()[0]
            if count > 1:
                raise InputError(f"two blocks are named {excerpt(name)}; give each its own name")
            if sum(len(block.trials) for block in self.settings.blocks) > MAX_TRIALS:
                raise InputError(f"has over {MAX_TRIALS} trials; split the study")
            self._blocks = [
                [self._step(block, number, trial) for number, trial in enumerate(block.trials, start=1)]
                for block in self.settings.blocks
            ]
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def steps_for(self, number: int) -> list[Step]:
        """For the reader of that number, from 0. Practice comes first in each block; the rest is shuffled."""
        steps, shuffler = [], random.Random(number)
        for index in balanced_order(len(self._blocks), number):
            main = [step for step in self._blocks[index] if not step.practice]
            shuffler.shuffle(main)
            steps += [step for step in self._blocks[index] if step.practice] + main
        return steps

    def _step(self, block: _Block, number: int, trial: _Trial) -> Step:
        where, topic = f"block {excerpt(block.name)}, trial {number}", f"{block.name}-{number}"
        if (trial.text is None) == (trial.file is None):
            raise InputError(f"{where}: needs either text or file; give one of them")
        text = trial.text or self._read(str(trial.file), where)
        if trial.text and trial.text.lower().endswith(".txt") and " " not in trial.text:
            raise InputError(f"{where}: its text is a file's name; write file = {excerpt(trial.text)}")
        return Step(
            block=block.name,
            instructions=block.instructions,
            topic=topic,
            # One text is one document under any question, or held-out folds would leak.
            document=self._documents.setdefault(" ".join(text.split()), trial.file or topic),
            question=trial.question,
            text=text,
            practice=trial.practice,
        )

    def _read(self, name: str, where: str) -> str:
        folder = self._path.parent.resolve()
        file = Path(os.path.realpath(folder / name.replace("\\", "/").replace("\0", "?")))
        if not file.is_relative_to(folder):
            raise InputError(f"{where}: {excerpt(name)} lies outside the study's folder; move it inside")
        if not (text := read_text(file, MAX_TEXT_MEGABYTES).strip()):
            raise InputError(f"{where}: {excerpt(name)} is empty; put the text in it")
        return text


def balanced_order(count: int, number: int) -> list[int]:
    """A row of Williams's square: over `count` readers, or twice as many if that is odd, each block comes in
    each place, and after each other block, equally often.

    >>> [balanced_order(4, number) for number in range(4)]
    [[0, 1, 3, 2], [1, 2, 0, 3], [2, 3, 1, 0], [3, 0, 2, 1]]
    """
    order = [(number + ((place + 1) // 2 if place % 2 else -place // 2)) % count for place in range(count)]
    return order[::-1] if count % 2 and number // count % 2 else order
