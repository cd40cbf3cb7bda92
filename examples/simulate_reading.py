"""Write page.json and simulated-reading.tsv. No person read this page: the gaze is simulated."""

import json
from pathlib import Path

import polars as pl

from foveate.frames import Size
from foveate.reading.layout import load_layout
from foveate.reading.simulation import simulate_reading

PARAGRAPHS = {
    "history": "Lighthouses are among the oldest aids to navigation. The first were open fires on hilltops, "
    "kept burning through the night to mark the way into a harbour. Towers came later, since a higher fire "
    "can be seen from further out at sea.",
    "keepers": "For centuries each light had a keeper, who trimmed the wicks, carried fuel up the stairs and "
    "polished the glass. Most lights are automatic today, and are visited only a few times a year for "
    "cleaning and repair.",
    "lenses": "The beam carries so far because of its lens. Rings of glass prisms catch light that "
    "would be lost upwards and downwards, and bend it into one level beam. Such a lens is far thinner and "
    "lighter than a solid one of the same power.",
    "patterns": "Neighbouring lights flash in different rhythms and colours, which are printed on charts. By "
    "counting the flashes and timing the darkness between them, a sailor can tell one light from the next.",
    "today": "Satellite navigation has made many lights less important, and some towers are now museums or "
    "holiday homes. Others are kept lit, as a check on instruments and for the day that these fail.",
}
SCREEN, COLUMN, LINE, GAP, CHARACTERS_PER_LINE = Size(1280, 720), 640, 32, 24, 44


def main():
    folder, top, paragraphs = Path(__file__).parent, 80, []
    for name, text in PARAGRAPHS.items():
        height = LINE * -(-len(text) // CHARACTERS_PER_LINE)
        paragraphs.append({"id": name, "x": 320, "y": top, "width": COLUMN, "height": height, "text": text})
        top += height + GAP
    layout = {"format_version": 1, "width": SCREEN.width, "height": top + 80, "paragraphs": paragraphs}
    (folder / "page.json").write_text(json.dumps(layout, indent=1) + "\n")
    trial = simulate_reading(load_layout(layout), SCREEN, rereading=["lenses"])
    samples = pl.DataFrame(
        {name: getattr(trial, name).round().astype(int) for name in ("time_ms", "x", "y", "scroll_y")}
    )
    samples.write_csv(folder / "simulated-reading.tsv", separator="\t")


if __name__ == "__main__":
    main()
