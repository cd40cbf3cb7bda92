"""A PDF has lines, but no paragraphs. These are told by spacing, indents, type size and short last lines."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from foveate.scanpath import Box

# What PDFium puts for a hyphen that splits a word between lines.
HYPHEN = "\ufffe"
SENTENCE_END = re.compile(
    "[.!?:\u3002\uff01\uff1f\u061f\u0964][\"'\u201d\u2019)\\]]?"
    r"(\s?\[?[\d\u00b9\u00b2\u00b3\u2070-\u2079*\u2020,\u2013]{1,9}\]?)?$"  # and its footnote
)
BULLET = re.compile("[\u2022\u25e6\u25aa\u25cf\uf0b7]")
# A lone line that is shorter, and no sentence, is a heading, a label or a page number.
SHORTEST_LONE_LINE = 60


class Line(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float
    text: str

    @property
    def size(self) -> float:
        return self.bottom - self.top

    def joined(self, other: "Line") -> "Line":
        text = self.text[:-1] if self.text.endswith(HYPHEN) else f"{self.text} "
        corners = *map(min, self[:2], other[:2]), *map(max, self[2:4], other[2:4])
        return Line._make([*corners, text + other.text])


def paragraphs_of(pieces: Sequence[Line]) -> list[tuple[Box, str]]:
    """One page's, in the order of its lines. No two boxes overlap."""
    lines: list[Line] = []
    for piece in pieces:
        beside = lines and abs(piece.bottom - lines[-1].bottom) < max(piece.size, lines[-1].size) / 2
        if beside and -piece.size < piece.left - lines[-1].right < 2 * piece.size:
            piece = lines.pop().joined(piece)
        lines.append(piece)
    # A sentence that goes on shows how far apart the lines of one paragraph are.
    pitches = sorted(
        pitch
        for a, b in pairwise(lines)
        if 0.6 < (pitch := (b.bottom - a.bottom) / a.size) < 3
        and _alike(a, b)
        and not SENTENCE_END.search(a.text)
    )
    usual_pitch = pitches[len(pitches) // 4] if pitches else 1.3

    blocks, counts = lines[:1], [1] * bool(lines)
    for last, line in pairwise(lines):
        if _begins_paragraph(blocks[-1], last, line, usual_pitch):
            blocks.append(line)
            counts.append(1)
        else:
            blocks[-1], counts[-1] = blocks[-1].joined(line), counts[-1] + 1
    prose = [block for block, count in zip(blocks, counts, strict=True) if count > 1 or _is_prose(block.text)]
    return [
        (Box(left, top, right - left, bottom - top), text.replace(HYPHEN, "-"))
        for left, top, right, bottom, text in _apart(prose)
    ]


def _begins_paragraph(block: Line, last: Line, line: Line, usual_pitch: float) -> bool:
    below = 0 < line.bottom - last.bottom < 1.2 * usual_pitch * max(last.size, line.size)
    in_column = line.left < block.right and block.left < line.right
    if not below or not in_column or not _alike(last, line) or BULLET.match(line.text):
        return True
    # Room for the next line's first word shows that the line was broken on purpose.
    word = (len(line.text.split()[0]) + 2) / len(line.text) * (line.right - line.left)
    short = max(block.right, line.right) - last.right > word + line.size
    indented = line.left - last.left > 0.6 * line.size and block != last
    return bool(SENTENCE_END.search(last.text)) + short + indented >= 2


def _alike(a: Line, b: Line) -> bool:
    return abs(b.size / a.size - 1) <= 0.3


def _is_prose(text: str) -> bool:
    return len(text) >= SHORTEST_LONE_LINE or bool(SENTENCE_END.search(text) or BULLET.match(text))


def _apart(blocks: Sequence[Line]) -> list[Line]:
    """Tight lines only touch, and the lower gives way. Blocks that really overlap become one."""
    kept: list[Line] = []
    for block in blocks:
        place = len(kept)
        while (
            index := next((n for n, other in enumerate(kept) if _overlap(block, other)), None)
        ) is not None:
            other = kept[index]
            if 0 < other.bottom - block.top < min(block.size, other.size) / 2:
                block = block._replace(top=other.bottom)
            else:
                block, place = kept.pop(index).joined(block), min(place, index)
        kept.insert(place, block)
    return kept


def _overlap(a: Line, b: Line) -> bool:
    return a.left < b.right and b.left < a.right and a.top < b.bottom and b.top < a.bottom
