"""Whom an intervention targets, and when a metric sets it off."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, field_validator, model_validator

from swaysim.abm.metrics import METRICS
from swaysim.scenarios.values import Count, Location, Number, Share, Spin, Steps, Value

DEFAULT_TOP = 0.01  # the share that a ranking selects if nothing says how many


def _true_as_one(value: object) -> object:
    return (1 if value else None) if isinstance(value, bool) else value


def _id_as_text(value: object) -> object:
    return str(value) if type(value) is int else value


class Selector(Value):
    """Users who are present, narrowed by what was observed at that step, in some order."""

    by: Literal["random", "degree", "pagerank", "betweenness", "cross_ties"] = "random"
    """The order in which users are taken: at random, or the highest score first."""
    camp: Spin | None = None
    """Only users with this observed spin."""
    opinion: tuple[Number, Number] | None = None
    """Only users whose observed x lies in this range, ends included."""
    newcomers: Annotated[Steps | None, BeforeValidator(_true_as_one, Steps | bool | None)] = None
    """Only users first seen within this many steps. `true` means 1: at this very step."""
    ids: tuple[Annotated[str, BeforeValidator(_id_as_text, str | int)], ...] | None = None
    """Only these users."""
    file: Location | None = None
    """Only the users in this file, one id a row."""
    count: Count | None = None
    """Take this many of those."""
    share: Share | None = None
    """Take this share of those."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.count is not None and self.share is not None:
            raise ValueError("give count or share, not both")
        if self.opinion and self.opinion[0] > self.opinion[1]:
            raise ValueError("the opinion range must be [low, high]")
        return self

    @property
    def sized(self) -> bool:
        """Whether it says how many to take."""
        return self.count is not None or self.share is not None


class Trigger(Value):
    """Starts an intervention at the step after a replicate's own metric is past a level."""

    metric: str = "magnetization"
    """Any metric's name."""
    above: Number | None = None
    """Fire once the metric is above this."""
    below: Number | None = None
    """Fire once the metric is below this."""

    @field_validator("metric")
    @classmethod
    def _known(cls, name: str) -> str:
        return METRICS[name].name

    @model_validator(mode="after")
    def _has_level(self) -> Self:
        if self.above is None and self.below is None:
            raise ValueError("give a level, as above or below")
        return self
