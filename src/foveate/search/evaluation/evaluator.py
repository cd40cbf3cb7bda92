"""Which trials are scored, with what, and the collecting of predictions for them."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import compress
from typing import Any

import numpy as np

from foveate import frames
from foveate.errors import InputError
from foveate.metrics.conditional import ConditionalScorer
from foveate.metrics.scoring import HUMAN, Case, Scores, score_cases
from foveate.progress import Track
from foveate.scanpath import Floats, Scanpath
from foveate.search.datasets import HumanTrial, Located
from foveate.search.datasets.reading import Framed
from foveate.search.datasets.trial import Key
from foveate.search.evaluation.clusters_file import ClustersFile
from foveate.search.evaluation.label_maps import LabelMap, labeller, maps_in_folder
from foveate.search.evaluation.options import (
    MAX_PEOPLE,
    MAX_SCORED_SAMPLES,
    MAX_TRIAL_FIXATIONS,
    EvaluationOptions,
)
from foveate.search.evaluation.report import Evaluation
from foveate.search.prediction import Prediction
from foveate.search.predictor import Predictor

# People who start this far from the centre, as a share of the width, were not looking at a central cross.
OFF_CENTRE = 0.13

log = logging.getLogger(__name__)


class Materials:
    """The clusters and the label maps of some trials, read once."""

    def __init__(self, options: EvaluationOptions, trials: Iterable[HumanTrial]) -> None:
        self.options = options
        self.clusters = ClustersFile(options.clusters) if options.clusters else None
        images = {trial.image for trial in trials}
        self.maps: Mapping[str, Callable[[], LabelMap]] = {}
        if options.labels:
            self.maps = maps_in_folder(options.labels, images)
        elif options.annotations:
            from foveate.search.evaluation.coco_annotations import maps_from_annotations

            self.maps = maps_from_annotations(options.annotations, images)
        if (options.labels or options.annotations) and not self.maps:
            raise InputError(
                f"{options.labels or options.annotations[0]}: has labels for none of the images; check the "
                "names (a map is <image>.png, .npy or .npy.gz, and annotations need outlines)"
            )

    def counted(self, trial: HumanTrial) -> HumanTrial:
        """With only the people who count."""
        if not self.options.correct_only:
            return trial
        return replace(trial, scanpaths=list(compress(trial.scanpaths, trial.correct)), correct=[])

    def reason_to_drop(self, trial: HumanTrial) -> str | None:
        if len(self.counted(trial).scanpaths) < self.options.min_people:
            return "too_few_people"
        if self.options.protocol.cut_at_target and trial.present and trial.target_box is None:
            return "no_target_box"
        if self.clusters and self.clusters.get(trial) is None:
            return "no_clusters"
        return None


class Evaluator:
    """`dropped` counts the trials that never got here, by reason."""

    def __init__(self, trials: Sequence[Framed], materials: Materials, dropped: Mapping[str, int]) -> None:
        self._options = materials.options
        reasons = [materials.reason_to_drop(trial) for trial, _ in trials]
        self._dropped = Counter(dropped) + Counter(filter(None, reasons))
        self.trials = [
            Framed(materials.counted(trial), frame)
            for (trial, frame), reason in zip(trials, reasons, strict=True)
            if not reason
        ]
        if not self.trials:
            raise InputError(
                f"human: no trial is left to score, as {_EXPLAINED[Counter(reasons).most_common()[0][0]]}"
            )
        _check_boxes(self.trials, self._options.protocol.cut_at_target)
        if materials.clusters:
            materials.clusters.check_frames(self.trials)
        self._index = {trial.key: index for index, (trial, _) in enumerate(self.trials)}
        self._rows: list[dict[str, Sequence[Scanpath]]] = [{} for _ in self.trials]
        self._conditional: list[dict[str, Scores]] = [{} for _ in self.trials]
        self._cases = [
            _case(*framed, rows, materials) for framed, rows in zip(self.trials, self._rows, strict=True)
        ]

    def __contains__(self, key: Key) -> bool:
        return key in self._index

    def add(self, key: Key, rows: Mapping[str, Sequence[Scanpath]]) -> None:
        """Scanpaths in the trial's frame."""
        if max(map(len, rows.values())) > MAX_SCORED_SAMPLES:
            raise InputError(
                f"{key[0]}: has over {MAX_SCORED_SAMPLES} predicted scanpaths for one target; give fewer"
            )
        self._rows[self._index[key]].update(rows)

    def predict(
        self, predictor: Predictor, located: Located, prefix: str, samples: int, seed: int
    ) -> Prediction:
        """Run a model on a trial, without telling it the condition, and add its rows."""
        trial, size = located.trial, np.array(located.size)
        start = np.median([path.points[0] for path in trial.scanpaths], axis=0).clip(0, size)
        elsewhere = np.hypot(*(start - size / 2)) > OFF_CENTRE * size[0]
        prediction = predictor.predict(
            located.path,
            trial.target or None,
            samples=samples,
            seed=seed,
            start=start.tolist() if elsewhere else None,
        )
        mapping = frames.Mapping.fitting(located.size, located.frame)
        rows = {f"{prefix}typical": [prediction.typical], f"{prefix}samples": prediction.samples}
        self.add(trial.key, {name: list(map(mapping.scanpath, paths)) for name, paths in rows.items()})

        index = self._index[trial.key]
        if scores := self._scorer.score(index, partial(_log_densities, prediction, mapping.inverse())):
            self._conditional[index][f"{prefix}{'samples' if samples else 'typical'}"] = scores
        return prediction

    def finish(self, track: Track, **notes: Any) -> Evaluation:
        scores = score_cases(self._cases, self._options.protocol, track)
        for index, (rows, conditional) in enumerate(zip(scores, self._conditional, strict=True)):
            if conditional:
                conditional[HUMAN] = self._scorer.score_people(index)
            for name, further in conditional.items():
                rows[name] |= further
        sizes = {frame for _, frame in self.trials}
        protocol = self._options.describe() | {
            "frame": str(*sizes) if len(sizes) == 1 else "each image's own"
        }
        return Evaluation([trial for trial, _ in self.trials], scores, protocol | notes, dict(self._dropped))

    @cached_property
    def _scorer(self) -> ConditionalScorer:
        return ConditionalScorer(
            self._cases, [trial.image for trial, _ in self.trials], self._options.protocol
        )


