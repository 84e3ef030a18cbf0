"""How well `calibrate` recovers what was planted in synthetic data, over many seeds."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import swaysim
from swaysim import analysis
from swaysim.calibration.analyses.intervals import correlation

SEEDS = range(100, 120)
PAPER_RULES = ["M1", "M2", "M3", "M4"]


def autoregression(seed, shape, *memory):
    """Steps × series of x' = memory · (the latest values) + noise, in the steady state."""
    noise = np.random.default_rng(seed).normal(0, 0.4, (shape[0] + 100, shape[1]))
    return lfilter([1], [1, *np.negative(memory)], noise, axis=0)[100:]


def panel(x):
    return swaysim.from_frames(
        pd.DataFrame(x).stack().rename_axis(["step", "user"]).reset_index(name="x")
    )


def climate():
    covered, wins = [], []
    for seed in SEEDS:
        dataset = swaysim.synth("climate", users=20_000, seed=seed).dataset
        fit = analysis.fit_rules(dataset, PAPER_RULES)
        model = fit.heat_baths["M4"]
        planted = np.transpose([dataset.provenance["planted"][name] for name in model.parameters])
        gap = model.steps.coefficients - planted[: dataset.n_steps - 1]
        covered.append(np.abs(gap) < 1.96 * model.steps.std_error)
        losses = analysis.model_comparison(dataset, fit).query("fit == 'per step'")
        table = analysis.replays(dataset, fit).errors.merge(losses).set_index("model")
        wins.append(table[["held_out", "flips_one_step", "flips_replay"]].idxmin() == "M4")
    print("climate, coverage of h, beta, lambda_k:", np.mean(covered, axis=(0, 1)).round(3))
    print(f"climate, seeds of {len(SEEDS)} where M4 is best:", pd.DataFrame(wins).sum().to_dict())


def bistable():
    errors, distances = [], []
    for seed in SEEDS:
        dataset = swaysim.synth("bistable", users=20_000, seed=seed).dataset
        fit = analysis.fit_rules(dataset, ["dmodd"])
        errors.append(analysis.fixed_points(fit).query("significant").x.to_numpy() - [-2, 0, 2])
        distances.append(analysis.compare_kernels(dataset, fit).distances.kernel_distance)
    print("bistable, largest error at -2, 0, 2:", np.abs(errors).max(axis=0).round(3))
    print("bistable, kernel distance with A, with Eq. 4:", np.mean(distances, axis=0).round(3))


def random_walks():
    found = 0
    for seed in range(100):
        x = np.random.default_rng(seed).normal(0, 0.4, (10, 2000)).cumsum(axis=0)
        found += analysis.fixed_points(analysis.fit_rules(panel(x), ["dmodd"])).significant.any()
    print(f"random walks with a significant fixed point: {found} of 100")


def series():
    for name, memory in {"Markov": [0.9], "with memory": [0.5, 0.3]}.items():
        paths = (autoregression(seed, (30, 500), *memory) for seed in SEEDS)
        passed = sum(analysis.chapman_kolmogorov(panel(x)).passes.all() for x in paths)
        print(f"Chapman–Kolmogorov, {name}: {passed} of {len(SEEDS)} pass")
    for memory in (0.0, 0.9):
        pairs = autoregression(0, (49, 4000), memory).T.reshape(-1, 2, 49)
        found = pd.DataFrame([correlation(a, b) for a, b in pairs])
        print(
            f"unrelated AR({memory}) called related:", ((found.low > 0) | (found.high < 0)).mean()
        )


if __name__ == "__main__":
    climate()
    bistable()
    random_walks()
    series()
