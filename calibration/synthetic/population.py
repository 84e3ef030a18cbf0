"""Who is there in which week, and whom they retweet."""

from dataclasses import dataclass
from math import exp
from typing import NamedTuple

import numpy as np

from swaysim.calibration.synthetic.recipes import Recipe, Trend

WINDOW = 3  # weeks
YEAR = 52  # the weeks of the full calendar, which is stretched over a recipe's steps
MAX_TIES = 200
RETWEETS_A_WEEK = 0.55
POSITIVE_SKEW, NEGATIVE_SKEW = 0.78, (0.78, 1.02)  # a in popularity rank^(−a)


def calendar(recipe: Recipe) -> np.ndarray:
    """Each week's place in the full calendar."""
    weeks = recipe.steps + WINDOW - 1
    return np.arange(weeks) * YEAR / weeks


def trend(values: Trend, recipe: Recipe) -> np.ndarray:
    """A value for each week, which turns from early to late around the middle of the year."""
    early, late = values
    turn = np.array([1 / (1 + exp((25 - week) / 2)) for week in calendar(recipe)])
    return early + (late - early) * turn


@dataclass(frozen=True)
class Population:
    """Users in order of popularity, so that the anchors come first.

    Attributes:
        arrives: Each user's first week.
        leaves: The week after the last.
        spin: The opinion on arrival.
        anchors: The fixed stance, or 0.
        ties: How many lasting ties each user keeps.
    """

    arrives: np.ndarray
    leaves: np.ndarray
    spin: np.ndarray
    anchors: np.ndarray
    ties: np.ndarray

    def present(self, first: int, last: int) -> np.ndarray:
        """Who is there in any week from `first` to `last`."""
        return (self.arrives <= last) & (self.leaves > first)


def draw_population(recipe: Recipe, rng: np.random.Generator) -> Population:
    """A first crowd, a steady inflow, and a mostly negative wave in the middle of the year."""
    users, year = recipe.users, calendar(recipe)
    stretch = len(year) / YEAR
    inflow = np.select([year < 24, year < 33], [1_400, 7_700], 2_500) / stretch
    inflow[0] = 48_000
    arrives = rng.choice(len(year), users, p=inflow / inflow.sum())
    fixed = 2 * max(min(recipe.anchors, users // 100), min(recipe.anchors, 2))
    arrives[:fixed] = 0
    week = year[arrives]

    negative = np.select([week < 22, week < 39], [1 / 3, 0.63], 0.45)
    spin = np.where(rng.random(users) < negative, -1, 1).astype(np.int8)
    anchors = np.zeros(users, np.int8)
    anchors[:fixed] = spin[:fixed] = np.resize([1, -1], fixed)

    stay = 4 + rng.geometric(1 / np.where(week < 22, 36, 24))
    leaves = arrives + np.ceil(stay * stretch).astype(int)
    first = np.flatnonzero(arrives == 0)
    leaves[first[: max(len(first) // 10, fixed)]] = len(year)

    ties = np.ceil(np.where(week < 22, *recipe.ties) * rng.lognormal(0, 0.9, users))
    return Population(arrives, leaves, spin, anchors, np.minimum(ties, MAX_TIES).astype(int))


class Week(NamedTuple):
    """A week's retweets along each tie that was used: who retweeted whom, and how often."""

    source: np.ndarray
    target: np.ndarray
    times: np.ndarray


class Ties:
    """Everyone's lasting ties, which move on a week at a time.

    How many numbers a week draws never depends on opinions, so two runs that differ in an edit
    of opinions share their noise.
    """

    def __init__(self, recipe: Recipe, people: Population, rng: np.random.Generator) -> None:
        self.recipe, self.people, self.rng = recipe, people, rng
        self.owner = np.repeat(np.arange(recipe.users, dtype=np.int32), people.ties)
        self.target = np.zeros_like(self.owner)
        self.strength = rng.gamma(2, 0.5, len(self.owner))
        self.chosen_as = np.zeros(recipe.users, np.int8)  # each user's spin last week
        self.activity = RETWEETS_A_WEEK * trend(recipe.activity, recipe)
        self.negative_skew = trend(NEGATIVE_SKEW, recipe)

    def retweets(self, week: int, spin: np.ndarray) -> Week:
        """Redraw the ties that are due, and draw the week's retweets."""
        here = self.people.present(week, week)
        live = np.flatnonzero(here[self.owner])
        owner = self.owner[live]
        worn, crossing, choice = self.rng.random((3, len(live)))
        worn = worn < self.recipe.redraw
        self.strength[live[worn]] = self.rng.gamma(2, 0.5, worn.sum())

        due = np.flatnonzero(worn | ~here[self.target[live]] | (spin != self.chosen_as)[owner])
        camps = spin[owner[due]] * np.where(crossing[due] < self.recipe.crossing, -1, 1)
        for camp, skew in ((1, POSITIVE_SKEW), (-1, self.negative_skew[week])):
            members, chosen = np.flatnonzero(here & (spin == camp)), due[camps == camp]
            pull = np.cumsum(np.arange(1.0, len(members) + 1) ** -skew)
            self.target[live[chosen]] = members[np.searchsorted(pull, choice[chosen] * pull[-1])]
        self.chosen_as = spin * here

        target = self.target[live]
        count = self.rng.poisson(self.activity[week] * self.strength[live])
        used = np.flatnonzero((count > 0) & (owner != target))
        return Week(owner[used], target[used], count[used].astype(np.int32))
