"""Scores -> one HTML page: the shaded paragraphs, the scanpath, the evidence and the data's quality."""

from html import escape
from pathlib import Path

import numpy as np

from foveate.errors import InputError
from foveate.files import atomic_output, check_output
from foveate.reading.layout import Paragraph
from foveate.reading.placing import Placed
from foveate.reading.scoring import ParagraphScore, Relevance, ScoredTrial

MOST_DRAWN, EXCERPT = 5000, 240
# The page may load nothing and run nothing, whatever a document's text holds.
POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def check_report_path(path: Path, inputs: list[Path]) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: the report is a web page; end its name in .html")
    check_output(path, inputs)


def save_report(relevance: Relevance, path: Path) -> None:
    check_report_path(path, relevance.inputs)
    style = (Path(__file__).parent / "report.css").read_text()
    refused = "".join(f"<li>{escape(reason)}</li>" for reason in relevance.refused)
    page = f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<title>Paragraph relevance</title><style>{style}</style></head><body>
<h1>Paragraph relevance</h1>
<p class="note">Each number is the probability that the reader would call the paragraph relevant, estimated
from gaze alone. Gaze is weak evidence: take the verdicts as hints, and pool readers where you can.
Each reason has its weight in log-odds.</p>
<input type="checkbox" id="paths" checked> <label for="paths">Show the scanpaths</label>
{f"<section><h2>No verdict</h2><ul>{refused}</ul></section>" if refused else ""}
{_consensus(relevance)}
{"".join(_trial(trial, relevance.operating_point) for trial in relevance.trials)}
</body></html>
"""
    with atomic_output(path) as file:
        file.write(page.encode(errors="replace"))


def _consensus(relevance: Relevance) -> str:
    rows = "".join(
        f"<tr><td>{escape(row['document'])}</td><td>{escape(row['paragraph'])}</td><td>{row['readers']}</td>"
        f"<td>{row['probability']:.0%} ({row['low']:.0%} to {row['high']:.0%})</td>"
        f"<td>{'<b>relevant</b>' if row['relevant'] else ''}</td></tr>"
        for row in (relevance.consensus() if len(relevance.trials) > 1 else [])
        if row["readers"] > 1
    )
    names = "document", "paragraph", "readers", "mean (95% interval)", "verdict"
    head = "".join(f"<th>{name}</th>" for name in names)
    return rows and f"<section><h2>Across readers</h2><table><tr>{head}</tr>{rows}</table></section>"


def _trial(trial: ScoredTrial, operating_point: str) -> str:
    session, placed, quality = trial.session, trial.placed, trial.placed.quality()
    title = ", ".join(filter(None, [session.reader, session.recording, f"trial {placed.id}"]))
    facts = {
        "recorded": f"{quality['seconds']:.0f} s",
        "gaze lost": f"{quality['lost']:.0%}",
        "fixations": quality["fixations"],
        "on the text": f"{quality['on_text']:.0%}",
        "lines down / up": f"{quality['lines_down']} / {quality['lines_up']}",
        "scroll signal": "yes" if placed.has_scroll else "no",
        f"relevant from ({operating_point})": " or ".join(f"{value:.0%}" for value in trial.thresholds),
    }
    listed = "".join(f"<div><dt>{name}</dt><dd>{value}</dd></div>" for name, value in facts.items())
    cards = "".join(map(_card, placed.layout.paragraphs, trial.paragraphs))
    return (
        f'<section><h2>{escape(title)}</h2><dl>{listed}</dl><div class="columns">'
        f"{_drawing(placed, trial.paragraphs)}<ol>{cards}</ol></div></section>"
    )


def _card(paragraph: Paragraph, score: ParagraphScore) -> str:
    text = paragraph.text or ""
    reasons = "".join(
        f'<li class="{"for" if weight > 0 else "against"}">{words} <small>{weight:+.2f}</small></li>'
        for words, weight in (score.evidence if score.visited else [])
    )
    looked = f"looked at for {score.dwell_ms / 1000:.1f} s" if score.visited else "not looked at"
    return (
        f"<li><h3><span>{escape(paragraph.id)}</span> <meter value={score.probability}></meter> "
        f"{score.probability:.0%} {'<b>relevant</b>' if score.relevant else ''} <small>{looked}</small></h3>"
        f"<p>{escape(text[:EXCERPT])}{'…' * (len(text) > EXCERPT)}</p><ul>{reasons}</ul></li>"
    )


def _drawing(placed: Placed, scores: list[ParagraphScore]) -> str:
    boxes, unit = placed.layout.boxes, placed.layout.column_width / 100
    near, far = boxes[:, :2].min(axis=0) - 8 * unit, (boxes[:, :2] + boxes[:, 2:]).max(axis=0) + 8 * unit
    shapes = [
        f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height:.0f}" '
        f'fill-opacity="{score.probability}"/>'
        for (x, y, width, height), score in zip(boxes, scores, strict=True)
    ]
    labels = [
        f'<text x="{x + unit:.0f}" y="{y + 4.5 * unit:.0f}" stroke-width="{unit:.1f}">'
        f"{escape(score.paragraph[:24])}: {score.probability:.0%}</text>"
        for (x, y, *_), score in zip(boxes, scores, strict=True)
    ]
    looks, step = placed.looks, placed.fixations // MOST_DRAWN + 1
    points, radii = looks.points[::step], np.sqrt(looks.duration_ms[::step].clip(max=2000) / 250) * unit
    line = " ".join(f"{x:.0f},{y:.0f}" for x, y in points)
    dots = "".join(
        f'<circle cx="{x:.0f}" cy="{y:.0f}" r="{r:.1f}"/>' for (x, y), r in zip(points, radii, strict=True)
    )
    view = " ".join(f"{number:.0f}" for number in (*near, *(far - near)))
    return (
        f'<svg viewBox="{view}" font-size="{4 * unit:.1f}" role="img" aria-label="The shaded paragraphs">'
        f'{"".join(shapes)}<g class="path"><polyline points="{line}"/>{dots}</g>'
        f"{''.join(labels)}</svg>"
    )
