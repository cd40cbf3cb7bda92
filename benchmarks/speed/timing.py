"""Stopwatches, a server to time, and the table of results."""

import ctypes
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, contextmanager
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import psutil

# A child's peak memory starts from its parent's, so a small launcher stands between this process and it.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)
"""


def run_part(name, data):
    print(f"\n## {name}", flush=True)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        import_module(name).main(data)


def timed(work, *arguments):
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result


def _megabytes(pid, field):
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


def _peak_during(pids, work, *arguments):
    for pid in pids:
        Path(f"/proc/{pid}/clear_refs").write_text("5")
    work(*arguments)
    return sum(_megabytes(pid, "VmHWM") for pid in pids)


class Call(NamedTuple):
    """`work` gets the round's number. Its memory is what it adds here, or all that the `hosts` take."""

    work: object
    hosts: tuple = ()

    def seconds(self, number):
        return timed(self.work, number)[0]

    def memory(self, number):
        if self.hosts:
            trees = [[host, *host.children(recursive=True)] for host in map(psutil.Process, self.hosts)]
            return f"{_peak_during([each.pid for tree in trees for each in tree], self.work, number):.0f}"
        ctypes.CDLL(None).malloc_trim(0)  # or memory that is free already would hide the need
        before = _megabytes("self", "VmRSS")
        return f"+{max(_peak_during(['self'], self.work, number) - before, 0):.0f}"


class Python:
    """A new interpreter. An argument may be a function of the round's number."""

    def __init__(self, *arguments):
        self._arguments, self._peak = arguments, 0

    def seconds(self, number):
        arguments = [str(each(number) if callable(each) else each) for each in self._arguments]
        output = subprocess.check_output([sys.executable, "-c", LAUNCHER, sys.executable, *arguments])
        seconds, peak = map(float, output.split())
        self._peak = max(self._peak, peak)
        return seconds

    def memory(self, _):
        return f"{self._peak:.0f}"


def command(*arguments):
    return Python("-m", "foveate", *arguments)


def race(task, ours, peers=None, rounds=5, per=1, warm_up=True):
    """Prints a row. Everybody takes turns, from round 0, which warms up, to `rounds + 1`, for memory.

    `ours` is by interface. Speed-ups are those of the first interface. Returns the medians, in seconds.
    """
    runners = {name: Call(each) if callable(each) else each for name, each in ((peers or {}) | ours).items()}
    seconds = {name: [] for name in runners}
    for number in range(not warm_up, rounds + 1):
        for name, runner in runners.items():
            time.sleep(0.03)  # lets the previous library's threads stop spinning
            seconds[name].append(runner.seconds(number) / per)
    medians = {name: statistics.median(values[warm_up:]) for name, values in seconds.items()}

    def ms(name):
        value = medians[name] * 1000
        return f"{value:.0f}" if value >= 100 else f"{value:.3g}"

    cells = [
        f"{ms(name)} ({runners[name].memory(rounds + 1)})" if name in ours else ""
        for name in ("Python", "command", "server")
    ]
    ratios = (
        f"{name} {ms(name)}: **{medians[name] / medians[next(iter(ours))]:.3g}x**" for name in peers or {}
    )
    print(f"| {task} | {' | '.join(cells)} | {'; '.join(ratios)} |", flush=True)
    return medians


def header(unit="ms (MB)"):
    print(f"\n| {unit} | Python | command | server | peers |\n|---|---|---|---|---|")


@contextmanager
def serving():
    """Its address, and its process's number."""
    arguments = [sys.executable, "-m", "foveate", "serve", "--port", "0"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"//([^/]+)/", process.stdout.readline())[1], process.pid
        finally:
            process.terminate()


@contextmanager
def posting():
    """Makes the `Call` of a request, from its path and a function for each round's files and fields."""
    import httpx

    with serving() as (address, pid), httpx.Client(timeout=600, trust_env=False) as client:

        def request(path, form):
            def post(number):
                files, fields = form(number)
                contents = {name: (file.name, file.read_bytes()) for name, file in files.items()}
                return client.post(f"http://{address}{path}", files=contents, data=fields).raise_for_status()

            return Call(post, (pid,))

        yield request
