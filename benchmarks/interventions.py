"""What interventions cost, how much pairing helps, and memory, on full-size synthetic `climate`."""

import subprocess
import sys
import tempfile

import numpy as np
from timing import best_of, peak_memory_gb

import swaysim

M4 = {"model": "M4", "h": 0, "beta": 2.7, "lambda_k": 0.95}
EACH = [
    {"kind": "bot_influx", "start": 2, "share": 0.05, "spin": -1},
    {"kind": "hub_removal", "start": 3, "count": 10, "camp": -1},
    {"kind": "downrank", "start": 4, "strength": 0.5, "targets": {"by": "degree"}},
    {"kind": "campaign", "start": 4, "field": 0.3, "reach": 0.3},
    {"kind": "deplatform", "start": 4, "share": 0.05},
    {"kind": "bridge", "start": 4, "share": 0.1},
    {"kind": "zealots", "start": 4, "share": 0.01, "spin": 1},
    {"kind": "inoculate", "start": 4, "strength": 0.3},
    {"kind": "shock", "start": 4, "share": 0.1},
    {"kind": "rule_change", "start": 4, "rule": {"beta": 2}},
]


def run(dataset, *interventions, replicates=64):
    table = {"dataset": dataset, "rule": M4, "replicates": replicates}
    result = swaysim.run(table | {"interventions": interventions})
    return result.trajectories, result.effects, result.series


def narrowing(dataset, intervention):
    """The spread of the last effect with independent arms, over that with paired arms."""
    arms = run(dataset, intervention, replicates=256)[2].arms
    treated, baseline = (arms[arm]["magnetization"][-1] for arm in ("treated", "baseline"))
    return np.sqrt(treated.var() + baseline.var()) / (treated - baseline).std()


def main():
    dataset = swaysim.synth("climate", seed=42).dataset
    alone = best_of(lambda: run(dataset), 5)
    print(f"baseline alone, 64 replicates: {alone:.3f} s")
    for kinds in (EACH[:3], [*EACH[:2], EACH[3]], *([each] for each in EACH)):
        seconds = best_of(lambda kinds=kinds: run(dataset, *kinds), 5 if len(kinds) > 1 else 2)
        names = ", ".join(each["kind"] for each in kinds)
        print(f"| both arms: {names} | {seconds:.3f} s | {seconds / alone:.2f}× the baseline |")
    for each in EACH[:2]:
        print(f"pairing narrows the interval of {each['kind']} {narrowing(dataset, each):.1f}×")
    with tempfile.TemporaryDirectory() as folder:
        dataset.save(folder)
        subprocess.run([sys.executable, __file__, folder], check=True)


if __name__ == "__main__":
    if len(sys.argv) > 1:  # in a process of its own, so that the peak is this run's
        seconds = best_of(lambda: run(sys.argv[1], *EACH[:3], replicates=1000), 1)
        print(f"1,000 replicates of both arms: {seconds:.1f} s, {peak_memory_gb():.2f} GB")
    else:
        main()
