"""The paper's experiments end to end: split, train, predict, score."""

import json
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from foveate.errors import InputError, excerpt, one_of
from foveate.files import as_paths, atomic_output, check_output
from foveate.progress import Track, untracked
from foveate.search.baselines import CentrePrior, TopBox
from foveate.search.datasets import trials_with_images
from foveate.search.evaluation.evaluator import Evaluator, Materials, in_file_frame
from foveate.search.evaluation.options import MAX_SCORED_SAMPLES, EvaluationOptions
from foveate.search.evaluation.report import Evaluation
from foveate.search.evaluation.settings import SETTINGS, Corpus, Split
from foveate.search.grounded.detector import CachingDetector
from foveate.search.grounded.model import GroundedModel
from foveate.search.grounded.predictor import GroundedPredictor
from foveate.search.model_file import FILE_NAME, ModelFile
from foveate.search.models import load_predictor
from foveate.search.options import ARCHITECTURES, TrainingOptions
from foveate.search.predictor import Predictor
from foveate.search.request import whole_number
from foveate.search.targets import normalise_target
from foveate.search.training import TrainingRun, without_images_of

MAX_FOLDS = 100
GAZEFORMER_ONLY = ("variants", "width", "layers")

log = logging.getLogger(__name__)

Files = Sequence[str | os.PathLike[str]]


def benchmark(
    human: Files,
    images: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    architectures: Sequence[str] = ("grounded",),
    settings: Sequence[str] = (),
    targets: Sequence[str] = (),
    validation: Files = (),
    test: Files = (),
    folds: int = 5,
    samples: int = 10,
    seed: int = 0,
    training: dict[str, Any] | None = None,
    track: Track = untracked,
    **options: Any,
) -> dict[str, Evaluation]:
    """Run the `settings` (by default all that the data allows), and write the results into `out`.

    `targets` limits the ZeroGaze settings. `training` has options of `train`, and `options` are those of
    `evaluate`. Trained models stay in `out`, so a second call resumes, or only scores again.
    """
    checked, folder = EvaluationOptions.checked(**options), Path(out)
    names = list(dict.fromkeys(one_of("setting", name, list(SETTINGS)) for name in settings))
    contenders = _training_options(architectures, (training or {}) | {"seed": seed})
    whole_number("folds", folds, 2, MAX_FOLDS)
    whole_number("samples", samples, 1, MAX_SCORED_SAMPLES)
    check_output(folder / "models" / FILE_NAME)
    parts = [
        trials_with_images(as_paths(files), Path(images), checked.frame)
        for files in (human, validation, test)
    ]
    tested = [located.trial for located in parts[2] or parts[0]]
    materials = Materials(checked, tested)
    corpus = Corpus(
        parts[0], parts[1], parts[2], lambda trial: not materials.reason_to_drop(trial), folds, seed
    )
    wanted = set(map(normalise_target, targets))
    for target in sorted(wanted - {trial.target for trial in tested if corpus.scorable(trial)}):
        raise InputError(f"target {excerpt(target)}: has no trial to test on; check its name")

    plans = {
        name: [split for split in corpus.splits(SETTINGS[name], wanted) if split.training]
        for name in names or SETTINGS
    }
    for name in [name for name, splits in plans.items() if not splits]:
        setting = SETTINGS[name]
        needs = (
            f"setting {name}: needs '{setting.tested_on}' trials of {checked.min_people} or more "
            f"people to test on, and '{setting.trained_on}' trials of other images to train on"
        )
        if names or not any(plans.values()):
            raise InputError(f"{needs}; give more data")
        log.info("Skipping the %s.", needs)
    runner = _Runner(folder, corpus, materials, contenders, samples, track)
    return {name: runner.run(name, splits, wanted) for name, splits in plans.items() if splits}


