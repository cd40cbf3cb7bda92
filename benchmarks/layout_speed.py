"""Time `foveate layout`; for a PDF, beside two libraries that find blocks of text.

python benchmarks/layout_speed.py DOCUMENT...      needs pdfminer.six and pymupdf
"""

import argparse
from functools import partial
from pathlib import Path

import pymupdf
from pdfminer.high_level import extract_pages
from timing import command_cost, timed

import foveate

ROUNDS, VIEWPORT = 5, "1280x720"


def pymupdf_blocks(path):
    with pymupdf.open(path) as document:
        return [page.get_text("blocks") for page in document]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("documents", type=Path, nargs="+")
    print("| document | paragraphs | Python, ms | command | pdfminer.six | PyMuPDF |\n" + "|---" * 6 + "|")
    for path in parser.parse_args().documents:
        seconds, made = timed(partial(foveate.make_layout, path, VIEWPORT), ROUNDS)
        times = [seconds, command_cost("-m", "foveate", "layout", path, "--viewport", VIEWPORT)[0]]
        if path.suffix == ".pdf":
            peers = lambda pdf: list(extract_pages(pdf)), pymupdf_blocks
            times += [timed(partial(peer, path), ROUNDS)[0] for peer in peers]
        figures = " | ".join(f"{each * 1000:.0f}" for each in times)
        print(f"| {path.name} | {len(made.layout.paragraphs)} | {figures} |")


if __name__ == "__main__":
    main()
