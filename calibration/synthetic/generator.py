"""Opinions and ties that move together, under a planted rule."""

from collections import deque
from collections.abc import Callable
from dataclasses import asdict

import numpy as np
from scipy.sparse import csr_array

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.data.network import Network
from swaysim.abm.data.timeline import Timeline
from swaysim.abm.progress import progress
from swaysim.abm.rules.base import RULES
from swaysim.abm.rules.heat_bath import HeatBath
from swaysim.abm.rules.langevin import Langevin
from swaysim.calibration.synthetic.population import WINDOW, Ties, Week, draw_population, trend
from swaysim.calibration.synthetic.recipes import Recipe

START, WEEK = np.datetime64("2019-01-01", "us"), np.timedelta64(7, "D")
MIN_WEIGHT = 2
NO_FLIPS = 1000.0  # a persistence at which the chance of a flip is exactly zero

Edit = Callable[[int, np.ndarray], None]


def planted_rule(recipe: Recipe) -> HeatBath | Langevin:
    """The rule that moves the true opinions."""
    if recipe.motion == "dmodd":
        x = np.linspace(-5, 5, 1001)
        diffusion = 0.04 + 0.16 * (1 - np.exp(-((np.abs(x) - 2) ** 2)))
        return Langevin(x, 0.04 * x * (4 - x**2), diffusion)
    if recipe.motion == "none":
        name, coefficients = "M0", np.array([[0.0, NO_FLIPS]])
    else:
        weekly = [trend(values, recipe) for values in (recipe.h, recipe.beta, recipe.lambda_k)]
        name, coefficients = "M4", np.column_stack(weekly)[WINDOW - 1 :]
    return HeatBath(name, RULES[name].features, coefficients)  # type: ignore[attr-defined]


def _near_camp(spin: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return 2 * spin * np.exp(0.1 * rng.standard_normal(len(spin)))


def _moved(
    rule: HeatBath | Langevin,
    step: int,
    x: np.ndarray,
    movers: np.ndarray,
    graph: csr_array,
    rng: np.random.Generator,
) -> np.ndarray:
    """The next opinions of `movers`. `x` is 0 for the absent."""
    own = x[movers]
    if isinstance(rule, Langevin):
        noise = np.sqrt(2 * rule.diffusion_at(own)) * rng.standard_normal(len(own))
        return own + rule.drift_at(own) + noise
    spin, k = np.sign(own), (graph @ np.ones(len(x)))[movers]
    u = (graph @ np.sign(x))[movers] / np.maximum(k, 1)
    positive = rng.random(len(own)) < rule.probability(spin, k, u, step)
    return _near_camp(np.where(k > 0, 2 * positive - 1, spin), rng)


def _pairs(week: Week) -> np.ndarray:
    """A key for each retweet, the same in both directions: the lower user, then the higher."""
    low, high = np.minimum(week.source, week.target), np.maximum(week.source, week.target)
    return np.repeat(low.astype(np.int64) << 32 | high, week.times)


def _graph(window: deque[np.ndarray], users: int) -> csr_array:
    """A window's ties, from its weeks' pairs."""
    keys, weights = np.unique(np.concatenate(window), return_counts=True)
    kept = np.flatnonzero(weights >= MIN_WEIGHT)
    low, high = (keys[kept] >> 32).astype(np.int32), keys[kept].astype(np.int32)
    ends = np.concatenate([high, low]), np.concatenate([low, high])  # which leaves rows sorted
    return csr_array((np.tile(weights[kept].astype(np.float32), 2), ends), shape=(users, users))


def generate(recipe: Recipe, edit: Edit | None = None) -> tuple[Dataset, list[Week]]:
    """The true opinions on their graph, and the retweets of each week.

    A step's opinions are those of its window's last week.

    Args:
        recipe: What to generate.
        edit: Called with each step and everyone's x, after x is recorded and before it moves.
            It may change x in place, as a shock does. Ties then follow the edited opinions.
    """
    crowd, wiring, moves = np.random.default_rng(recipe.seed).spawn(3)
    people, rule = draw_population(recipe, crowd), planted_rule(recipe)
    ties = Ties(recipe, people, wiring)
    x = _near_camp(people.spin, moves)
    weeks = [ties.retweets(week, people.spin) for week in range(WINDOW - 1)]
    window = deque(map(_pairs, weeks), WINDOW)
    opinions, graphs = np.full((recipe.steps, recipe.users), np.nan), []
    with progress("Generating", recipe.steps) as bar:
        for step in range(recipe.steps):
            weeks.append(ties.retweets(step + WINDOW - 1, np.sign(x).astype(np.int8)))
            window.append(_pairs(weeks[-1]))
            graphs.append(_graph(window, recipe.users))
            present = people.present(step, step + WINDOW - 1)
            np.copyto(opinions[step], x, where=present)
            if edit:
                edit(step, x)
            movers = np.flatnonzero(present & (people.anchors == 0))
            x[movers] = _moved(rule, step, x * present, movers, graphs[step], moves)
            bar.update()

    starts = START + np.arange(recipe.steps) * WEEK
    provenance = {"source": "synth", "recipe": asdict(recipe), "min_weight": MIN_WEIGHT}
    if recipe.motion == "M4":
        values = [rule.values(step) for step in range(recipe.steps)]
        provenance["planted"] = {name: [row[name] for row in values] for name in values[0]}
    dataset = Dataset(
        users=np.array([f"u{number}" for number in range(recipe.users)], object),
        x=opinions,
        network=Network.of(graphs),
        timeline=Timeline(starts, starts + WINDOW * WEEK),
        anchors=people.anchors,
        synthetic=True,
        provenance=provenance,
    )
    return dataset, weeks
