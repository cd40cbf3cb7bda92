"""What the default model knows of how each paragraph was read.

Nothing here is a paragraph's size or place, which would tell a model which paragraph it is; only dwell grows
with size. Stored models depend on every feature: a change needs a new format version.
"""

from typing import NamedTuple

import numpy as np

from foveate.reading.placing import Placed
from foveate.reading.track import AGAIN_S, CELLS_PER_LINE, MUCH_LATER_S, Track, running
from foveate.scanpath import Floats


class Feature(NamedTuple):
    """`high` and `low` are what a report says of such a value."""

    family: str
    high: str
    low: str


OWN = {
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
FEATURES = OWN | {
    f"{name}_share": Feature("contrast", f"more {words} than elsewhere", f"less {words} than elsewhere")
    for name, words in CONTRASTED.items()
}
LONE_SHARE = 0.75
# A page with fewer or more paragraphs than the training data's has its shares scaled to these numbers.
KNOWN_COUNTS = (5, 7)
LAST_SECONDS, LONG_FIXATION_S = 5.0, 0.4


def paragraph_features(placed: Placed) -> Floats:
    """Paragraphs by `FEATURES`, and last whether each is a lone article: nearly all the text."""
    reading, areas = _Reading(Track.of(placed)), placed.layout.boxes[:, 2:].prod(axis=1)
    rows = [reading.paragraph(index) for index in range(len(areas))]
    own = np.array([[row[name] for name in OWN] for row in rows])
    # Shares among the paragraphs that were read, so that unread boxes do not count.
    dwell, contrasted = (
        own[:, list(OWN).index("dwell")],
        own[:, [list(OWN).index(name) for name in CONTRASTED]],
    )
    read = contrasted[dwell >= min(dwell.max(), 0)]
    shares = contrasted - np.logaddexp.reduce(read) + np.log(len(read) / np.clip(len(read), *KNOWN_COUNTS))
    return np.column_stack([own, shares, areas >= LONE_SHARE * areas.sum()])


class _Reading:
    def __init__(self, track: Track) -> None:
        self._track, self._cells = track, track.cells
        self._per_line, self._per_passage = track.seconds_per_line(0.6), track.seconds_per_line(1.5)
        self._elapsed = np.append(0, track.seconds_per_line(0).cumsum()) / CELLS_PER_LINE
        # The reader's usual seconds per line, where they read at all.
        self._usual = float(np.median(self._per_passage[self._cells]))
        self._again, self._later = track.seen_before(AGAIN_S), track.seen_before(MUCH_LATER_S)
        self._reading, self._jumps = track.is_reading(), abs(track.moves()[1]).clip(max=4)
        self._steady_line = running(track.line, 7, np.median)
        self._lengths = np.log(track.dwell) - np.log(track.dwell).mean()
        self._usual_again = self._again.mean()
        order = track.paragraph.argsort(kind="stable")
        self._members = np.split(
            order, np.searchsorted(track.paragraph[order], np.arange(1, len(track.edges) - 1))
        )

    def paragraph(self, index: int) -> dict[str, float]:
        first, last = (self._track.edges[index : index + 2] * CELLS_PER_LINE).round().astype(int)
        own, lines = self._members[index], (last - first) / CELLS_PER_LINE
        per_line, per_passage = (
            part[first:last] / self._usual for part in (self._per_line, self._per_passage)
        )
        read, slowest, end = per_passage > 0.25, first + int(per_line.argmax()), len(self._per_line) - 1
        dwell = self._track.dwell[own]
        return {
            "pace": self._pace(first, last),
            "dwell": np.log(dwell.sum() / self._usual + 0.3),
            "slowest_line": np.log(per_line.max() + 0.1),
            "slowest_passage": np.log(per_passage.max() + 0.1),
            "opening": self._pace(first, min(first + 3 * CELLS_PER_LINE, last)),
            "faster_after": self._pace(first, last) - self._pace(last, end) if last < end - 1 else 0,
            "lingering": np.log((per_line - 1.2).clip(min=0).sum() / CELLS_PER_LINE + 0.2),
            "rereading": np.log((self._again[own].max(initial=0) + 0.3) / (self._usual_again + 0.3)),
            "return": np.log(self._later[own].max(initial=0) + 0.3),
            "long_fixations": np.log((dwell - LONG_FIXATION_S).clip(min=0).sum() + 0.2),
            "longest_fixation": self._lengths[own].max(initial=0),
            "coverage": read.mean(),
            "end_coverage": read[-len(read) // 3 :].mean(),
            "unevenness": np.log(per_line + 0.2).std(),
            "after_slowest": self._pace(min(slowest + CELLS_PER_LINE, last), last),
            "vertical_jumps": np.log((self._jumps[own].sum() + 2) / (len(own) + 5)),
            **self._ending(index, lines),
        }

    def _ending(self, index: int, lines: float) -> dict[str, float]:
        """The last seconds of reading in the paragraph; glances after those do not count."""
        track, own = self._track, self._members[index]
        if not len(own):
            return dict.fromkeys(("ends_inside", "end_spread", "end_rereading"), 0) | {
                "end_pace": np.log(0.1)
            }
        last = own[self._reading[own]].max(initial=own[0])
        final = own[(own <= last) & (track.time[own] > track.time[last] - LAST_SECONDS)]
        depth = np.clip((self._steady_line[last] - track.edges[index]) / lines, 0, 1)
        return {
            "ends_inside": min(depth, 1 - depth, 0.25),
            "end_spread": np.log(track.line[final].std() + 0.3),
            "end_pace": np.log(np.median(self._per_line[self._cells[final]]) / self._usual + 0.1),
            "end_rereading": np.tanh(self._again[final] / 0.2).mean(),
        }

    def _pace(self, first: int, last: int) -> float:
        """Seconds per line over some cells, against the usual; one usual line steadies a short stretch."""
        seconds = self._elapsed[last] - self._elapsed[first]
        return float(np.log((seconds / self._usual + 1) / ((last - first) / CELLS_PER_LINE + 1)))
