"""The default model as a scikit-learn estimator."""

from collections.abc import Iterator
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_curve
from sklearn.utils.validation import check_is_fitted, validate_data

from foveate.errors import InputError
from foveate.reading.design import ALONE, COLUMNS, OWN
from foveate.reading.features import FEATURES
from foveate.reading.folds import crossed_splits, deal
from foveate.reading.model import KINDS, Branch, OperatingPoint, RelevanceModel, standard_scores
from foveate.reading.rates import roc_auc
from foveate.scanpath import Floats, Indices, Mask

FAMILIES = np.array([feature.family for feature in FEATURES.values()])
# Each candidate leaves out these families of features, and so has all, only the ending or only the contrast.
LEFT_OUT = ((), ("pace", "rereading", "contrast"), ("pace", "rereading", "ending"))
PENALTIES = (1.0, 5.0)
INNER_READER_FOLDS, INNER_DOCUMENT_FOLDS = 4, 5
MIN_PER_CLASS = 10
# Section 5.2 of the paper: emphasis needs few false positives, and suppression few misses.
EMPHASISE_FPR, SUPPRESS_TPR = 0.1, 0.9


class RelevanceClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Ridge discriminants on the rows of `design_matrix`, calibrated by a logistic curve.

    Its features, penalty, calibration and thresholds all come from inner folds. Give `fit` each row's reader
    and document, and those folds hold out both. `model_` is what `foveate relevance score` uses.
    """

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def fit(
        self, X: ArrayLike, y: ArrayLike, readers: ArrayLike | None = None, documents: ArrayLike | None = None
    ) -> Self:
        rows, given = validate_data(self, X, y, dtype=float)
        self.classes_ = np.unique(given)
        if rows.shape[1] != len(COLUMNS) or len(self.classes_) != 2:
            raise InputError(
                "ratings: need both relevant and irrelevant paragraphs, as rows of `design_matrix`"
            )
        labels, rng, branches = given == self.classes_[1], np.random.default_rng(self.random_state), {}
        for kind, alone in KINDS.items():
            own = rows[:, ALONE] == alone
            if min(labels[own].sum(), (~labels[own]).sum()) >= MIN_PER_CLASS:
                groups = [None if each is None else np.asarray(each)[own] for each in (readers, documents)]
                branches[kind] = self._branch(
                    rows[own], labels[own], list(_inner_splits(groups, labels[own], rng))
                )
        if not branches:
            raise InputError(
                f"ratings: need {MIN_PER_CLASS} relevant and as many irrelevant paragraphs in one kind of "
                f"document, and have {labels.sum()} and {(~labels).sum()} in all; rate more"
            )
        self.model_ = RelevanceModel.model_validate({"format_version": 1, "branches": branches})
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        relevant = self.model_.probabilities(validate_data(self, X, dtype=float, reset=False))
        return np.column_stack([1 - relevant, relevant])

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """At the balanced operating point, which is the share of relevant paragraphs, not 0.5."""
        relevant = self.predict_proba(X)[:, 1] >= self.model_.thresholds(np.asarray(X, float))
        return np.asarray(self.classes_[relevant.astype(int)])

    def _branch(self, rows: Floats, labels: Mask, splits: list[tuple[Indices, Indices]]) -> Branch:
        candidates = list(product(LEFT_OUT, PENALTIES))
        held_out = np.zeros((len(candidates), len(rows)))
        for training, test in splits:
            fold = _Discriminant(rows[training], labels[training])
            held_out[:, test] = [fold.score(rows[test], *candidate) for candidate in candidates]
        areas = [float(roc_auc(labels, scores)) for scores in held_out]
        best = int(np.argmax(areas))
        left_out, penalty = candidates[best]

        scores, spread = held_out[best], held_out[best].std() + 1e-9
        curve = LogisticRegression().fit(scores[:, None] / spread, labels)
        # Scores that run the wrong way on held-out data know nothing, and must not be turned round.
        slope = max(curve.coef_[0, 0], 0.01) / spread
        whole = _Discriminant(rows, labels)
        weights = whole.weights(left_out, penalty)
        chances = expit(slope * scores + curve.intercept_[0])
        return Branch(
            mean=whole.mean.tolist(),
            scale=whole.scale.tolist(),
            weights=(slope * weights).tolist(),
            intercept=curve.intercept_[0] - slope * whole.midpoint @ weights,
            operating_points=_operating_points(labels, chances),
            training={
                "paragraphs": len(rows),
                "relevant": int(labels.sum()),
                "left_out": list(left_out),
                "penalty": penalty,
                "inner_roc_auc": round(areas[best], 3),
            },
        )


class _Discriminant:
    """Both classes weigh the same, so that scores do not shift with the share of relevant rows in a fold."""

    def __init__(self, rows: Floats, labels: Mask) -> None:
        self.mean, self.scale = rows[:, OWN].mean(axis=0), rows[:, OWN].std(axis=0) + 1e-3
        scores = standard_scores(rows, self.mean, self.scale)
        shares = 0.5 / np.where(labels, labels.sum(), (~labels).sum())
        self.midpoint = shares @ scores
        centred = scores - self.midpoint
        self._covariance, self._contrast = (
            (centred.T * shares) @ centred,
            (centred.T * shares) @ (2 * labels - 1),
        )

    def weights(self, left_out: tuple[str, ...], penalty: float) -> Floats:
        used = ~np.isin(FAMILIES, left_out)
        system = self._covariance * np.outer(used, used) + penalty * np.eye(len(used))
        return np.linalg.solve(system, self._contrast * used)

    def score(self, rows: Floats, left_out: tuple[str, ...], penalty: float) -> Floats:
        scores: Floats = (standard_scores(rows, self.mean, self.scale) - self.midpoint) @ self.weights(
            left_out, penalty
        )
        return scores


def _inner_splits(
    groups: list[NDArray[Any] | None], labels: Mask, rng: np.random.Generator
) -> Iterator[tuple[Indices, Indices]]:
    """By readers and by documents, where there are several; otherwise by rows."""
    assignments = [
        deal(each, folds, rng)
        for each, folds in zip(groups, (INNER_READER_FOLDS, INNER_DOCUMENT_FOLDS), strict=True)
        if each is not None and len(set(each)) > 1
    ]
    return crossed_splits(*assignments or [deal(np.arange(len(labels)), INNER_DOCUMENT_FOLDS, rng, labels)])


def _operating_points(labels: Mask, chances: Floats) -> dict[Any, OperatingPoint]:
    fpr, tpr, thresholds = roc_curve(labels, chances, drop_intermediate=False)
    # For calibrated probabilities, the share of relevant rows is the threshold that balances both errors.
    chosen = {
        "balanced": labels.mean(),
        "emphasise": min(thresholds[fpr <= EMPHASISE_FPR][-1], 1),
        "suppress": thresholds[tpr >= SUPPRESS_TPR][0],
    }
    return {
        name: OperatingPoint(
            threshold=value, tpr=(chances[labels] >= value).mean(), fpr=(chances[~labels] >= value).mean()
        )
        for name, value in chosen.items()
    }
