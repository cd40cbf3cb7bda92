"""Real Dask workers and real training processes, on loopback."""

import json
import shutil
import subprocess
import sys
import tracemalloc
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest
from conftest import ASTRONAUT, COFFEE, ROOT, assert_refused, run

import foveate
from foveate.search.batch import Batch
from foveate.search.model_file import ModelFile
from foveate.search.models import model_address
from foveate.search.predictor import Predictor
from foveate.search.request import Request
from foveate.workers import dask_workers

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Two workers, in another directory than ours. A killed one is not started again."""
    folder = tmp_path_factory.mktemp("cluster")
    local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    common = *local, "--scheduler-file", "address.json"
    with ExitStack() as stack:

        def start(*arguments):
            command = sys.executable, "-m", "dask", *arguments, *common
            process = stack.enter_context(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        workers = [start("worker", "--no-nanny", "--nthreads", "2") for _ in range(2)]
        client = stack.enter_context(
            distributed.Client(scheduler_file=folder / "address.json", set_as_default=False, timeout=60)
        )
        client.wait_for_workers(2, timeout=60)
        yield client, client.scheduler.address, workers


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, source in enumerate([ASTRONAUT, COFFEE] * 2):
        shutil.copy(source, f"{number}.jpg")
    rows = [f"{number % 4}.jpg,thing {number}" for number in range(40)]
    (tmp_path / "trials.csv").write_text("\n".join(["image,target", *rows, "gone.jpg,cup"]))
    return tmp_path.joinpath("trials.csv").relative_to(tmp_path)


def test_workers_predict_what_one_process_does_and_load_the_model_once(
    cluster, predictor, table, monkeypatch
):
    client, address, _ = cluster
    monkeypatch.setattr("foveate.search.batch.TASK_ROWS", 3)
    alone = foveate.predict_trials(table, "alone.jsonl", predictor)
    assert foveate.predict_trials(table, "shared.jsonl", predictor, scheduler=address) == alone
    result = run("predict", "--trials", table, "--out", "command.jsonl", "--scheduler", address)
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1), result.stderr
    assert (
        len({table.with_name(f"{name}.jsonl").read_bytes() for name in ("alone", "shared", "command")}) == 1
    )

    def loads():
        from foveate.search.models import _load_checked

        return _load_checked.cache_info().misses

    assert list(client.run(loads).values()) == [1, 1]


def test_workers_score_relevance_as_one_process_does(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "examples/page.json", "page.json")
    lines = (ROOT / "examples/simulated-reading.tsv").read_text().splitlines(keepends=True)
    for number in range(20):
        (tmp_path / f"{number}.tsv").write_text("".join(lines[: len(lines) - 30 * number]))
    rows = [f"reader {number % 3},{number}.tsv,page.json" for number in range(20)]
    (tmp_path / "trials.csv").write_text("\n".join(["reader,recording,layout", *rows]))
    alone = foveate.score_relevance_trials("trials.csv")
    result = run("relevance", "score", "--trials", "trials.csv", "--scheduler", cluster[1], "--json")
    assert json.loads(result.stdout) == alone.to_records()
    assert len({record["probability"] for record in alone.to_records()}) > 20


def test_what_a_task_logs_reaches_the_user(cluster, caplog):
    def noting(number):
        import logging

        logging.getLogger("foveate.gaze").warning("note %d", number)
        return -number

    with dask_workers(cluster[1], COFFEE) as workers:
        assert list(workers.map(noting, range(30))) == [-number for number in range(30)]
    assert caplog.messages == [f"note {number}" for number in range(30)]


def test_workers_that_cannot_see_the_data_are_named(cluster, tmp_path):
    with (
        pytest.raises(foveate.SetupError, match="shared file system"),
        dask_workers(cluster[1], tmp_path / "none"),
    ):
        pass


@pytest.mark.parametrize(
    "address", ["", "no such thing", "carrier-pigeon://127.0.0.1:1", "tcp://127.0.0.1:port"]
)
def test_a_bad_address_is_refused(table, address):
    with pytest.raises(foveate.SetupError, match="tcp://HOST:PORT"):
        foveate.predict_trials(table, "out.jsonl", scheduler=address)


def test_a_scheduler_needs_a_table():
    assert_refused(run("predict", COFFEE, "cup", "--scheduler", "tcp://127.0.0.1:1"), "--trials")


def test_a_killed_worker_loses_no_row(cluster, predictor, table, monkeypatch):
    client, address, workers = cluster
    monkeypatch.setattr("foveate.search.batch.TASK_ROWS", 1)

    def killing(rows, _):
        for row in rows:
            if row == 5:
                assert all(client.processing().values())
                workers[0].kill()
            yield row

    Batch(table, table.with_name("shared.jsonl"), Request.checked(samples=300)).run(
        model_address(), killing, address
    )
    assert len(client.nthreads()) == 1
    foveate.predict_trials(table, "alone.jsonl", predictor, samples=300)
    assert table.with_name("shared.jsonl").read_bytes() == table.with_name("alone.jsonl").read_bytes()


class Instant(Predictor):
    """A real model would take a quarter of an hour; `benchmarks/` runs one."""

    def _encode_all(self, pictures):
        return pictures

    def _search(self, *task): ...

    def answer(self, image, target, request):
        return SimpleNamespace(to_dict=lambda: {"target": target, "padding": "x" * 100})


def test_memory_does_not_grow_with_the_table(table):
    peaks = []
    for rows in 2_000, 100_000:
        table.write_text("image,target\n" + "".join(f"{n % 2}.jpg,thing {n}\n" for n in range(rows)))
        tracemalloc.start()
        summary = foveate.predict_trials(table, "out.jsonl", Instant("instant"))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert (summary.rows, summary.errors) == (rows, [])
    assert peaks[1] < peaks[0] + 2_000_000


@pytest.mark.parametrize(
    "options",
    [
        {"architecture": "grounded", "batch_size": 15},
        {"architecture": "gazeformer", "batch_size": 16, "width": 16, "layers": 1},
    ],
)
def test_two_processes_train_the_model_that_one_does(study, tmp_path, monkeypatch, options):
    pytest.importorskip("accelerate")
    # In float32, since bfloat16 enlarges the last bit in which sums of another order differ.
    monkeypatch.setattr("foveate.search.gazeformer.learner._has_bfloat16", lambda _: False)
    (tmp_path / "command.py").write_text(
        "import foveate.cli, foveate.search.gazeformer.learner as learner\n"
        "learner._has_bfloat16 = lambda _: False\n"
        "foveate.cli.main()"
    )
    options = options | {"epochs": 4, "validation_share": 0.25}
    human = study / "present.json"
    alone = foveate.train([human], study / "images", tmp_path / "one", **options)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    launch = "-m", "torch.distributed.run", "--nproc-per-node", 2, "--rdzv-backend", "c10d"
    launch += "--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1", tmp_path / "command.py", "train"
    arguments = *launch, "--human", human, "--images", study / "images", "--out", tmp_path / "two", *flags
    result = subprocess.run(
        [sys.executable, *map(str, arguments), "--json"], capture_output=True, text=True, timeout=200
    )
    assert result.stderr.count("Epoch 4 of 4") == 1, result.stderr
    together = json.loads(result.stdout)
    for key in "losses", "validation_losses":
        assert together[key] == pytest.approx(alone[key], rel=1e-5)
    one, two = (ModelFile.load(tmp_path / name).weights for name in ("one", "two"))
    differences = np.concatenate([np.abs(two[name] - one[name]).ravel() for name in one])
    assert np.quantile(differences, 0.99) < 1e-5
