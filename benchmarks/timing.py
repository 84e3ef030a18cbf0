"""What the benchmarks share: a stopwatch, peak memory and one way to print a comparison."""

import resource
import sys
import time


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
    return resource.getrusage(who).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def compare(work, ours, peer, theirs, target=2):
    """Print a Markdown table row: work, our time, peer, its time, ratio, target."""
    ratio = theirs / ours
    verdict = "met" if ratio >= target else "missed"
    print(
        f"| {work} | {ours:.3g} s | {peer} | {theirs:.3g} s | {ratio:,.1f}× "
        f"| {target:,}×, {verdict} |",
        flush=True,
    )
