"""KI section IV: each rule runs on its own from the first observed opinions."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.engine.words import to_mask
from swaysim.abm.engine.world import World, batches
from swaysim.abm.limits import check_limit
from swaysim.abm.metrics import magnetization
from swaysim.abm.rules.base import Rule
from swaysim.abm.threads import thread_map
from swaysim.calibration.analyses import REPLICATES
from swaysim.calibration.analyses.frames import by_step
from swaysim.calibration.analyses.ising.responses import (
    FIELD_BINS,
    bin_means,
    degree_bin,
    field_bin,
    flips_by_degree,
    response_curves,
)
from swaysim.calibration.analyses.ising.rules import heat_bath_rules
from swaysim.calibration.checks.forecast import NOBODY
from swaysim.calibration.fits.arguments import check_whole
from swaysim.calibration.fits.fit import Fit
from swaysim.calibration.fits.transitions import tied_transitions, transitions

ENOUGH = 1_000_000  # simulated transitions for a response curve


@dataclass(frozen=True, eq=False)
class Replays:
    """The data beside each rule's one-step prediction and its autonomous replay.

    Attributes:
        magnetization: At each step: observed, if nobody changes, and under each rule, with the
            range of the middle 95% of replicates.
        flips_by_degree: Fig. 6.
        response_curves: Fig. 5.
        errors: For each rule, the mean absolute distance from the data in each of these.
    """

    magnetization: pd.DataFrame
    flips_by_degree: pd.DataFrame
    response_curves: pd.DataFrame
    errors: pd.DataFrame


def _replay(dataset: Dataset, rule: Rule, replicates: int, seed: int) -> list[pd.DataFrame]:
    """One rule's magnetization, flips by degree and response curve.

    A replay has the data's users and ties, so a user's k is that of its row in the data.
    """
    rows = transitions(dataset)
    paths, flips, response = [], np.zeros(len(rows.k), int), np.zeros((3, FIELD_BINS))
    for first, count in batches(replicates):
        world = World(dataset, rule, seed, count, first=first)
        path, lanes = [magnetization(world.view())], min(count, 1 + ENOUGH // len(rows.members.row))
        for step in range(rows.n_steps):
            users, row = rows.members.at(step)
            k, before = rows.k[row], world.up[users]
            tied = users[k > 0]
            heard_up = dataset.network[step] @ to_mask(world.up & world.present, lanes)
            u = (2 * heard_up[tied] / k[k > 0, None] - 1).ravel()
            world.advance()
            changed = before ^ world.up[users]
            some = np.flatnonzero(changed != 0)
            np.add.at(flips, row[some], to_mask(changed[some], count).sum(axis=1))
            up, bins = to_mask(world.up[tied], lanes).ravel(), field_bin(u)
            response += [np.bincount(bins, weight, FIELD_BINS) for weight in (None, u, up)]
            path.append(magnetization(world.view()))
        paths.append(path)
    low, middle, high = np.quantile(np.hstack(paths), [0.025, 0.5, 0.975], axis=1)
    tied, rate = rows.k > 0, flips / rows.count / replicates
    k = rows.k[tied]
    left, means = bin_means(degree_bin(k), rows.count[tied], k=k, flip_rate=rate[tied])
    n, total_u, ups = response[:, response[0] > 0]
    return [
        by_step(dataset, np.arange(dataset.n_steps), magnetization=middle, low=low, high=high),
        pd.DataFrame({"source": "replay", "k_from": left, **means}),
        pd.DataFrame({"source": "replay", "n": n.astype(int), "u": total_u / n, "p_up": ups / n}),
    ]


def _errors(paths: pd.DataFrame, flips: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    observed = flips[(flips.model == "data") & (flips.k_from > 0)]
    path = paths.set_index(["model", "step"]).magnetization
    rows = []
    for name in names:
        row = {"model": name, "magnetization": (path[name] - path["data"]).abs().mean()}
        for source, curve in flips[flips.model == name].groupby("source"):
            gap = np.abs(curve.flip_rate.to_numpy() - observed.flip_rate.to_numpy())
            row[f"flips_{source}".replace(" ", "_")] = np.average(gap, weights=observed.n)
        rows.append(row)
    return pd.DataFrame(rows)


def check_replicates(replicates: int) -> None:
    """Refuse a number of replays that cannot be run."""
    check_whole("number of replicates", replicates, 1)
    check_limit("replicates", replicates)


def replays(dataset: Dataset, fit: Fit, replicates: int = REPLICATES, seed: int = 0) -> Replays:
    """Replay every heat-bath rule of a fit, with each step's estimates, on the recorded ties."""
    check_replicates(replicates)
    tied_transitions(dataset)  # refuses data with no ties
    rules, steps = heat_bath_rules(dataset, fit), np.arange(dataset.n_steps)
    paths = [
        by_step(dataset, steps, model="data", magnetization=dataset.magnetization),
        by_step(dataset, steps, model=NOBODY, magnetization=dataset.frozen_magnetization),
    ]
    parts = paths, [flips_by_degree(dataset, fit)], [response_curves(dataset, fit)]
    done = thread_map(
        lambda rule: _replay(dataset, rule.certain(), replicates, seed), rules.values()
    )
    for name, tables in zip(rules, done, strict=True):
        for part, table in zip(parts, tables, strict=True):
            part.append(table.assign(model=name))
    path, flips, curves = (pd.concat(part, ignore_index=True) for part in parts)
    return Replays(path, flips, curves, _errors(path, flips, [NOBODY, *rules]))
