"""The results of studying relevance, as tables for people."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from foveate.errors import printable
from foveate.tables import aligned

if TYPE_CHECKING:
    from foveate.reading.examples import Examples

Record = Mapping[str, Any]


def describe_features(examples: "Examples") -> str:
    ratings = examples.column("ratings")
    table = [["median of", "relevant", "irrelevant"]]
    for name, column in zip(examples.names, examples.features.T, strict=True):
        parts = (column[own & ~np.isnan(column)] for own in (ratings, ~ratings))
        table.append([name, *(f"{np.median(part):.3g}" if len(part) else "-" for part in parts)])
    head = f"Paragraphs: {len(ratings)}, {ratings.sum()} of them relevant. --out and --json list each."
    return f"{head}\n\n{aligned(table)}"


def describe_training(branches: Mapping[Any, Record]) -> str:
    table = [["documents of", "paragraphs", "relevant", "ROC AUC on inner folds"]]
    for kind, branch in branches.items():
        table.append(
            [
                kind.replace("_", " "),
                *(str(branch["training"][key]) for key in ("paragraphs", "relevant", "inner_roc_auc")),
            ]
        )
    caveat = "Those folds chose the model too; `foveate relevance evaluate` gives an unbiased figure."
    return f"{aligned(table)}\n{caveat}"


def describe_evaluation(records: Sequence[Record]) -> str:
    parts = [
        f"Method {records[0]['method']}, protocol {records[0]['protocol']}. Brackets are 95% bootstrap "
        "intervals over readers and documents."
    ]
    for corpus in dict.fromkeys(record["corpus"] for record in records):
        own = [record for record in records if record["corpus"] == corpus][::-1]
        names = [*(name for name in own[0] if name in own[0]["intervals"]), *own[0]["further"]]
        table = [[printable(corpus), *(f"{record['subset']} (n = {record['n']})" for record in own)]]
        parts.append(
            aligned(table + [[name, *(_estimate(record, name) for record in own)] for name in names])
        )
    return "\n\n".join(parts)


def describe_reproduction(record: Record) -> str:
    def beside(rows: Sequence[Record], keys: Sequence[str], form: str) -> str:
        names = list(rows[0]["published"])
        cells = [
            [
                *(str(row[key]) for key in keys),
                *(f"{_number(row[n], form)} ({row['published'][n]:{form}})" for n in names),
            ]
            for row in rows
        ]
        return aligned([[*keys, *names], *cells])

    refits = [
        [subset, *(f"{value:.3f}" for value in own.values())] for subset, own in record["refit"].items()
    ]
    return "\n\n".join(
        [
            f"From {record['readers']} readers. In brackets, the published values from 24.",
            f"Table 2: paragraphs\n{beside(record['counts'], ['corpus', 'subset', 'used'], 'd')}",
            f"Agreement of ratings\n{beside(record['agreement'], ['corpus'], '.3f')}",
            "Tables 3 and 4: means of ten stratified splits\n"
            + beside(record["scores"], ["corpus", "subset", "method"], ".3f"),
            "Clusters of features on g-rel\n" + "\n".join(map(", ".join, record["clusters"])),
            aligned([["svc-smote on g-rel", "f1, all features", "f1, one per cluster"], *refits]),
        ]
    )


def _estimate(record: Record, name: str) -> str:
    value, interval = record["further"].get(name, record.get(name)), record["intervals"].get(name)
    return _number(value, ".3f") + (" ({:.3f} to {:.3f})".format(*interval) if interval else "")


def _number(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)
