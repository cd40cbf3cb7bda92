"""The paper's analysis of SVC*: clusters of features, their importance, and ROC curves (section 5)."""

from typing import Any, NamedTuple

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from scipy.stats import spearmanr
from sklearn.inspection import permutation_importance
from sklearn.metrics import f1_score, roc_curve
from sklearn.model_selection import StratifiedShuffleSplit

from foveate.reading.evaluation import RANDOM_SPLITS, TEST_SHARE
from foveate.reading.paper.classifiers import paper_classifier, ranking
from foveate.reading.paper.features import FEATURES, NAMES
from foveate.reading.paper.published import REPRESENTATIVES
from foveate.scanpath import Floats, Mask

THRESHOLD, PERMUTATIONS = 0.3, 30
FALSE_POSITIVE_RATES = np.linspace(0, 1, 101)


class FeatureClusters(NamedTuple):
    correlations: Floats
    linkage: Floats
    clusters: list[list[str]]

    @property
    def representatives(self) -> list[str]:
        """The paper's, where a cluster has one of them."""
        return [min(names, key=lambda name: name not in REPRESENTATIVES) for names in self.clusters]


def cluster_features(rows: Floats) -> FeatureClusters:
    """Ward's linkage on one minus the absolute Spearman correlation."""
    columns = rows[:, [NAMES.index(name) for name in FEATURES]]
    correlations = spearmanr(columns[np.isfinite(columns).all(axis=1)]).statistic
    linkage = hierarchy.ward(squareform(1 - abs(correlations), checks=False))
    clusters: dict[int, list[str]] = {}
    for name, cluster in zip(FEATURES, hierarchy.fcluster(linkage, THRESHOLD, "distance"), strict=True):
        clusters.setdefault(cluster, []).append(name)
    return FeatureClusters(correlations, linkage, list(clusters.values()))


def _splits(labels: Mask, seed: int) -> Any:
    return StratifiedShuffleSplit(RANDOM_SPLITS, test_size=TEST_SHARE, random_state=seed).split(
        labels, labels
    )


def refit(rows: Floats, labels: Mask, features: list[str], seed: int) -> dict[str, float]:
    """The mean F1 over the same ten splits, with all the features and with only these."""
    scores: dict[str, list[float]] = {"f1_all_features": [], "f1_one_per_cluster": []}
    for training, test in _splits(labels, seed):
        for own, names in zip(scores.values(), (FEATURES, features), strict=True):
            fitted = paper_classifier("svc-smote", seed, names).fit(rows[training], labels[training])
            own.append(f1_score(labels[test], fitted.predict(rows[test]), zero_division=0))
    return {name: round(float(np.mean(own)), 4) for name, own in scores.items()}


def importance(
    rows: Floats, labels: Mask, features: list[str], seed: int
) -> dict[str, dict[str, list[float]]]:
    """On both parts of one split, each feature's mean loss of F1 when it is shuffled, and its deviation."""
    training, test = next(_splits(labels, seed))
    fitted = paper_classifier("svc-smote", seed, features).fit(rows[training], labels[training])
    losses = {}
    for part, own in ("train", training), ("test", test):
        chosen = fitted[0].transform(rows[own])
        found = permutation_importance(
            fitted[1:], chosen, labels[own], scoring="f1", n_repeats=PERMUTATIONS, random_state=seed
        )
        pairs = np.column_stack([found.importances_mean, found.importances_std]).round(4).tolist()
        losses[part] = dict(zip(features, pairs, strict=True))
    return losses


def roc_curves(rows: Floats, labels: Mask, seed: int) -> Floats:
    """For each of ten splits, the true positive rate at each of `FALSE_POSITIVE_RATES`."""
    curves = []
    for training, test in _splits(labels, seed):
        fitted = paper_classifier("svc-smote", seed).fit(rows[training], labels[training])
        fpr, tpr, _ = roc_curve(labels[test], ranking(fitted, rows[test]))
        curves.append(tpr[np.searchsorted(fpr, FALSE_POSITIVE_RATES, "right") - 1])
    return np.array(curves)
