"""An evaluation's record -> tables for people."""

import textwrap
from collections.abc import Mapping
from typing import Any

from foveate.tables import aligned

HEADLINES = ("ss", "fed", "mm", "nss")
REASONS = {
    "no_prediction": "without a prediction",
    "no_image": "without an image",
    "too_few_people": "with too few people",
    "no_target_box": "without a target box",
    "no_clusters": "without clusters",
    "other_target": "of other targets",
    "nothing_to_train_on": "with nothing else to train on",
}
UNUSED = {"predictions_without_people": "match no trial", "failed_predictions": "are error records"}
LINE = 110
LEGEND = (
    "Means per trial, then over trials, with 95% bootstrap intervals over images. n= marks a score that "
    "only some trials allow, and - one that none does. mm leaves out pairs with a single fixation."
)
FURTHER_LEGEND = (
    "mm_padded fills scanpaths up to three fixations, as Gazeformer's tables do. tfp_k: the target is "
    "fixated within k saccades."
)

Record = Mapping[str, Any]


def describe(record: Record) -> str:
    """Every score, with a column for each row of predictions; then SS by condition and by target."""
    rows = list(record["counts"])
    metrics = dict.fromkeys(metric for row in rows for metric in record[row])
    tables = [[["", *rows], *([metric, *(_cell(record, row, metric) for row in rows)] for metric in metrics)]]
    for kind in "conditions", "targets":
        if len(groups := record[kind]) > 1:
            tables.append([[f"ss by {kind[:-1]}", "trials", *rows]])
            for name, group in groups.items():
                tables[-1].append(
                    [name, str(group["trials"]["kept"]), *(_cell(group, row, "ss") for row in rows)]
                )
    return "\n\n".join(
        [_head(record), *map(aligned, tables), textwrap.fill(f"{LEGEND} {FURTHER_LEGEND}", LINE)]
    )


def describe_briefly(records: Mapping[str, Record]) -> str:
    """The main scores of several evaluations, with a line for each row of predictions."""
    parts = []
    for name, record in records.items():
        lines = ([row, *(_cell(record, row, metric) for metric in HEADLINES)] for row in record["counts"])
        parts += [f"{name}\n{_head(record)}", aligned([["", *HEADLINES], *lines])]
    return "\n\n".join([*parts, textwrap.fill(LEGEND, LINE)])


def protocol_line(record: Record) -> str:
    protocol, trials = record["protocol"], record["trials"]
    parts = [
        "cut at the target" if protocol["cut_at_target"] else "not cut at the target",
        f"at most {protocol['max_fixations']} fixations",
        f"frame {protocol['frame']} ({protocol['frame_degrees']:g} degrees wide)",
        f"clusters from {protocol['clusters'] or 'mean shift'}",
        f"wrong responses {'left out' if protocol['correct_only'] else 'kept'}",
    ]
    return f"{trials['kept']} trials; {', '.join(parts)}."


def _head(record: Record) -> str:
    trials, protocol = record["trials"], record["protocol"]
    dropped = ", ".join(f"{count} {REASONS[reason]}" for reason, count in trials["dropped"].items())
    head = [
        f"Protocol: {protocol_line(record)}",
        f"Kept: people's scanpaths {trials['scanpaths']}, images {trials['images']}.",
        f"Trials dropped: {dropped or 'none'}.",
        *(
            f"Lines of predictions that {what}: {protocol[key]}."
            for key, what in UNUSED.items()
            if protocol.get(key)
        ),
    ]
    return "\n".join(textwrap.fill(line, LINE) for line in head)


def _cell(record: Record, row: str, metric: str) -> str:
    if (value := record.get(row, {}).get(metric)) is None:
        return "-"
    digits = (
        0
        if metric == "duration_ms"
        else 2
        if any(part in metric for part in ("fed", "nss", "fixations", "gain"))
        else 3
    )
    text = f"{value:.{digits}f}"
    if interval := record["intervals"][row][metric]:
        text += " ({:.{digits}f} to {:.{digits}f})".format(*interval, digits=digits)
    count = record["counts"][row][metric]
    return text if count == record["trials"]["kept"] else f"{text} n={count}"
