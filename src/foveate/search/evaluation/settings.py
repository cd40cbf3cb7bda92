"""The paper's experiments, as splits of trials into training and test."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import NamedTuple

from foveate.search.datasets import HumanTrial, Located
from foveate.search.training import shuffled_images, without_images_of


class Setting(NamedTuple):
    trained_on: str
    tested_on: str
    unseen_target: bool


SETTINGS = {
    "gazetrain": Setting("present", "present", False),
    "zerogaze": Setting("present", "present", True),
    "absent-from-present": Setting("present", "absent", False),
    "absent": Setting("absent", "absent", False),
    "absent-zerogaze": Setting("absent", "absent", True),
    "freeview": Setting("freeview", "freeview", False),
}


class Split(NamedTuple):
    name: str
    training: list[Located]
    validation: list[Located]
    test: list[Located]


@dataclass(frozen=True)
class Corpus:
    """With no `test` trials, those of `trials` that are `scorable` take turns, in `folds` by image."""

    trials: list[Located]
    validation: list[Located]
    test: list[Located]
    scorable: Callable[[HumanTrial], bool]
    folds: int
    seed: int

    def tested(self, setting: Setting) -> list[Located]:
        return _under(setting.tested_on, self.test or self.trials)

    def splits(self, setting: Setting, targets: Collection[str]) -> Iterator[Split]:
        """No test image is ever trained or validated on, for any target; nor is an unseen target."""
        tested = [located for located in self.tested(setting) if self.scorable(located.trial)]
        learnt = [_under(setting.trained_on, part) for part in (self.trials, self.validation)]
        if setting.unseen_target:
            for target in sorted({located.trial.target for located in tested}):
                if not targets or target in targets:
                    test = [located for located in tested if located.trial.target == target]
                    others = (
                        [located for located in part if located.trial.target != target] for part in learnt
                    )
                    training, validation = (without_images_of(part, test) for part in others)
                    yield Split(f"without {target}", training, validation, test)
            return
        for name, held_out in self._folds().items():
            images = {located.checksum for located in held_out}
            if test := [located for located in tested if located.checksum in images]:
                training, validation = (without_images_of(part, held_out) for part in learnt)
                yield Split(name, training, validation, test)

    def _folds(self) -> dict[str, list[Located]]:
        """The same for every setting, so that one trained model can serve two of them."""
        if self.test:
            return {"test files": self.test}
        folds: dict[str, list[Located]] = {f"fold {number + 1}": [] for number in range(self.folds)}
        scorable = [located for located in self.trials if self.scorable(located.trial)]
        present = _under("present", scorable)
        order = (shuffled_images(part, self.seed) for part in (present, without_images_of(scorable, present)))
        for fold, located in zip(cycle(folds.values()), (located for part in order for located in part)):
            fold.append(located)
        return folds


def _under(condition: str, trials: Sequence[Located]) -> list[Located]:
    return [located for located in trials if located.trial.condition == condition]
