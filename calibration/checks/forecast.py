"""One forecast: fit the steps before an origin, then simulate on the origin's network."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np
import pandas as pd

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.engine.words import ALL, MAX_LANES, to_mask
from swaysim.abm.engine.world import World
from swaysim.abm.errors import SwaysimError, Unsupported
from swaysim.abm.limits import check_limit
from swaysim.abm.threads import thread_map
from swaysim.calibration.checks.lags import disagreements, free_spins
from swaysim.calibration.checks.past import History
from swaysim.calibration.fits.arguments import check_whole
from swaysim.calibration.fits.fit import fit_rules

HORIZONS = (1, 4, 12)
NOBODY, MAJORITY = "nobody changes", "majority"


@dataclass(frozen=True, eq=False)
class Prediction:
    """What one model expects at one horizon, for the users who have an opinion at the origin.

    Attributes:
        model: The rule's name, or a baseline's.
        horizon: Steps after the origin.
        probability: Each user's chance of a positive spin.
        up: Who is positive in each of 64 replicates, a bit each.
    """

    model: str
    horizon: int
    probability: np.ndarray
    up: np.ndarray

    def magnetization(self, among: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The mean magnetization of some users, and its 95% interval: three numbers."""
        up = self.up[among]
        values = 2 * to_mask(up, MAX_LANES).view(np.uint8).sum(axis=0, dtype=np.int32) / len(up) - 1
        # The (n + 1)p rule makes a new draw fall inside at the stated rate.
        return np.array([values.mean(), *np.quantile(values, [0.025, 0.975], method="weibull")])


@dataclass(frozen=True, eq=False, repr=False)
class Forecast:
    """Every model's predictions from one origin.

    Attributes:
        users: The ids of those who have an opinion at the origin.
        predictions: One for each model and horizon.
    """

    users: np.ndarray
    predictions: Sequence[Prediction]

    def __repr__(self) -> str:
        return f"<Forecast for {len(self.users):,} users>"

    @property
    def probabilities(self) -> pd.DataFrame:
        """The chance of a positive spin: a row a user, and a column a (model, horizon)."""
        columns = {(one.model, one.horizon): one.probability for one in self.predictions}
        table = pd.DataFrame(columns, pd.Index(self.users, name="user"))
        return table.rename_axis(columns=["model", "horizon"])

    @property
    def magnetization(self) -> pd.DataFrame:
        """These users' `magnetization` with its `low` and `high`, by `model` and `horizon`."""
        rows = [(one.model, one.horizon, *one.magnetization()) for one in self.predictions]
        return pd.DataFrame(rows, columns=["model", "horizon", "magnetization", "low", "high"])


def _cells(past: Dataset, users: np.ndarray) -> np.ndarray:
    """Groups of users who are alike at the origin, in spin, k, u and |x|."""
    k, u = (values[users] for values in past.field(past.n_steps - 1))
    x = past.x[-1, users]
    degree, size = (
        np.searchsorted(np.quantile(values, np.arange(1, bins) / bins), values)
        for values, bins in ((k, 8), (np.abs(x), 4))
    )
    parts = x > 0, k > 0, past.anchors[users] != 0, degree, size, np.rint(2 * u + 2).astype(int)
    return np.unique(np.ravel_multi_index(parts, (2, 2, 2, 8, 4, 5)), return_inverse=True)[1]


def _probability(up: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Shares of replicates, shrunk toward their cell's by as much as their spread is chance.

    A raw share of 64 would give a rare flip no chance at all, and an infinite log-loss.
    """
    share = np.einsum("ur->u", to_mask(up, MAX_LANES).view(np.uint8)) / MAX_LANES
    n = np.bincount(cells)
    mean = (np.bincount(cells, share) + 0.5 / MAX_LANES) / (n + 1 / MAX_LANES)
    away = share - mean[cells]
    chance = mean * (1 - mean) / MAX_LANES
    kept = 1 - chance / np.maximum(np.bincount(cells, away**2) / n, chance)
    return mean[cells] + kept[cells] * away


def _baseline(
    name: str, guesses: np.ndarray, past: Dataset, users: np.ndarray, horizons: Sequence[int]
) -> Iterator[Prediction]:
    """A firm guess, as sure of itself as it has been right at that lag, or at the longest seen."""
    spins = free_spins(past)
    positive = guesses[-1, users] > 0
    for horizon in horizons:
        lags = range(min(horizon, past.n_steps - 1), 0, -1)
        seen = (disagreements(guesses, spins, lag) for lag in lags)
        misses, trials = next((counts for counts in seen if counts[1]), (0, 0))
        wrong = min((misses + 0.5) / (trials + 1), 0.5)  # it never bets against its own guess
        yield Prediction(name, horizon, np.where(positive, 1 - wrong, wrong), positive * ALL)


def _majority(past: Dataset, step: int) -> np.ndarray:
    u, spins = past.field(step)[1], past.spins[step]
    return np.where((u * spins < 0) & (past.anchors == 0), -spins, spins)


def _simulated(
    name: str, world: World, users: np.ndarray, cells: np.ndarray, horizons: Sequence[int]
) -> Iterator[Prediction]:
    for horizon in horizons:
        while world.step < world.start + horizon:
            world.advance()
        up = world.up[users]
        yield Prediction(name, horizon, _probability(up, cells), up)


def predict(
    past: Dataset, horizons: Sequence[int], models: Iterable[str] | None, seed: int
) -> list[Prediction]:
    """Predictions from a dataset's last step, for the users who have an opinion there."""
    fit, origin = fit_rules(past, models), past.n_steps - 1
    users, majority = past.active(origin), thread_map(partial(_majority, past), range(origin + 1))
    cells = _cells(past, users)

    def by_rule(name: str) -> list[Prediction]:
        world = World(past, fit.rule(name, pooled=True), seed, MAX_LANES, start=origin)
        return list(_simulated(name, world, users, cells, horizons))

    return [
        *_baseline(NOBODY, past.spins, past, users, horizons),
        *_baseline(MAJORITY, np.array(list(majority)), past, users, horizons),
        *chain(*thread_map(by_rule, fit.models)),
    ]


def check_horizons(horizons: Iterable[int]) -> list[int]:
    """Distinct horizons in rising order."""
    steps = sorted(set(horizons))
    if not steps or steps[0] < 1 or any(step != int(step) for step in steps):
        raise SwaysimError("Horizons must be whole numbers of steps, from 1 up.")
    check_limit("steps", steps[-1])
    return [int(step) for step in steps]


def forecast(
    dataset: Dataset,
    origin: int | None = None,
    horizons: Iterable[int] = HORIZONS,
    models: Iterable[str] | None = None,
    seed: int = 0,
) -> Forecast:
    """Forecast from what was known at one step: no later graph, coefficient or filter is used.

    Args:
        dataset: The data. A log's is read again without its filter on users, which looks ahead.
        origin: The last step that is known. By default the data's last.
        horizons: How many steps ahead to look.
        models: The rules' names. By default, every rule that can be fitted.
        seed: Fixes the simulations.
    """
    origin, steps = dataset.n_steps - 1 if origin is None else origin, check_horizons(horizons)
    if dataset.n_steps < 2:
        raise Unsupported("A forecast needs two steps, and there is one.")
    check_whole("origin", origin, 1, dataset.n_steps - 1)
    past, _ = History(dataset).known_at(origin)
    return Forecast(past.users[past.spins[-1] != 0], predict(past, steps, models, seed))
