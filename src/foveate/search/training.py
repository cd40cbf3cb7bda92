"""From files of people's searches to a saved model."""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import xxhash

from foveate import __version__
from foveate.errors import InputError
from foveate.files import as_paths, check_output
from foveate.frames import Size
from foveate.progress import Track, untracked
from foveate.search.datasets import Framed, Located, imageless_trials, trials_with_images
from foveate.search.model_file import FILE_NAME
from foveate.search.options import TrainingOptions
from foveate.search.team import ALONE, Team, launched_team

log = logging.getLogger(__name__)


def train(
    human: Sequence[str | os.PathLike[str]],
    images: Sequence[str | os.PathLike[str]] | str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    architecture: str = "grounded",
    validation: Sequence[str | os.PathLike[str]] = (),
    frame: str | Sequence[int] | None = None,
    imageless: bool = False,
    track: Track = untracked,
    **options: Any,
) -> dict[str, Any]:
    """Fit a model to the scanpaths in `human` whose image is in `images`, and save it in `out`. With
    `imageless`, the grounded model also learns from the other searches.

    `options` are those of `foveate train`: epochs, patience, batch_size, validation_share, seed, variants,
    width, layers and device. Call it again to resume. Returns how many images, trials and scanpaths it
    learnt from, with the epochs, the seed and, after validation, the losses. Processes that were
    launched together, as by `accelerate launch`, share the work.
    """
    checked = TrainingOptions.checked(architecture, **options)
    size = None if frame is None else Size.checked("frame", frame)
    check_output(Path(out, FILE_NAME))
    trials, held_out = (
        trials_with_images(as_paths(files), as_paths(images), size) for files in (human, validation)
    )
    run = TrainingRun.plan(trials, held_out, checked)
    if imageless:
        if checked.architecture != "grounded" or not any(located.trial.present for located in run.trials):
            raise InputError(
                "imageless: needs the grounded architecture, and some present targets with an image; leave "
                "it out"
            )
        run = replace(run, imageless=imageless_trials(as_paths(human), trials, size))
    with launched_team(on_gpu=bool(checked.torch_device)) as team:
        return run.save_to(Path(out), track if team.leads else untracked, team)


def without_images_of(trials: Iterable[Located], others: Iterable[Located]) -> list[Located]:
    """An image may be searched for several targets and lie in several folders, so its content decides."""
    taken = {other.checksum for other in others}
    return [located for located in trials if located.checksum not in taken]


def shuffled_images(trials: Iterable[Located], seed: int) -> list[Located]:
    """One trial for each image, in an order that does not depend on the files'."""
    by_image = {located.checksum: located for located in trials}
    return [
        by_image[key]
        for key in sorted(by_image, key=lambda key: xxhash.xxh3_64_intdigest(key.encode(), seed))
    ]


@dataclass(frozen=True)
class TrainingRun:
    trials: list[Located]
    validation: list[Located]
    options: TrainingOptions
    imageless: Sequence[Framed] = ()

    @classmethod
    def plan(
        cls, trials: list[Located], validation: list[Located], options: TrainingOptions
    ) -> "TrainingRun":
        """Without `validation`, a share of the images is set aside for it."""
        if not trials:
            raise InputError("human: no file is given; name at least one")
        if options.architecture == "gazeformer" and not all(
            each.trial.target for each in trials + validation
        ):
            raise InputError("human: has free viewing, and a Gazeformer needs a target; leave that file out")
        if validation:
            unseen = without_images_of(validation, trials)
            if not unseen:
                raise InputError("validation: all of its images are also trained on; give other images")
            if shared := len(validation) - len(unseen):
                log.info("Left out %d validation trials whose image is trained on.", shared)
            return cls(trials, unseen, replace(options, validation_share=0.0))
        images = shuffled_images(trials, options.seed)
        if 0 < len(images) * options.validation_share < 1:
            log.info("With so few images, none is set aside for validation.")
        kept = without_images_of(trials, images[: int(len(images) * options.validation_share)])
        return cls(kept, without_images_of(trials, kept), options)

    @cached_property
    def identity(self) -> str:
        """Differs between any two runs whose models may differ."""
        digest = xxhash.xxh3_64(repr((__version__, self.options, len(self.trials), self.imageless)).encode())
        for located in (*self.trials, *self.validation):
            digest.update(repr((located.trial.key, located.trial.scanpaths, located.checksum)).encode())
        return digest.hexdigest()

    def save_to(self, out: Path, track: Track = untracked, team: Team = ALONE) -> dict[str, Any]:
        from foveate.search.checkpoints import Checkpoint
        from foveate.search.fitting import fit
        from foveate.search.gazeformer.learner import GazeformerLearner
        from foveate.search.grounded.learner import GroundedLearner

        if len(set(team.gather(int(self.identity[:12], 16)))) > 1:
            raise InputError("training: the launched processes differ in data or options; give all the same")
        given = self.trials, self.validation, self.options, track, team
        grounded = self.options.architecture == "grounded"
        learner = (
            GroundedLearner.prepare(*given, self.imageless) if grounded else GazeformerLearner.prepare(*given)
        )
        checkpoint = Checkpoint(out, self.identity)
        try:
            fitted = fit(learner, self.options, checkpoint, track, team)
        except KeyboardInterrupt:
            log.info("Interrupted; run the same command again to resume.")
            raise
        record = _amounts(self.trials) | fitted.record
        if self.imageless:
            record["imageless_scanpaths"] = sum(len(trial.scanpaths) for trial, _ in self.imageless)
        if self.validation:
            record["validation"] = _amounts(self.validation)
        if team.leads:
            learner.model(fitted.weights, record).save(out)
            checkpoint.remove()
        return record


def _amounts(trials: Sequence[Located]) -> dict[str, Any]:
    return {
        "images": len({located.checksum for located in trials}),
        "trials": len(trials),
        "scanpaths": sum(len(located.trial.scanpaths) for located in trials),
    }
