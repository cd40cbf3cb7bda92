"""Foveate predicts where people look in a picture, and tells from gaze which paragraphs were relevant."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from foveate.errors import FoveateError, InputError, SetupError

# Both libraries report usage by default, and read these switches when they are first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

if TYPE_CHECKING:
    from foveate.documents.making import make_layout
    from foveate.gaze.fixations import Fixations, detect_fixations
    from foveate.gaze.lsl import lsl_gaze
    from foveate.gaze.reading import read_recording
    from foveate.gaze.recording import Recording
    from foveate.gaze.replay import replay
    from foveate.gaze.screen import Screen
    from foveate.gaze.stream import FixationStream
    from foveate.reading.evaluation import evaluate_relevance
    from foveate.reading.live import RelevanceStream
    from foveate.reading.scoring import Relevance, score_relevance, score_relevance_trials
    from foveate.reading.training import train_relevance
    from foveate.scanpath import Box, Fixation, Scanpath
    from foveate.search.batch import predict_trials
    from foveate.search.comparison import Comparison, compare
    from foveate.search.evaluation.benchmark import benchmark
    from foveate.search.evaluation.evaluate import evaluate
    from foveate.search.evaluation.report import Evaluation
    from foveate.search.gazeformer.importing import import_gazeformer
    from foveate.search.models import load_predictor
    from foveate.search.prediction import Prediction
    from foveate.search.predictor import Predictor
    from foveate.search.training import train

__version__ = "0.3.0"
__all__ = [
    "Box",
    "Comparison",
    "Evaluation",
    "Fixation",
    "FixationStream",
    "Fixations",
    "FoveateError",
    "InputError",
    "Prediction",
    "Predictor",
    "Recording",
    "Relevance",
    "RelevanceStream",
    "Scanpath",
    "Screen",
    "SetupError",
    "benchmark",
    "compare",
    "detect_fixations",
    "evaluate",
    "evaluate_relevance",
    "import_gazeformer",
    "load_predictor",
    "lsl_gaze",
    "make_layout",
    "predict_trials",
    "read_recording",
    "replay",
    "score_relevance",
    "score_relevance_trials",
    "train",
    "train_relevance",
]

# Imported on first use, so that `foveate --help` loads no numerical library.
_HOMES = {
    "Box": "scanpath",
    "Fixation": "scanpath",
    "Scanpath": "scanpath",
    "Prediction": "search.prediction",
    "Predictor": "search.predictor",
    "Fixations": "gaze.fixations",
    "detect_fixations": "gaze.fixations",
    "read_recording": "gaze.reading",
    "Recording": "gaze.recording",
    "Screen": "gaze.screen",
    "FixationStream": "gaze.stream",
    "lsl_gaze": "gaze.lsl",
    "replay": "gaze.replay",
    "RelevanceStream": "reading.live",
    "make_layout": "documents.making",
    "Relevance": "reading.scoring",
    "score_relevance": "reading.scoring",
    "score_relevance_trials": "reading.scoring",
    "train_relevance": "reading.training",
    "evaluate_relevance": "reading.evaluation",
    "Evaluation": "search.evaluation.report",
    "benchmark": "search.evaluation.benchmark",
    "evaluate": "search.evaluation.evaluate",
    "import_gazeformer": "search.gazeformer.importing",
    "load_predictor": "search.models",
    "predict_trials": "search.batch",
    "Comparison": "search.comparison",
    "compare": "search.comparison",
    "train": "search.training",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'foveate' has no attribute {name!r}")
    return getattr(import_module(f"foveate.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
