"""How well a method tells relevant paragraphs, under a stated protocol."""

import logging
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.model_selection import train_test_split

from foveate.errors import InputError, one_of
from foveate.progress import Track, untracked
from foveate.reading.default_examples import default_examples, dwell_times, other_views
from foveate.reading.design import ALONE
from foveate.reading.estimator import RelevanceClassifier
from foveate.reading.examples import Examples
from foveate.reading.folds import crossed_splits, deal
from foveate.reading.model import OPERATING_POINTS
from foveate.reading.paper.classifiers import METHODS, paper_classifier, ranking
from foveate.reading.paper.visits import paper_examples
from foveate.reading.sessions import read_dataset
from foveate.reading.summary import Outputs, summarise
from foveate.scanpath import Indices

PROTOCOLS = ("random", "new-reader", "new-reader-new-document")
RANDOM_SPLITS, TEST_SHARE = 10, 0.2
REPEATS, READER_FOLDS, DOCUMENT_FOLDS = 3, 5, 6
# SMOTE needs five neighbours.
MIN_PER_CLASS = 6
log = logging.getLogger(__name__)

Split = tuple[Indices, Indices]
# Trains on a split, and gives the test rows that it could score, with their outputs.
Predict = Callable[[Split], tuple[Indices, Outputs]]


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
            if (summary := summarise(examples, rows, repeats))["intervals"]:
                records.append(head | summary)
            else:
                log.warning("%r is left out: no training fold has enough ratings of its kind.", corpus)
    if not records:
        raise InputError("has too few relevant or irrelevant paragraphs to evaluate; rate more")
    return records


def _default(examples: Examples, seed: int) -> Predict:
    labels, readers, documents = (examples.column(name) for name in ("ratings", "person", "document"))
    rows, views, dwell = examples.features, other_views(examples.observed), dwell_times(examples.observed)

    def predict(split: Split) -> tuple[Indices, Outputs]:
        training, test = split
        try:
            groups = readers[training], documents[training]
            model = (
                RelevanceClassifier(random_state=seed).fit(rows[training], labels[training], *groups).model_
            )
        except InputError:  # too few ratings in this fold
            return test, {}
        test = test[model.knows(rows[test, ALONE])]
        chances = model.probabilities(rows[test])
        outputs: Outputs = {"score": chances, "probability": chances, "dwell_time": dwell[test]}
        outputs |= {name: model.probabilities(view[test]) for name, view in views.items()}
        return test, outputs | {
            point: chances >= model.thresholds(rows[test], point) for point in OPERATING_POINTS
        }

    return predict


def _paper(examples: Examples, method: str, seed: int) -> Predict:
    labels, rows = examples.column("ratings"), examples.features

    def predict(split: Split) -> tuple[Indices, Outputs]:
        training, test = split
        if min(labels[training].sum(), (~labels[training]).sum()) < MIN_PER_CLASS:
            return test, {}
        fitted = paper_classifier(method, seed).fit(rows[training], labels[training])
        dwell = rows[test, list(examples.names).index("total_time")]
        return test, {
            "score": ranking(fitted, rows[test]),
            "balanced": fitted.predict(rows[test]),
            "dwell_time": dwell,
        }

    return predict


def _held_out(
    examples: Examples,
    rows: Indices,
    predict: Predict,
    protocol: str,
    seed: int,
    track: Track,
) -> list[Outputs]:
    repeats = []
    for splits in track(list(_splits(examples, rows, protocol, seed)), "Evaluating"):
        outputs: Outputs = {}
        for training, test in splits:
            tested, predicted = predict((rows[training], rows[test]))
            for name, values in predicted.items():
                outputs.setdefault(name, np.full(len(examples.features), np.nan))[tested] = values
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
        examples.column(n)[rows] for n in ("ratings", "person", "document", "corpus")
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
