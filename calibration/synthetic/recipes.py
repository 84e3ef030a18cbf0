"""The presets and what can be changed in them. Light, so that a scenario is checked quickly."""

from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any, Literal

from swaysim.abm.errors import SwaysimError, suggest
from swaysim.abm.limits import check_size

Trend = tuple[float, float]  # the value early and late in the calendar

_RANGES = {
    "users": (50, float("inf")),
    "steps": (1, float("inf")),
    "seed": (0, float("inf")),
    "anchors": (1, float("inf")),
    "crossing": (0, 1),
    "redraw": (0, 1),
    "ties": (0.1, 20),
    "activity": (0.05, 20),
    "h": (-50, 50),
    "beta": (-50, 50),
    "lambda_k": (-50, 50),
}
_WHOLE = {"users", "steps", "seed", "anchors"}


@dataclass(frozen=True)
class Recipe:
    """Everything that decides a synthetic dataset.

    Attributes:
        motion: What moves opinions: the heat-bath rule M4, a double well, or nothing.
        users: How many users there are over all steps.
        steps: How many three-week windows, a week apart.
        seed: The same recipe gives the same data.
        anchors: Anchors in each camp, at most one for every 100 users.
        crossing: The chance that a tie goes to the other camp.
        redraw: The chance a week that a tie finds a new target.
        ties: The scale of a user's number of ties, for early and for late entrants.
        activity: The factor on a tie's 0.55 retweets a week.
        h: M4's bias.
        beta: M4's social influence.
        lambda_k: M4's persistence.
    """

    motion: Literal["M4", "dmodd", "none"] = "M4"
    users: int = 165_000
    steps: int = 50
    seed: int = 0
    anchors: int = 25
    crossing: float = 0.01
    redraw: float = 0.05
    ties: Trend = (1.6, 1.0)
    activity: Trend = (0.82, 1.25)
    h: Trend = (0.0, 0.0)
    beta: Trend = (2.7, 3.0)
    lambda_k: Trend = (0.95, 1.1)


PRESETS = {
    "climate": Recipe(),
    "frozen": Recipe("none", crossing=0.03, redraw=0.15),
    "bistable": Recipe("dmodd"),
}


def make_recipe(preset: str, **changes: Any) -> Recipe:
    """A preset with checked changes. None changes nothing, and one number makes a trend level."""
    if preset not in PRESETS:
        raise SwaysimError(f"There is no preset '{preset}'. {suggest(preset, PRESETS)}")
    recipe = PRESETS[preset]
    trends = {field.name for field in fields(Recipe) if field.type is Trend}
    for name, value in changes.items():
        if name not in _RANGES:
            raise SwaysimError(f"A preset has no setting '{name}'. {suggest(name, _RANGES)}")
        if value is None:
            continue
        if name in ("h", "beta", "lambda_k") and recipe.motion != "M4":
            raise SwaysimError(f"Preset '{preset}' has no {name}. Use 'climate'.")
        if name in trends:
            pair = value if isinstance(value, tuple | list) and len(value) == 2 else (value, value)
            value = tuple(_checked(name, number) for number in pair)
        else:
            value = _checked(name, value)
        recipe = replace(recipe, **{name: value})
    check_size(recipe.users, recipe.steps, "Ask for fewer users or steps.")
    return recipe


def _checked(name: str, value: Any) -> float:
    low, high = _RANGES[name]
    if name in _WHOLE:
        if isinstance(value, Integral) and low <= int(value):
            return int(value)
        raise SwaysimError(f"{name} must be a whole number of {low} or more, not {value!r}.")
    if isinstance(value, Real) and low <= float(value) <= high:
        return float(value)
    raise SwaysimError(f"{name} must be a number between {low} and {high}, not {value!r}.")
