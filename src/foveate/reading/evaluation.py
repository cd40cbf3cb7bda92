"""How well a method tells relevant paragraphs, under a stated protocol."""

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import train_test_split

from foveate.errors import InputError, one_of
from foveate.progress import Track, untracked
from foveate.reading.default_examples import default_examples, dwell_times, other_views
from foveate.reading.estimator import RelevanceClassifier
from foveate.reading.examples import Examples
from foveate.reading.folds import Indices, crossed_splits, deal
from foveate.reading.model import OPERATING_POINTS
from foveate.reading.paper.classifiers import METHODS, paper_classifier, ranking
from foveate.reading.paper.visits import paper_examples
from foveate.reading.rates import decision_rates, roc_auc
from foveate.reading.sessions import read_dataset
from foveate.scanpath import Floats

PROTOCOLS = ("random", "new-reader", "new-reader-new-document")
RANDOM_SPLITS, TEST_SHARE = 10, 0.2
REPEATS, READER_FOLDS, DOCUMENT_FOLDS = 3, 5, 6
RESAMPLES, CALIBRATION_BINS = 1000, 5
# SMOTE needs five neighbours.
MIN_PER_CLASS = 6
SCORES = ("f1", "roc_auc", "balanced_accuracy", "tpr", "fpr")

Split = tuple[Indices, Indices]
# One repeat's held-out outputs by name, for every row; NaN where a row was not tested.
Outputs = dict[str, NDArray[Any]]


def evaluate_relevance(
    dataset: str | os.PathLike[str],
    *,
    method: str = "default",
    protocol: str = "new-reader-new-document",
    seed: int = 0,
    track: Track = untracked,
    **options: Any,
) -> list[dict[str, Any]]:
    """One record for each corpus and subset of a gazeRE folder or a table of rated trials."""
    method, protocol = (
        one_of("method", method, (*METHODS, "default")),
        one_of("protocol", protocol, PROTOCOLS),
    )
    sessions = read_dataset(Path(dataset), options)
    examples = default_examples(sessions, track) if method == "default" else paper_examples(sessions)
    try:
        return evaluate_examples(examples, method, protocol, seed, track)
    except InputError as error:
        raise InputError(f"{dataset}: {error}") from None


def evaluate_examples(
    examples: Examples, method: str, protocol: str, seed: int, track: Track
) -> list[dict[str, Any]]:
    """The paper trains a model for each subset. The default model is one for all, as the shipped one is."""
    labels = examples.column("ratings")
    everything = np.arange(len(labels))
    shared = (
        _held_out(examples, everything, _default(examples, seed), protocol, seed, track)
        if method == "default"
        else None
    )
    records = []
    for (corpus, subset), mask in examples.subsets().items():
        rows = np.flatnonzero(mask)
        if min(labels[rows].sum(), (~labels[rows]).sum()) >= (1 if shared else MIN_PER_CLASS + 2):
            repeats = shared or _held_out(
                examples, rows, _paper(examples, method, seed), protocol, seed, track
            )
            head = {
                "corpus": corpus,
                "subset": subset,
                "n": len(rows),
                "method": method,
                "protocol": protocol,
            }
            records.append(head | _summarise(examples, rows, repeats))
    if not records:
        raise InputError("has too few relevant or irrelevant paragraphs to evaluate; rate more")
    return records


def _default(examples: Examples, seed: int) -> Callable[[Split], Outputs]:
    labels, readers, documents = (examples.column(name) for name in ("ratings", "reader", "document"))
    rows, views, dwell = examples.features, other_views(examples.observed), dwell_times(examples.observed)

    def predict(split: Split) -> Outputs:
        training, test = split
        fitted = RelevanceClassifier(random_state=seed).fit(
            rows[training], labels[training], readers[training], documents[training]
        )
        chances = fitted.model_.probabilities(rows[test])
        outputs = {"score": chances, "probability": chances, "dwell_time": dwell[test]}
        outputs |= {name: fitted.model_.probabilities(view[test]) for name, view in views.items()}
        return outputs | {
            point: chances >= fitted.model_.thresholds(rows[test], point) for point in OPERATING_POINTS
        }

    return predict


def _paper(examples: Examples, method: str, seed: int) -> Callable[[Split], Outputs]:
    labels, rows = examples.column("ratings"), examples.features

    def predict(split: Split) -> Outputs:
        training, test = split
        if min(labels[training].sum(), (~labels[training]).sum()) < MIN_PER_CLASS:
            return {}
        fitted = paper_classifier(method, seed).fit(rows[training], labels[training])
        dwell = rows[test, list(examples.names).index("total_time")]
        return {
            "score": ranking(fitted, rows[test]),
            "balanced": fitted.predict(rows[test]),
            "dwell_time": dwell,
        }

    return predict


