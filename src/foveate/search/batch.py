"""A table of trials -> a file of predictions."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from operator import attrgetter
from pathlib import Path

from foveate import __version__
from foveate.errors import InputError
from foveate.files import atomic_output, check_json_output
from foveate.progress import Track, untracked
from foveate.search.batch_rows import RowRunner, image_path, image_stamp
from foveate.search.journal import Journal, Record, TrialRow
from foveate.search.models import load_once, model_address
from foveate.search.predictor import ModelAddress, Predictor
from foveate.search.request import Condition, Request
from foveate.tables import stream_table
from foveate.workers import Workers, cores, dask_workers, local_workers

# A task has at most so many rows and samples. Sent to a worker, it has enough images to be worth the trip.
TASK_ROWS, TASK_SAMPLES, SENT_IMAGES = 64, 10_000, 8
# One for each core. More would mostly wait for the interpreter's lock, and a GPU needs only two.
MOST_THREADS = 8

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class BatchSummary:
    """`resumed` rows came from an interrupted run; `errors` has a message for each bad row, in order."""

    rows: int
    resumed: int
    errors: list[str]


def predict_trials(
    trials: str | os.PathLike[str],
    out: str | os.PathLike[str],
    predictor: Predictor | None = None,
    *,
    samples: int = 10,
    seed: int = 0,
    condition: Condition = "auto",
    start: Sequence[float] | None = None,
    regions: Iterable[Sequence[float]] = (),
    scheduler: str | None = None,
) -> BatchSummary:
    """Write one JSON line to `out` for each row of the table `trials`, in order. Run it again to resume.

    The options are those of `Predictor.predict`; a row's own condition goes before `condition`. With the
    address of a Dask `scheduler`, its workers predict, and each loads the predictor's model.
    """
    batch = Batch(Path(trials), Path(out), Request.checked(samples, seed, condition, start, regions))
    return batch.run(predictor or model_address(), scheduler=scheduler)


class Batch:
    """Made before a model is loaded, so that a bad table is refused at once."""

    def __init__(self, table: Path, out: Path, request: Request) -> None:
        self._table, self._out, self._request = table, out, request
        rows = (
            stream_table(table, ["image"], ["target", "condition"])
            if request.condition == "freeview"
            else stream_table(table, ["image", "target"], ["condition"])
        )
        self._journal = Journal(TrialRow(row.line, **row.cells, problem=row.problem) for row in rows)
        check_json_output(out, chain([table], map(partial(image_path, table.parent), self._journal.images())))

    def run(
        self, model: Predictor | ModelAddress, track: Track = untracked, scheduler: str | None = None
    ) -> BatchSummary:
        journal, errors = self._journal, []
        with self._workers(model, scheduler) as (workers, load):
            [(fingerprint, images)] = workers.map(_describe, [load])
            run = repr((__version__, fingerprint, self._request, self._table.resolve()))
            with journal.opened(self._out, run):
                if resumed := journal.resume(partial(image_stamp, self._table.parent)):
                    log.info("Resuming: %d of %d rows are done.", resumed, journal.rows)
                runner = RowRunner(load, self._request, self._table.parent, Path.cwd())
                tasks = self._tasks(max(images, SENT_IMAGES) if scheduler else images)
                done = self._kept(workers.map(runner, tasks))
                for _ in zip(track(range(journal.rows - resumed), "Predicting"), done, strict=True):
                    pass
                with atomic_output(self._out) as file:
                    for record in journal.records():
                        file.write(f"{record.json}\n".encode())
                        errors += [f"line {record.line}: {record.error}"] if record.error else []
        return BatchSummary(journal.rows, resumed, errors)

    @contextmanager
    def _workers(
        self, model: Predictor | ModelAddress, scheduler: str | None
    ) -> Iterator[tuple[Workers, Callable[[], Predictor]]]:
        """And how each of them gets its predictor."""
        if scheduler is None:
            predictor = model if isinstance(model, Predictor) else load_once(model)
            with local_workers(2 if predictor.batch_size > 1 else min(cores(), MOST_THREADS)) as workers:
                yield workers, lambda: predictor
            return
        address = model.address if isinstance(model, Predictor) else model
        if address is None:
            raise InputError("predictor: has no model file that workers could load; use `load_predictor`")
        with dask_workers(scheduler, self._table) as workers:
            yield workers, partial(load_once, address)

    def _tasks(self, most_images: int) -> Iterator[list[TrialRow]]:
        most_rows = min(TASK_ROWS, TASK_SAMPLES // max(self._request.samples, 1))
        task: list[TrialRow] = []
        for trial in self._journal.unfinished():
            if len(task) == most_rows or len({trial.image, *map(attrgetter("image"), task)}) > most_images:
                yield task
                task = []
            task.append(trial)
        yield task

    def _kept(self, results: Iterable[list[Record]]) -> Iterator[Record]:
        for records in results:
            self._journal.add(records)
            yield from records


def _describe(load: Callable[[], Predictor]) -> tuple[str, int]:
    predictor = load()
    return predictor.fingerprint, predictor.batch_size
