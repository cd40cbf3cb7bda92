"""All the paper's tables and figures, from a copy of gazeRE."""

from pathlib import Path
from typing import Any

import numpy as np

from foveate.errors import InputError
from foveate.progress import Track
from foveate.reading.estimator import EMPHASISE_FPR, SUPPRESS_TPR
from foveate.reading.evaluation import evaluate_examples
from foveate.reading.examples import Examples
from foveate.reading.gazere import CORPORA, gazere_sessions
from foveate.reading.paper import analysis, published
from foveate.reading.paper.agreement import cohen_kappas, fleiss_kappa
from foveate.reading.paper.classifiers import METHODS
from foveate.reading.paper.features import FEATURES
from foveate.reading.paper.visits import paper_examples
from foveate.reading.sessions import Session
from foveate.reading.summary import SCORES

FIGURES = ("feature-clusters.png", "feature-importance.png", "roc-curves.png")
MIN_READERS = 4


def reproduce(folder: Path, plots: Path | None, seed: int, track: Track) -> dict[str, Any]:
    sessions = list(gazere_sessions(folder))
    readers = min(
        len({session.reader for session in sessions if session.corpus == corpus}) for corpus in CORPORA
    )
    if readers < MIN_READERS:
        raise InputError(f"{folder}: has {readers} readers of both corpora; unpack at least {MIN_READERS}")
    examples = paper_examples(sessions)
    scores: list[dict[str, Any]] = [
        record
        | {
            "published": dict(
                zip(SCORES, published.SCORES[record["corpus"], record["subset"]][index], strict=True)
            )
        }
        for index, method in enumerate(METHODS)
        for record in evaluate_examples(examples, method, "random", seed, track)
    ]
    scores.sort(key=lambda record: list(published.SCORES).index((record["corpus"], record["subset"])))
    agreement = [
        _agreement(corpus, [each for each in sessions if each.corpus == corpus]) for corpus in CORPORA
    ]
    tables = {
        "readers": readers,
        "counts": _counts(sessions, examples),
        "agreement": agreement,
        "scores": scores,
    }
    return tables | _features(examples, plots, seed)


def _counts(sessions: list[Session], used: Examples) -> list[dict[str, Any]]:
    """Table 2 counts every rated paragraph, though those without a long enough visit are not used."""
    every = [(session, index) for session in sessions for index in range(len(session.layout.paragraphs))]
    rated, kept = Examples(every, (), np.empty((len(every), 0))), used.subsets()
    ratings = rated.column("ratings")
    return [
        {
            "corpus": key[0],
            "subset": key[1],
            "relevant": int(ratings[mask].sum()),
            "irrelevant": int((~ratings[mask]).sum()),
            "used": int(np.sum(kept.get(key, 0))),
            "published": dict(zip(("relevant", "irrelevant"), published.COUNTS[key], strict=True)),
        }
        for key, mask in rated.subsets().items()
    ]


def _agreement(corpus: str, sessions: list[Session]) -> dict[str, Any]:
    names, cohens = ("fleiss_kappa", "cohen_kappa", "cohen_kappa_sd"), cohen_kappas(sessions)
    ours = fleiss_kappa(sessions), float(np.mean(cohens)), float(np.std(cohens, ddof=1))
    theirs = dict(zip(names, published.KAPPAS[corpus], strict=True))
    return {"corpus": corpus, **dict(zip(names, ours, strict=True)), "published": theirs}


def _features(examples: Examples, plots: Path | None, seed: int) -> dict[str, Any]:
    labels = examples.column("ratings")
    data = {key: (examples.features[mask], labels[mask]) for key, mask in examples.subsets().items()}
    clusters = analysis.cluster_features(data["g-rel", "all"][0])
    chosen, subsets = clusters.representatives, ("all", "agree")
    importances = {subset: analysis.importance(*data["g-rel", subset], chosen, seed) for subset in subsets}
    if plots is not None:
        from foveate.plots import relevance, save_figure

        curves = {corpus: analysis.roc_curves(*data[corpus, "all"], seed) for corpus in CORPORA}
        figures = (
            relevance.clusters_figure(FEATURES, clusters.correlations, clusters.linkage, analysis.THRESHOLD),
            relevance.importance_figure(importances),
            relevance.roc_figure(analysis.FALSE_POSITIVE_RATES, curves, EMPHASISE_FPR, SUPPRESS_TPR),
        )
        for name, figure in zip(FIGURES, figures, strict=True):
            save_figure(figure, plots / name)
    refits = {subset: analysis.refit(*data["g-rel", subset], chosen, seed) for subset in subsets}
    return {"clusters": clusters.clusters, "refit": refits, "importance": importances}
