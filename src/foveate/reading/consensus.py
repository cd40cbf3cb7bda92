"""What several readers make of each paragraph."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
from scipy.special import stdtrit

from foveate.files import atomic_output
from foveate.reading.scoring import ScoredTrial


def consensus(trials: Sequence[ScoredTrial]) -> list[dict[str, Any]]:
    """Each reader counts once. The interval is Student's, so one reader has none."""
    documents: dict[tuple[str | None, str], dict[object, list[ScoredTrial]]] = {}
    for trial in trials:
        session = trial.session
        readers = documents.setdefault((session.topic, session.document), {})
        readers.setdefault((session.person, trial.placed.participant), []).append(trial)
    records = []
    for (topic, document), readers in documents.items():
        chances = np.array(
            [
                np.mean([[score.probability for score in t.paragraphs] for t in own], axis=0)
                for own in readers.values()
            ]
        )
        first, count = next(iter(readers.values()))[0], len(chances)
        for score, column in zip(first.paragraphs, chances.T, strict=True):
            mean, ends = float(column.mean()), [None, None]
            if count > 1:
                reach = stdtrit(count - 1, 0.975) * column.std(ddof=1) / np.sqrt(count)
                ends = np.clip([mean - reach, mean + reach], 0, 1).round(4).tolist()
            records.append(
                {
                    "topic": topic or document.removesuffix(".json"),
                    "document": document,
                    "paragraph": score.paragraph,
                    "readers": count,
                    "probability": round(mean, 4),
                    "low": ends[0],
                    "high": ends[1],
                    "relevant": mean >= score.threshold,
                }
            )
    return records


def save_qrels(records: Sequence[dict[str, Any]], path: Path) -> None:
    """TREC's four fields are split at spaces, so names are percent-encoded."""
    with atomic_output(path) as file:
        for record in records:
            name = f"{quote(record['document'].removesuffix('.json'))}#{quote(record['paragraph'])}"
            file.write(f"{quote(record['topic'])} 0 {name} {int(record['relevant'])}\n".encode())
