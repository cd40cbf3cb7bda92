"""What the default model knows of how each paragraph was read.

Nothing here is a paragraph's size or place, which would tell a model which paragraph it is; only dwell grows
with size. Stored models depend on every feature: a change needs a new format version.
"""

from typing import NamedTuple

import numpy as np

from foveate.reading.layout import Layout
from foveate.reading.placing import Placed
from foveate.reading.track import CELLS_PER_LINE, ReadingTrack
from foveate.scanpath import Floats, Indices, Mask


class Feature(NamedTuple):
    """`high` and `low` are what a report says of such a value."""

    family: str
    high: str
    low: str


UNCONTRASTED = {
    "pace": Feature("pace", "read slowly throughout", "passed over quickly"),
    "dwell": Feature("pace", "much time spent on it", "little time spent on it"),
    "slowest_line": Feature("pace", "a long stay on one line", "no line held the reader"),
    "slowest_passage": Feature("pace", "one passage read slowly", "no passage read slowly"),
    "opening": Feature("pace", "its opening read slowly", "its opening skimmed"),
    "faster_after": Feature("pace", "what follows read faster", "what follows read more slowly"),
    "lingering": Feature("pace", "much time beyond the reader's usual", "no time beyond the reader's usual"),
    "rereading": Feature("rereading", "some words read again and again", "little read twice"),
    "return": Feature("rereading", "came back to it later", "never came back to it"),
    "long_fixations": Feature("rereading", "many long fixations", "few long fixations"),
    "longest_fixation": Feature("rereading", "a very long fixation", "no very long fixation"),
    "coverage": Feature("ending", "read in full", "parts skipped"),
    "end_coverage": Feature("ending", "read to its end", "left before its end"),
    "unevenness": Feature("ending", "an uneven pace", "an even pace"),
    "after_slowest": Feature("ending", "read on after its slowest line", "skimmed after its slowest line"),
    "vertical_jumps": Feature("ending", "many jumps up and down", "followed line by line"),
    "ends_inside": Feature("ending", "reading ended inside it", "reading ran to its edge"),
    "end_spread": Feature("ending", "the last looks were scattered", "the last looks stayed on a line"),
    "end_pace": Feature("ending", "slow at the last", "quick at the last"),
    "end_rereading": Feature("ending", "reread at the last", "nothing reread at the last"),
}
# Each of these also counts against the page's other paragraphs.
CONTRASTED = {
    "pace": "slow reading",
    "dwell": "time",
    "slowest_passage": "slowing down",
    "lingering": "lingering",
    "rereading": "rereading",
    "long_fixations": "time in long fixations",
}
FEATURES = UNCONTRASTED | {
    f"{name}_share": Feature("contrast", f"more {words} than elsewhere", f"less {words} than elsewhere")
    for name, words in CONTRASTED.items()
}
LONE_SHARE = 0.75
# A page with fewer or more paragraphs than the training data's has its shares scaled to these numbers.
KNOWN_COUNTS = (5, 7)
LAST_SECONDS = 5.0
_CONTRASTED_COLUMNS = [list(UNCONTRASTED).index(name) for name in CONTRASTED]


def paragraph_features(placed: Placed) -> Floats:
    """Paragraphs by `FEATURES`, and last whether each is a lone article: nearly all the text."""
    return track_features(ReadingTrack.of(placed), placed.layout)


def track_features(track: ReadingTrack, layout: Layout, reached: int | None = None) -> Floats:
    """While a reader has only `reached` some paragraph, the text ahead is not skipped, and that paragraph is
    not yet one to compare with. Either would flatter those before it.
    """
    reading = _Reading(track)
    named = reading.along_the_text(reached) | reading.of_fixations() | reading.ending()
    own = np.column_stack([named[name] for name in UNCONTRASTED])
    # Shares among the paragraphs that were read, so that unread boxes do not count.
    contrasted = own[:, _CONTRASTED_COLUMNS]
    passed = slice(reached or None)
    read = contrasted[passed][named["dwell"][passed] >= min(named["dwell"][passed].max(), 0)]
    shares = contrasted - np.logaddexp.reduce(read) + np.log(len(read) / np.clip(len(read), *KNOWN_COUNTS))
    return np.column_stack([own, shares, lone_articles(layout)])


def lone_articles(layout: Layout) -> Mask:
    areas = layout.boxes[:, 2:].prod(axis=1)
    return np.asarray(areas >= LONE_SHARE * areas.sum())