_EXPLAINED: dict[str | None, str] = {
    "too_few_people": "too few people saw each; --min-people 1 scores such trials, without a human row",
    "no_target_box": "none has a target box to cut at; add the boxes, or leave out --cut-at-target",
    "no_clusters": "the clusters file names none of them; check its keys",
}


def in_file_frame(located: Located) -> Framed:
    return Framed(located.trial.mapped(frames.Mapping.fitting(located.size, located.frame)), located.frame)


def _check_boxes(trials: Sequence[Framed], cut_at_target: bool) -> None:
    hits = [p.first_inside(t.target_box) is not None for t, _ in trials if t.target_box for p in t.scanpaths]
    if len(hits) >= 20 and (share := np.mean(hits)) < 0.2:
        doubt = f"only {share:.0%} of its people reach the target's box, so the boxes may be in another frame"
        if cut_at_target:
            raise InputError(f"human: {doubt}; correct them, or leave out --cut-at-target")
        log.warning("human: %s; the tfp scores depend on them.", doubt)


def _case(
    trial: HumanTrial, frame: frames.Size, rows: Mapping[str, Sequence[Scanpath]], materials: Materials
) -> Case:
    if len(trial.scanpaths) > MAX_PEOPLE or sum(map(len, trial.scanpaths)) > MAX_TRIAL_FIXATIONS:
        raise InputError(
            f"{trial.image}: is over the limit of {MAX_PEOPLE} people or {MAX_TRIAL_FIXATIONS} fixations "
            "for one target; score fewer at a time"
        )
    load = materials.maps.get(trial.image)
    centres = materials.clusters.get(trial) if materials.clusters else None
    return Case(
        frame, trial.target_box, trial.scanpaths, rows, centres, labeller(load, frame) if load else None
    )


def _log_densities(
    prediction: Prediction, to_image: frames.Mapping, person: Scanpath, places: Floats
) -> Floats | None:
    return prediction.log_densities(to_image.scanpath(person), to_image.points(places))
