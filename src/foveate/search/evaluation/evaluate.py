"""Scoring a file of predictions, or a model."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from foveate.errors import InputError
from foveate.files import as_paths
from foveate.frames import Size
from foveate.progress import Track, untracked
from foveate.search.datasets import HumanTrial, locate_trials, read_framed_trials
from foveate.search.datasets.frame_check import PUBLISHED
from foveate.search.evaluation.evaluator import Evaluator, Materials, in_file_frame
from foveate.search.evaluation.options import MAX_SCORED_SAMPLES, EvaluationOptions
from foveate.search.evaluation.predictions_file import PredictionsFile
from foveate.search.evaluation.report import Evaluation
from foveate.search.models import load_predictor
from foveate.search.predictor import Predictor
from foveate.search.request import MAX_SEED, Device, whole_number


def evaluate(
    predictions: str | os.PathLike[str] | None = None,
    *,
    human: Sequence[str | os.PathLike[str]] | str | os.PathLike[str],
    model: Predictor | str | os.PathLike[str] | None = None,
    images: str | os.PathLike[str] | None = None,
    samples: int = 10,
    seed: int = 0,
    device: Device = "auto",
    track: Track = untracked,
    **options: Any,
) -> Evaluation:
    """Score a JSON lines file of `predictions` against `human`, or with neither, people against each other.

    With `images`, `model` (by default the shipped one) is run on them instead, and its density is scored
    too. `options` are those of `foveate evaluate`: frame, cut_at_target, max_fixations, frame_degrees,
    min_people, correct_only, clusters, labels and annotations.
    """
    checked, files = EvaluationOptions.checked(**options), as_paths(human)
    if not files:
        raise InputError("human: no file is given; name at least one")
    if predictions is not None and (model is not None or images is not None):
        raise InputError(f"{predictions}: is scored as it is; leave out --model and --images, or this file")
    if images is None:
        if model is not None:
            raise InputError("model: needs pictures to run on; give their folder with --images")
        return _from_file(
            PredictionsFile(Path(predictions)) if predictions is not None else None, files, checked, track
        )

    whole_number("samples", samples, 0, MAX_SCORED_SAMPLES)
    whole_number("seed", seed, 0, MAX_SEED)
    located, missing = locate_trials(files, Path(images), checked.frame)
    materials = Materials(checked, (each.trial for each in located))
    evaluator = Evaluator(list(map(in_file_frame, located)), materials, {"no_image": missing})
    predictor = model if isinstance(model, Predictor) else load_predictor(model, device=device)
    kept = sorted((each for each in located if each.trial.key in evaluator), key=lambda each: each.path)
    for each in track(kept, "Predicting"):
        evaluator.predict(predictor, each, "", samples, seed)
    return evaluator.finish(track, samples=samples, seed=seed)


def _from_file(
    file: PredictionsFile | None, human: list[Path], options: EvaluationOptions, track: Track
) -> Evaluation:
    def image_size(trial: HumanTrial, _: Path) -> Size | None:
        if file is None:
            return PUBLISHED
        return next((line.size or PUBLISHED for line in file.lines_for(trial)), None)

    lacking = (
        f"trials has a prediction in {file and file.path}; check that images and targets are named alike"
    )
    trials, missing = read_framed_trials(human, options.frame, image_size, lacking)
    evaluator = Evaluator(
        trials, Materials(options, (trial for trial, _ in trials)), {"no_prediction": missing}
    )
    if file is None:
        return evaluator.finish(track)
    predicted = [(trial, frame, file.rows_for(trial, frame)) for trial, frame in evaluator.trials]
    file.check(predicted)
    for trial, _, rows in predicted:
        evaluator.add(trial.key, rows)
    return evaluator.finish(track, predictions_without_people=file.unused, failed_predictions=file.failed)
