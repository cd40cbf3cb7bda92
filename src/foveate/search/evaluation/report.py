"""The result of an evaluation, and the files that it makes."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foveate.metrics.scoring import Scores
from foveate.metrics.summary import summarise
from foveate.search.datasets import HumanTrial
from foveate.search.evaluation.text import describe, protocol_line
from foveate.tables import write_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMNS = ("group", "name", "row", "metric", "value", "low", "high", "trials")


class Evaluation:
    """Scores with their protocol and intervals: overall, per target and per condition."""

    def __init__(
        self,
        trials: Sequence[HumanTrial],
        scores: Sequence[dict[str, Scores]],
        protocol: dict[str, Any],
        dropped: dict[str, int],
    ) -> None:
        def summary(indices: Sequence[int]) -> dict[str, Any]:
            images = [trials[index].image for index in indices]
            people = sum(len(trials[index].scanpaths) for index in indices)
            amounts = {"kept": len(indices), "images": len(set(images)), "scanpaths": people}
            return summarise([scores[index] for index in indices], images) | {"trials": amounts}

        def by(attribute: str) -> dict[str, Any]:
            groups: dict[str, list[int]] = {}
            for index, trial in enumerate(trials):
                groups.setdefault(getattr(trial, attribute) or "(none)", []).append(index)
            return {name: summary(groups[name]) for name in sorted(groups)}

        self._record = summary(range(len(trials)))
        self._record["trials"]["dropped"] = dropped
        self._record |= {"protocol": protocol, "targets": by("target"), "conditions": by("condition")}

    def to_dict(self) -> dict[str, Any]:
        """What `foveate evaluate --json` prints."""
        return self._record

    def __getitem__(self, key: str) -> Any:
        return self._record[key]

    def __str__(self) -> str:
        return describe(self._record)

    def to_rows(self) -> Iterator[tuple[Any, ...]]:
        """One row of `COLUMNS` for each figure."""
        groups = [("all", "", self._record)]
        groups += [
            (kind, name, group)
            for kind in ("condition", "target")
            for name, group in self._record[f"{kind}s"].items()
        ]
        for kind, name, summary in groups:
            for row, counts in summary["counts"].items():
                for metric, count in counts.items():
                    low, high = summary["intervals"][row][metric] or (None, None)
                    yield kind, name, row, metric, summary[row][metric], low, high, count

    def save_csv(self, path: str | os.PathLike[str]) -> None:
        write_table(Path(path), COLUMNS, self.to_rows())

    def plot(self, path: str | os.PathLike[str] | None = None) -> "Figure":
        """Draw the main scores, target fixation by step and SS by target; with a path, also save it."""
        from foveate.plots import save_figure, scores_figure

        figure = scores_figure(self._record, protocol_line(self._record))
        if path is not None:
            save_figure(figure, Path(path))
        return figure