def _training_options(architectures: Sequence[str], options: dict[str, Any]) -> list[TrainingOptions]:
    names = list(dict.fromkeys(name.strip().lower() for name in architectures))
    shared = {key: value for key, value in options.items() if key not in GAZEFORMER_ONLY}
    return [
        TrainingOptions.checked(name, **(shared if name == "grounded" and "gazeformer" in names else options))
        for name in names
    ]


@dataclass(frozen=True)
class _Runner:
    out: Path
    corpus: Corpus
    materials: Materials
    contenders: list[TrainingOptions]
    samples: int
    track: Track

    def run(self, name: str, splits: list[Split], targets: set[str]) -> Evaluation:
        setting, tested = SETTINGS[name], {located.trial.key for split in splits for located in split.test}
        trials, dropped = [], {"other_target": 0, "nothing_to_train_on": 0}
        for located in self.corpus.tested(setting):
            if setting.unseen_target and targets and located.trial.target not in targets:
                dropped["other_target"] += 1
            elif self.corpus.scorable(located.trial) and located.trial.key not in tested:
                dropped["nothing_to_train_on"] += 1
            else:
                trials.append(in_file_frame(located))
        evaluator = Evaluator(trials, self.materials, dropped)

        lines: dict[str, list[str]] = {}
        records: dict[str, dict[str, Any]] = {}
        for split in splits:
            records[split.name] = {"test_trials": len(split.test)}
            for model, predictor, samples in self._predictors(name, split, records[split.name]):
                for located in self.track(split.test, f"Predicting with {model}"):
                    prediction = evaluator.predict(predictor, located, f"{model}/", samples, self.corpus.seed)
                    record = prediction.to_dict() | {"image": located.trial.image}
                    lines.setdefault(model, []).append(json.dumps(record))
        result = evaluator.finish(self.track, samples=self.samples, seed=self.corpus.seed, splits=records)
        _write(result, lines, self.out / name)
        return result

    def _predictors(
        self, setting: str, split: Split, records: dict[str, Any]
    ) -> Iterator[tuple[str, Predictor, int]]:
        searching = SETTINGS[setting].tested_on != "freeview"
        for options in self.contenders:
            if not searching and options.architecture == "gazeformer":
                log.info("%s, %s: leaving out the Gazeformer, which needs a target.", setting, split.name)
                continue
            run = TrainingRun.plan(
                split.training, without_images_of(split.validation, split.training), options
            )
            name = "+".join([options.architecture, *options.variants])
            folder = self.out / "models" / f"{name}-{run.identity}"
            if not (folder / FILE_NAME).exists():
                log.info("%s, %s: training %s.", setting, split.name, name)
                run.save_to(folder, self.track)
            records[name] = {"model": folder.name} | ModelFile.load(folder).field("training")
            yield name, _load(folder, options), self.samples
        if searching:
            yield "top-box", TopBox(CachingDetector()), 0
        yield "centre-prior", CentrePrior(split.training), self.samples


def _load(folder: Path, options: TrainingOptions) -> Predictor:
    if options.architecture == "grounded":  # other folds and settings need the same detections
        model = GroundedModel.read(ModelFile.load(folder))
        return GroundedPredictor(model, CachingDetector(options.torch_device))
    return load_predictor(folder, device="cuda" if options.torch_device else "cpu")


def _write(result: Evaluation, predictions: dict[str, list[str]], folder: Path) -> None:
    _write_lines(folder / "scores.json", [json.dumps(result.to_dict())])
    result.save_csv(folder / "scores.csv")
    result.plot(folder / "scores.png")
    for model, lines in predictions.items():
        _write_lines(folder / f"{model}.jsonl", lines)
    for path in folder.glob("*.jsonl"):
        if path.stem.partition("+")[0] in ARCHITECTURES and path.stem not in predictions:
            path.unlink()  # an earlier run's, which these scores do not describe


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    with atomic_output(path) as file:
        file.writelines(f"{line}\n".encode() for line in lines)
