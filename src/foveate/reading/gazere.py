"""The gazeRE data set (Barz, Bhatti and Sonntag, 2021), as it is published."""

import json
import re
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from foveate.errors import InputError
from foveate.files import read_text
from foveate.reading.layout import Layout, Paragraph
from foveate.reading.sessions import MAX_MEGABYTES, Loader, Session, parse_ratings
from foveate.scanpath import Box

CORPORA = ("g-rel", "GoogleNQ")
NAME = re.compile(r"(\d+)_(?:(g-rel_q[\d-]+)_([rti])|(nq_\d+p_a(\d+)_\w+))\.csv")
SCREEN_WIDTH, LEFT, COLUMN_WIDTH = 2560, 749, 1024


@cache
def _layouts() -> dict[str, Layout]:
    """The download has none. The file gives each document's height, then each paragraph's top and height."""
    measured = json.loads((Path(__file__).parent / "gazere_boxes.json").read_bytes())
    return {
        name: Layout(
            name,
            SCREEN_WIDTH,
            height,
            tuple(
                Paragraph(str(n), Box(LEFT, top, COLUMN_WIDTH, size)) for n, (top, size) in enumerate(boxes)
            ),
        )
        for name, (height, *boxes) in measured.items()
    }


def gazere_sessions(folder: Path) -> Iterator[Session]:
    """The corpora's verdicts, which the file names hold, go only into `judged`. No model sees that."""
    # The published repository has the readers in its folder "data".
    parts = [
        part
        for root in (folder, folder / "data")
        for corpus in CORPORA
        for part in sorted(root.glob(f"*/{corpus}"))
    ]
    if not parts:
        raise InputError(
            f"{folder}: holds no <reader>/g-rel or <reader>/GoogleNQ; unpack gazeRE's readers into it"
        )
    for part in parts:
        lines = read_text(part / "User_Rating", MAX_MEGABYTES).split()
        for path in sorted(part.glob("*.csv")):
            match = NAME.fullmatch(path.name)
            if not match or (document := match[2] or match[4]) not in _layouts():
                raise InputError(f"{path}: is none of gazeRE's 24 documents; move it out of the folder")
            layout, order = _layouts()[document], int(match[1])
            try:
                ratings = parse_ratings(lines[order] if order < len(lines) else "", layout)
            except InputError as error:
                raise InputError(f"{part / 'User_Rating'}: rating {order + 1}: {error}") from None
            judged = match[3] or "".join("r" if n == int(match[5]) else "i" for n in range(len(ratings)))
            name = path.relative_to(folder).as_posix()
            load = partial(Loader({}).read, path)
            yield Session(
                part.parent.name,
                name,
                load,
                layout,
                document,
                None,
                ratings,
                part.name,
                None,
                judged,
                (path, part / "User_Rating"),
            )
