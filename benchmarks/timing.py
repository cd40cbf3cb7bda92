"""Stopwatches for the benchmarks."""

import statistics
import subprocess
import sys
import time

# A child's peak memory starts from its parent's, so a small launcher stands between this process and it.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - start, peak * (1 if sys.platform == "darwin" else 1024) / 1e6)
"""


def timed(work, repeats=1):
    """The median seconds, and the last result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), result


def command_cost(*arguments):
    """The seconds and peak megabytes of a new Python with these arguments."""
    command = [sys.executable, "-c", LAUNCHER, sys.executable, *arguments]
    return tuple(map(float, subprocess.check_output(command).split()))
