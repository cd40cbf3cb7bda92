"""RF, RF* and SVC* (section 4.2.3)."""

from collections.abc import Sequence
from typing import Any

from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from foveate.reading.paper.features import FEATURES, NAMES
from foveate.scanpath import Floats

METHODS = {"rf": "RF", "rf-smote": "RF*", "svc-smote": "SVC*"}


def paper_classifier(method: str, seed: int, features: Sequence[str] = FEATURES) -> Any:
    """A pipeline on rows of `NAMES`, so that oversampling and scaling see only the training part."""
    filled = SimpleImputer(strategy="median", keep_empty_features=True)
    chosen = make_column_transformer((filled, [NAMES.index(name) for name in features]))
    balanced = [] if method == "rf" else [SMOTE(random_state=seed), StandardScaler()]
    return make_pipeline(
        chosen, *balanced, SVC() if method == "svc-smote" else RandomForestClassifier(random_state=seed)
    )


def ranking(classifier: Any, rows: Floats) -> Floats:
    is_svc = hasattr(classifier, "decision_function")
    scores: Floats = classifier.decision_function(rows) if is_svc else classifier.predict_proba(rows)[:, 1]
    return scores
