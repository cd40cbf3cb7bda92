"""Layouts of pages, and of PDFs printed from them, beside two libraries that find blocks of text."""

import random
import shutil
from pathlib import Path

import pymupdf
from pdfminer.high_level import extract_pages
from playwright.sync_api import sync_playwright
from timing import command, header, race

import foveate

VIEWPORT = "1280x720"
WORDS = (Path(__file__).parents[2] / "examples/texts/bread.txt").read_text().split()


def write_documents(paragraphs):
    page = Path(f"{paragraphs}.html")
    page.write_text("".join(f"<p>{' '.join(random.choices(WORDS, k=70))}</p>" for _ in range(paragraphs)))
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser,
    ):
        tab = browser.new_page()
        tab.set_content(page.read_text())
        tab.pdf(path=page.with_suffix(".pdf"))
    return page.with_suffix(".pdf"), page


def pymupdf_blocks(path):
    with pymupdf.open(path) as document:
        return [page.get_text("blocks") for page in document]


def time_document(path, paragraphs):
    ours = {
        "Python": lambda _: foveate.make_layout(path, VIEWPORT),
        "command": command("layout", path, "--viewport", VIEWPORT),
    }
    peers = {"pdfminer.six": lambda _: list(extract_pages(path)), "PyMuPDF": lambda _: pymupdf_blocks(path)}
    pdf = path.suffix == ".pdf"
    race(f"{'a PDF' if pdf else 'a web page'} of {paragraphs} paragraphs", ours, peers if pdf else {}, 3)


def main(_):
    header()
    for paragraphs in 30, 300:
        for path in write_documents(paragraphs):
            time_document(path, paragraphs)
