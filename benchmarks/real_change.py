"""How right the checks are, on synthetic logs whose truth is known.

By default 3 seeds a case. `--full` runs the 20 seeds behind docs/real-change.md. The methods were
chosen on seeds under 3000.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from real_change_rivals import hidden_state, matched_simulation, simulated_rate, slope_of

from swaysim import fit_rules, import_log, synth
from swaysim.abm.engine.world import World
from swaysim.abm.replay import replay
from swaysim.calibration.synthetic.generator import generate
from swaysim.checks import lag_curve, run_checks, tie_split
from swaysim.scenarios.interventions.network import BotInflux, HubRemoval
from swaysim.scenarios.interventions.opinions import Shock

USERS, FIRST_SEED, REPLICATES = 25_000, 3000, 16
START, AFTER = 14, 12
NETWORK = {
    "bots": BotInflux(start=START, share=0.05, spin=-1, links=5),
    "hubs": HubRemoval(start=START, count=10, camp=-1),
}


def varied(seed):
    """Noise and change drawn anew for each seed."""
    ranges = {
        "crossing": (0.005, 0.05),
        "redraw": (0.03, 0.2),
        "beta": (2, 3.5),
        "lambda_k": (0.7, 2),
    }
    rng = np.random.default_rng(seed)
    return {name: rng.uniform(*ends) for name, ends in ranges.items()}


CASES = {
    "climate": ("climate", lambda seed: {}),
    "climate, varied": ("climate", varied),
    "frozen, fast ties": ("frozen", lambda seed: {"redraw": 0.25}),
    "frozen, slow ties": ("frozen", lambda seed: {"redraw": 0.03}),
}


def effects(dataset, rule, interventions, follow_rate=0.0):
    """The change in magnetization AFTER steps on, among the humans in both arms."""
    baseline = World(dataset, rule.certain(), 1, REPLICATES, follow_rate=follow_rate)
    while baseline.step < START:
        baseline.advance()
    arms = [baseline.fork([intervention]) for intervention in interventions]
    for _ in range(AFTER):
        for world in (*arms, baseline):
            world.advance()
    pairs = [(arm.view().sums, baseline.view().within(arm.present).sums) for arm in arms]
    return [
        np.mean((treated.spin - untreated.spin) / treated.users) for treated, untreated in pairs
    ]


def shock(made, dataset, rows, fifth):
    """A shock to a fifth of the positive users, and its effect when the generator is rerun."""
    truth = made.dataset
    hit = (truth.spins[START] > 0) & (truth.anchors == 0)
    hit &= np.random.default_rng(made.recipe.seed).integers(5, size=truth.n_users) == fifth
    hit &= np.isin(np.arange(truth.n_users), rows[dataset.spins[START] != 0])

    def convert(step, x):
        if step == START:
            x[hit] *= -1

    change = generate(made.recipe, convert)[0].spins[START + AFTER] - truth.spins[START + AFTER]
    same = Shock(start=START, share=1, spin=-1, targets={"ids": truth.users[hit].tolist()})
    return same, change[rows[dataset.spins[START + AFTER] != 0]].mean()


def trial(preset, settings, seed):
    """Import a log with the default flags, check it, and hold the results against the truth."""
    made = synth(preset, USERS, seed=seed, **settings)
    dataset = import_log(made.log, made.anchors)
    rows = pd.Index(made.dataset.users).get_indexer(dataset.users)
    truth = replace(dataset, x=np.where(dataset.spins, made.dataset.x[:, rows], np.nan))
    fit = fit_rules(dataset, ["M4"])
    checks, split = run_checks(dataset, fit, forecasts=False), tie_split(dataset)
    change, rate = checks.real_change, checks.follow_rate or 0.0
    pooled = fit.model("M4").rule(pooled=True)
    rules = {
        "plain": fit.model("M4").rule(),
        "rescaled": checks.corrections["M4"].apply(pooled),
        "hidden state": hidden_state(split, pooled),
        "matched simulation": matched_simulation(split, pooled, rate, change.lasting_rate),
    }
    row = {"verdict": change.verdict, "rate": change.lasting_rate, "follow_rate": rate}
    row |= {"low": change.low, "high": change.high, "true": slope_of(split, truth.spins)}
    row |= {"covered": change.covered, "seen": change.observed_flip_rate}
    for name, rule in ({"planted": made.rule} | rules).items():
        found = effects(truth if name == "planted" else dataset, rule, NETWORK.values())
        row |= {f"{kind} {name}": effect for kind, effect in zip(NETWORK, found, strict=True)}
    if preset == "frozen":
        return row
    # One rerun of the generator is noisy, so three fifths are shocked in turn.
    shocks, own = zip(*(shock(made, dataset, rows, fifth) for fifth in range(3)), strict=True)
    row["shock generator"] = np.mean(own)
    row["replay flips, as observed"] = lag_curve(dataset).changed[0]
    row["replay flips, in truth"] = lag_curve(truth).changed[0]
    for ties, follow_rate in (("recorded", 0.0), ("follow", rate)):
        for name, data, rule in (
            ("planted", truth, made.rule),
            ("rescaled", dataset, rules["rescaled"]),
        ):
            baseline = replay(data, rule, REPLICATES, follow_rate=follow_rate)
            row[f"replay flips, {name} {ties}"] = baseline.flip_rate.mean()
            row[f"slope {name} {ties}"] = simulated_rate(
                replace(split, dataset=data), rule, follow_rate
            )
        for name in ("plain", "rescaled"):
            row[f"shock {name} {ties}"] = np.mean(
                effects(dataset, rules[name], shocks, follow_rate)
            )
    return row


def within(ratio, share):
    """A ratio's mean and range, and how often it is this close to 1."""
    close = ((ratio - 1).abs() <= share).sum()
    ends = f"{ratio.min():.2f} to {ratio.max():.2f}"
    return f"{ratio.mean():.2f} ({ends}), within {share:.0%} in {close} of {len(ratio)}"


def report(case, trials):
    """Print one case's results."""
    mean = trials.mean(numeric_only=True)
    print(f"\n## {case}\nverdicts: {trials.verdict.value_counts().to_dict()}")
    print(f"seen flips {mean.seen:.2%}, lasting {mean.rate:.3%}, true {mean.true:.3%}", end=", ")
    print(f"covered {mean.covered:.0%}, follow rate {mean.follow_rate:.2f}")
    print(f"interval holds the truth: {trials.true.between(trials.low, trials.high).sum()}")
    if mean.true:
        print(f"lasting rate / true: {within(trials.rate / trials.true, 0.25)}")
    for kind in NETWORK:
        planted = trials[f"{kind} planted"]
        errors = trials.filter(like=f"{kind} ").sub(planted, axis=0).abs().mean().iloc[1:]
        listed = ", ".join(f"{name[5:]} {error:.4f}" for name, error in errors.items())
        print(f"{kind}: planted effect {planted.mean():+.4f}; mean absolute error: {listed}")
    for name in trials.filter(regex="shock .* "):
        each = within(trials[name] / trials["shock generator"], 0.3)
        print(f"{name} / generator: of means {mean[name] / mean['shock generator']:.2f}; {each}")
    for name in trials.filter(regex="slope |replay "):
        print(f"{name}: {mean[name]:.3%}", flush=True)


if __name__ == "__main__":
    seeds = range(FIRST_SEED, FIRST_SEED + (20 if "--full" in sys.argv else 3))
    for number, (case, (preset, settings)) in enumerate(CASES.items()):
        own = [seed + 100 * number for seed in seeds]
        report(case, pd.DataFrame([trial(preset, settings(seed), seed) for seed in own]))