class _Reading:
    """Each feature is an array over the paragraphs. Seconds per line count against the reader's usual."""

    def __init__(self, track: ReadingTrack) -> None:
        per_line, per_passage = track.seconds_per_line(0.6), track.seconds_per_line(1.5)
        # Where they read at all.
        self._usual = _median(per_passage, track.looks_in_cell)
        self._track, self._per_line, self._per_passage = (
            track,
            per_line / self._usual,
            per_passage / self._usual,
        )
        self._elapsed = np.append(0, track.seconds_in_cell.cumsum()) / self._usual
        self._bounds = (track.edges * CELLS_PER_LINE).round().astype(np.intp)

    def along_the_text(self, reached: int | None) -> dict[str, Floats]:
        first, last, sizes = self._bounds[:-1], self._bounds[1:], np.diff(self._bounds)
        end = len(self._per_line) - 1
        if reached is not None:
            end = int(np.flatnonzero(self._track.looks_in_cell[: last[reached]]).max(initial=0))
        per_line, per_passage = self._per_line[: last[-1]], self._per_passage[: last[-1]]

        def total(values: Floats) -> Floats:
            return np.add.reduceat(values, first)

        most = np.maximum.reduceat(per_line, first)
        peaks = np.flatnonzero(per_line == most.repeat(sizes))
        slowest = peaks[np.searchsorted(peaks, first)]
        read, third = np.append(0, (per_passage > 0.25).cumsum()), -(-sizes // 3)
        logs, pace = np.log(per_line + 0.2), self._pace(first, last)
        return {
            "pace": pace,
            "slowest_line": np.log(most + 0.1),
            "slowest_passage": np.log(np.maximum.reduceat(per_passage, first) + 0.1),
            "opening": self._pace(first, np.minimum(first + 3 * CELLS_PER_LINE, last)),
            "faster_after": np.where(last < end - 1, pace - self._pace(np.minimum(last, end), end), 0),
            "lingering": np.log(total((per_line - 1.2).clip(min=0)) / CELLS_PER_LINE + 0.2),
            "coverage": (read[last] - read[first]) / sizes,
            "end_coverage": (read[last] - read[last - third]) / third,
            "unevenness": np.sqrt(total((logs - (total(logs) / sizes).repeat(sizes)) ** 2) / sizes),
            "after_slowest": self._pace(np.minimum(slowest + CELLS_PER_LINE, last), last),
        }

    def of_fixations(self) -> dict[str, Floats]:
        track, count = self._track, len(self._track.fixations)
        return {
            "dwell": np.log(track.dwell / self._usual + 0.3),
            "rereading": np.log((track.most_again + 0.3) / (track.again / count + 0.3)),
            "return": np.log(track.most_later + 0.3),
            "long_fixations": np.log(track.long_dwell + 0.2),
            "longest_fixation": np.log((track.longest / np.exp(track.log_dwell / count)).clip(min=1)),
            "vertical_jumps": np.log((track.jumps + 2) / (track.looks + 5)),
        }

    def ending(self) -> dict[str, Floats]:
        """The last seconds of reading in each paragraph; glances after those do not count."""
        track, ends = self._track, self._track.last_reading()
        time, _, line, _, paragraph, again = track.fixations.columns
        visited = np.flatnonzero(ends >= 0)
        last = ends[visited]
        first = np.searchsorted(time, time[last] - LAST_SECONDS, "right")
        # A row for each paragraph, going back from its last fixation.
        index = last[:, None] - np.arange((last - first).max() + 1)
        final = (index >= first[:, None]) & (paragraph[index.clip(min=0)] == visited[:, None])
        index, count, rows = index.clip(min=0), final.sum(axis=1), np.arange(len(last))

        steady_line = np.sort(line[(last[:, None] + np.arange(-3, 4)).clip(0, len(line) - 1)])[:, 3]
        depth = ((steady_line - track.edges[visited]) * CELLS_PER_LINE / np.diff(self._bounds)[visited]).clip(
            0, 1
        )
        paces = np.sort(
            np.where(final, self._per_line[(line[index] * CELLS_PER_LINE).astype(np.intp)], np.inf)
        )
        inside, spread, pace, rereading = np.zeros((4, len(ends)))
        inside[visited] = np.minimum(depth, 1 - depth).clip(max=0.25)
        spread[visited] = np.log(line[index].std(axis=1, where=final) + 0.3)
        pace[visited] = (paces[rows, (count - 1) // 2] + paces[rows, count // 2]) / 2
        rereading[visited] = (np.tanh(again[index] / 0.2) * final).sum(axis=1) / count
        return {
            "ends_inside": inside,
            "end_spread": spread,
            "end_pace": np.log(pace + 0.1),
            "end_rereading": rereading,
        }

    def _pace(self, first: Indices, last: Indices | int) -> Floats:
        """Seconds per line over some cells; one usual line steadies a short stretch."""
        seconds = self._elapsed[last] - self._elapsed[first]
        pace: Floats = np.log((seconds + 1) / ((last - first) / CELLS_PER_LINE + 1))
        return pace


def _median(values: Floats, counts: Floats) -> float:
    """Of `values`, each repeated by its count."""
    order = values.argsort()
    reached = counts[order].cumsum()
    middle = np.searchsorted(reached, [(reached[-1] - 1) // 2, reached[-1] // 2], "right")
    return float(values[order[middle]].mean())
