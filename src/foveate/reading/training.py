"""Rated recordings -> a relevance model."""

import os
from pathlib import Path
from typing import Any

from foveate.files import check_json_output
from foveate.progress import Track, untracked
from foveate.reading.default_examples import default_examples
from foveate.reading.estimator import RelevanceClassifier
from foveate.reading.model import RelevanceModel
from foveate.reading.sessions import files_of, read_dataset


def train_relevance(
    dataset: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    seed: int = 0,
    track: Track = untracked,
    **options: Any,
) -> RelevanceModel:
    """Fit the default model to a gazeRE folder or a table of rated trials, and save it as JSON in `out`.

    `options` are those of `read_recording`.
    """
    sessions = read_dataset(Path(dataset), options)
    check_json_output(Path(out), [Path(dataset), *files_of(sessions)])
    examples = default_examples(sessions, track)
    ratings, readers, documents = (examples.column(name) for name in ("ratings", "person", "document"))
    model: RelevanceModel = (
        RelevanceClassifier(random_state=seed).fit(examples.features, ratings, readers, documents).model_
    )
    model.save(out)
    return model
