"""What the benchmarks share: a stopwatch, peak memory and one way to print a comparison."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

_GB = 1e9 if sys.platform == "darwin" else 1e6  # in the unit of ru_maxrss


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_gb: float  # of the largest process. It starts from the caller's own, so keep that small
    output: str


def run_python(arguments, folder=None, code=0, **environment):
    """Run Python in a process of its own, which must end with this exit code."""
    start, call = time.perf_counter(), [sys.executable, *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as log:
        streams = {"stdout": log, "stderr": log}
        child = subprocess.Popen(call, cwd=folder, env=os.environ | environment, **streams)
        _, status, used = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        log.seek(0)
        output = log.read()
    assert os.waitstatus_to_exitcode(status) == code, (call, output)
    return Usage(seconds, used.ru_utime + used.ru_stime, used.ru_maxrss / _GB, output)


def best_of(work, repeats=3):
    """The shortest wall time of several calls, in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_memory_gb(who=resource.RUSAGE_SELF):
    """The most memory that this process has held so far."""
    return resource.getrusage(who).ru_maxrss / _GB


def compare(work, ours, peer, theirs, target=2):
    """Print a Markdown table row: work, our time, peer, its time, ratio, target."""
    ratio = theirs / ours
    verdict = "met" if ratio >= target else "missed"
    print(
        f"| {work} | {ours:.3g} s | {peer} | {theirs:.3g} s | {ratio:,.1f}× "
        f"| {target:,}×, {verdict} |",
        flush=True,
    )