def _held_out(
    examples: Examples,
    rows: Indices,
    predict: Callable[[Split], Outputs],
    protocol: str,
    seed: int,
    track: Track,
) -> list[Outputs]:
    repeats = []
    for splits in track(list(_splits(examples, rows, protocol, seed)), "Evaluating"):
        outputs: Outputs = {}
        for training, test in splits:
            for name, values in predict((rows[training], rows[test])).items():
                outputs.setdefault(name, np.full(len(examples.features), np.nan))[rows[test]] = values
        if outputs:
            repeats.append(outputs)
    if not repeats:
        raise InputError(
            f"has too few readers, documents or ratings for the protocol {protocol}; use random, or add some"
        )
    return repeats


def _splits(examples: Examples, rows: Indices, protocol: str, seed: int) -> Iterator[list[Split]]:
    """Each repeat's, as positions in `rows`."""
    labels, readers, documents, corpora = (
        examples.column(n)[rows] for n in ("ratings", "reader", "document", "corpus")
    )
    rng = np.random.default_rng(seed)
    for _ in range(RANDOM_SPLITS if protocol == "random" else REPEATS):
        if protocol == "random":
            strata = np.char.add(corpora, labels.astype(str))
            usable = np.unique(strata, return_counts=True)[1].min() >= 1 / TEST_SHARE
            state = int(rng.integers(2**32))
            yield [
                tuple(
                    train_test_split(
                        np.arange(len(rows)),
                        test_size=TEST_SHARE,
                        stratify=strata if usable else None,
                        random_state=state,
                    )
                )
            ]
        else:
            by_document = (
                [deal(documents, DOCUMENT_FOLDS, rng, corpora)] if protocol.endswith("document") else []
            )
            yield list(crossed_splits(deal(readers, READER_FOLDS, rng), *by_document))


def _summarise(examples: Examples, rows: Indices, repeats: list[Outputs]) -> dict[str, Any]:
    labels, weights = examples.column("ratings")[rows], _bootstrap_weights(examples, rows)
    measured: dict[str, list[Floats]] = {}
    calibration = []
    for outputs in repeats:
        tested = ~np.isnan(outputs["score"][rows])
        own = {name: values[rows][tested] for name, values in outputs.items()}
        for name, values in _measure(labels[tested], own, weights[:, tested]).items() if tested.any() else ():
            measured.setdefault(name, []).append(values)
        if "probability" in own:
            calibration.append(np.column_stack([own["probability"], labels[tested]]))
    estimates = {name: _estimate(np.array(values)) for name, values in measured.items()}
    means = {name: value for name, (value, _) in estimates.items()}
    return {name: means.pop(name, None) for name in SCORES} | {
        "further": means,
        "intervals": {name: interval for name, (_, interval) in estimates.items()},
        "calibration": _calibration(np.concatenate(calibration)) if calibration else None,
    }


def _measure(labels: NDArray[np.bool_], outputs: Outputs, weights: Floats) -> Mapping[str, Floats]:
    scores = {
        "roc_auc": roc_auc(labels, outputs["score"], weights),
        **decision_rates(labels, outputs["balanced"] > 0, weights),
    }
    for name in outputs.keys() & {"single_recording", "dwell_time", "constant_pace"}:
        scores[f"{name}_roc_auc"] = roc_auc(labels, outputs[name], weights)
        if name != "single_recording":
            scores[f"gain_over_{name}"] = scores["roc_auc"] - scores[f"{name}_roc_auc"]
    if "probability" in outputs:
        for point in OPERATING_POINTS[1:]:
            rates = decision_rates(labels, outputs[point] > 0, weights)
            scores |= {f"{point}_{name}": rates[name] for name in ("tpr", "fpr")}
        total = weights.sum(axis=1).clip(min=1)
        share = weights @ labels / total
        scores |= {
            "brier": weights @ (outputs["probability"] - labels) ** 2 / total,
            "base_rate_brier": share * (1 - share),
        }
    return dict(sorted(scores.items()))


def _bootstrap_weights(examples: Examples, rows: Indices) -> Floats:
    """The first row weighs all alike. The others draw both readers and documents anew."""
    rng, weights = np.random.default_rng(0), np.ones((RESAMPLES + 1, len(rows)), np.float32)
    for name in "reader", "document":
        groups, inverse = np.unique(examples.column(name)[rows], return_inverse=True)
        weights[1:] *= rng.multinomial(len(groups), np.full(len(groups), 1 / len(groups)), RESAMPLES)[
            :, inverse
        ]
    return weights


def _estimate(values: Floats) -> tuple[float | None, list[float] | None]:
    """From repeats by weightings: the mean over the repeats that allow it, and its 95% interval."""
    counts = (~np.isnan(values)).sum(axis=0)
    if not counts[0]:
        return None, None
    means = np.nansum(values, axis=0)[counts > 0] / counts[counts > 0]
    return round(float(means[0]), 4), np.percentile(means, [2.5, 97.5]).round(4).tolist()


def _calibration(pairs: Floats) -> list[dict[str, float]]:
    """The mean probability and the share rated relevant, in equal parts from the least probable up."""
    parts = np.array_split(pairs[pairs[:, 0].argsort()], CALIBRATION_BINS)
    return [
        dict(zip(("probability", "relevant"), part.mean(axis=0).round(3).tolist(), strict=True))
        for part in parts
        if len(part)
    ]
