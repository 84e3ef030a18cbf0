"""Metrics: functions from a view of some users to one number for each replicate."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from inspect import getdoc

import numpy as np

from swaysim.abm.errors import SwaysimError
from swaysim.abm.registry import Registry
lazy from swaysim.abm.engine.view import View

Measure = Callable[["View"], np.ndarray]


@dataclass(frozen=True)
class Metric:
    """A registered metric. `summary` is the first line of its function's docstring."""

    name: str
    summary: str
    of: Measure


METRICS: Registry[Metric] = Registry("metric")
CORE = ("active", "magnetization", "mean_x", "flip_rate", "polarization")
TURNOVER = ("change_by_flips", "change_by_entries")


def metric(function: Measure) -> Measure:
    """Register a metric under its function's name."""
    name, summary = function.__name__, (getdoc(function) or "").partition("\n")[0]
    if name in ("arm", "replicate", "step", "cell", "composition") or name.startswith("change_by_"):
        raise SwaysimError(f"A metric cannot be called '{name}', since the tables use that name.")
    METRICS.add(name, Metric(name, summary, function), function.__module__)
    return function


def measure(view: View, names: Iterable[str] = CORE) -> dict[str, np.ndarray]:
    """The named metrics of a view."""
    values = {name: np.asarray(METRICS[name].of(view), float) for name in names}
    for name, value in values.items():
        if value.shape != (view.world.replicates,):
            raise SwaysimError(
                f"Metric {name} must return a number for each replicate, as `view.mean` does."
            )
    return values


def ratio(total: np.ndarray, count: np.ndarray) -> np.ndarray:
    """total / count, and NaN where there is nobody to count."""
    return total / np.where(count > 0, count, np.nan)


def mean_spin(spins: np.ndarray) -> np.ndarray:
    """Each step's magnetization, from steps × users in which 0 is no opinion."""
    return ratio(spins.sum(1, np.int32), np.array([np.count_nonzero(step) for step in spins]))


@metric
def active(view: View) -> np.ndarray:
    """How many humans are present."""
    return view.sums.users


@metric
def magnetization(view: View) -> np.ndarray:
    """The mean spin."""
    return ratio(view.sums.spin, view.sums.users)


@metric
def mean_x(view: View) -> np.ndarray:
    """The mean of x."""
    return ratio(view.sums.x, view.sums.users)


@metric
def flip_rate(view: View) -> np.ndarray:
    """The share who changed spin since the step before, of the non-anchors present at both."""
    return ratio(view.sums.flips, view.sums.free_stayers)


@metric
def polarization(view: View) -> np.ndarray:
    """The standard deviation of x."""
    return np.sqrt(np.maximum(ratio(view.sums.x_squared, view.sums.users) - mean_x(view) ** 2, 0))


@metric
def lasting_conversions(view: View) -> np.ndarray:
    """The share who have held the opposite of their first spin for the last four steps."""
    world = view.world
    converted = np.where(world.first_x > 0, ~world.up, world.up) & view.who
    for earlier in world.earlier:
        converted &= ~(earlier ^ world.up)
    return ratio(view.within(converted).sums.users, view.sums.users)


@metric
def cross_exposure(view: View) -> np.ndarray:
    """The other camp's share of what a user hears, averaged over those who hear anybody."""
    return ratio(view.mean(view.across), 1 - cut_off(view))


@metric
def cut_off(view: View) -> np.ndarray:
    """The share who hear nobody."""
    return view.mean(~view.connected)


def turnover(view: View) -> dict[str, np.ndarray]:
    """What flips, and then entries, added to the magnetization. Exits make up the rest."""
    sums = view.sums
    flips = ratio(2 * sums.flipped_spin, sums.stayers)
    entries = magnetization(view) - ratio(sums.stayer_spin, sums.stayers)
    return dict(zip(TURNOVER, (flips, entries), strict=True))
