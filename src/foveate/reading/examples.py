"""Rated paragraphs, as a table of features with who read what."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from foveate.reading.sessions import Session
from foveate.scanpath import Floats, Mask

if TYPE_CHECKING:
    from foveate.reading.observing import Observed


@dataclass(frozen=True)
class Examples:
    """A row of `features` for each of `paragraphs`, which are a session and an index into its layout."""

    paragraphs: Sequence[tuple[Session, int]]
    names: Sequence[str]
    features: Floats
    observed: Sequence["Observed"] = field(default=(), repr=False)

    def column(self, name: str) -> NDArray[Any]:
        """A session's person, document or corpus, or its ratings or what is `judged`, for each row."""
        values = [getattr(session, name) for session, _ in self.paragraphs]
        if name in ("ratings", "judged"):
            values = [
                value[index] if value else ""
                for value, (_, index) in zip(values, self.paragraphs, strict=True)
            ]
        return np.array(values)

    def subsets(self) -> dict[tuple[str, str], Mask]:
        """By corpus and name. Only a corpus with verdicts of its own has more than "all"."""
        corpora, ratings, judged = (self.column(name) for name in ("corpus", "ratings", "judged"))
        kinds = {
            "agree": judged == np.where(ratings, "r", "i"),
            "topical": judged == "t",
            "all": np.ones_like(ratings),
        }
        masks = {
            (str(corpus), name): (corpora == corpus) & own
            for corpus in dict.fromkeys(corpora)
            for name, own in kinds.items()
        }
        return {key: mask for key, mask in masks.items() if mask.any()}

    def to_records(self) -> list[dict[str, Any]]:
        return [
            {
                "reader": session.reader,
                "document": session.document,
                "corpus": session.corpus,
                "paragraph": session.layout.paragraphs[index].id,
                "system_relevance": session.judged and session.judged[index] == "r",
                "perceived_relevance": session.ratings and session.ratings[index],
                "system_relevance_type": session.judged and session.judged[index],
            }
            | {name: None if value != value else value for name, value in zip(self.names, row, strict=True)}
            for (session, index), row in zip(self.paragraphs, self.features.tolist(), strict=True)
        ]
