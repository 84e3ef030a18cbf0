"""Interventions on who hears whom."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from swaysim.abm.engine.edits import Filter, TieKind
from swaysim.abm.engine.words import ALL, nobody
from swaysim.abm.limits import MAX_WEIGHT, MIN_WEIGHT
from swaysim.abm.rules.base import Lever
from swaysim.scenarios.interventions.base import Intervention, Sized
from swaysim.scenarios.interventions.selector import Selector
from swaysim.scenarios.values import NUMERIC, Count, Share, Spin, Steps
lazy from swaysim.abm.engine.world import World
lazy from swaysim.scenarios.interventions.bots import Bots
lazy from swaysim.scenarios.interventions.course import Course
lazy from swaysim.scenarios.interventions.removal import Deplatforming, rewired_ties


def _hubs_first(given: Any) -> Any:
    """An intervention's keys, with its targets by degree unless they say otherwise."""
    targets = given.get("targets", {}) if isinstance(given, Mapping) else None
    if isinstance(targets, Selector):
        targets = targets.model_dump(exclude_unset=True)
    return (
        {**given, "targets": {"by": "degree", **targets}} if isinstance(targets, Mapping) else given
    )


class _OnVoices(Intervention):
    """Acts on how its targets are heard."""

    lever: ClassVar[Lever | None] = "network"

    @property
    def takes_anchors(self) -> bool:
        return True


class BotInflux(Sized):
    """Accounts with a fixed opinion that reach humans, or amplify chosen hubs."""

    lever: ClassVar[Lever | None] = "network"

    kind: Literal["bot_influx"] = "bot_influx"
    share: Annotated[float, Field(ge=0, le=100), NUMERIC] | None = None
    """The dose, as a share of the humans present at the start."""
    spin: Spin
    """The bots' side."""
    x: Annotated[float, Field(ge=-1e12, le=1e12), NUMERIC] | None = None
    """The bots' opinion under rules that move x. By default, their camp's observed mean."""
    links: Annotated[int, Field(ge=0, le=10_000), NUMERIC] = 5
    """Lasting ties a bot, to different targets."""
    weight: Annotated[float, Field(ge=MIN_WEIGHT, le=MAX_WEIGHT), NUMERIC] | None = None
    """The weight of each tie. By default, the median tie weight at the start."""
    reach: Literal["humans", "amplify"] = "humans"
    """`humans`: the targets hear the bots. `amplify`: the bots retweet the targets, by default
    their camp's ten top hubs, and humans hear those hubs louder."""
    gain: Annotated[float, Field(ge=0, le=1000), NUMERIC] = 1.0
    """With `amplify`, visibility is multiplied by 1 + gain × the bots' weight / the hubs' own."""

    @model_validator(mode="before")
    @classmethod
    def _amplify_hubs(cls, given: Any) -> Any:
        amplifies = isinstance(given, Mapping) and given.get("reach") == "amplify"
        return _hubs_first(given) if amplifies else given

    @model_validator(mode="after")
    def _x_on_its_side(self) -> Self:
        if self.x is not None and self.x * self.spin <= 0:
            raise ValueError("x must have the sign of spin")
        return self

    @property
    def selector(self) -> Selector:
        chosen = super().selector
        if self.reach == "humans":
            return chosen
        if chosen.ids or chosen.file:
            return chosen if chosen.sized else chosen.model_copy(update={"share": 1.0})
        defaults = {"camp": chosen.camp or self.spin} | ({} if chosen.sized else {"count": 10})
        return chosen.model_copy(update=defaults)

    @property
    def takes_anchors(self) -> bool:
        return self.reach == "amplify"

    def attach(self, world: World) -> Course:
        return Bots(self, world)


class HubRemoval(Sized, _OnVoices):
    """Removes the top accounts, by weighted degree unless `targets.by` says otherwise."""

    waits: ClassVar[bool] = True

    kind: Literal["hub_removal"] = "hub_removal"
    rewire: Share = 0.0
    """The share of followers who move their tie to the top remaining account of the hub's camp."""

    @model_validator(mode="before")
    @classmethod
    def _by_degree(cls, given: Any) -> Any:
        return _hubs_first(given)

    def remove(self, course: Course) -> None:
        course.recruit(self.count, self.share)
        course.world.remove(course.chosen)

    def wire(self, course: Course) -> None:
        if self.rewire:
            course.world.edits.ties.append(rewired_ties(course, self.rewire))


class Deplatform(Sized, _OnVoices):
    """Removes a selection, or the bots, with detection errors, a delay and a return."""

    waits: ClassVar[bool] = True

    kind: Literal["deplatform"] = "deplatform"
    share: Share | None = None
    """The dose: the share of the targets, or of the bots, who are detected."""
    accounts: Literal["humans", "bots"] = "humans"
    """With `bots`, bots that come later are also detected, as they arrive."""
    false_positives: Share = 0.0
    """The share of all other humans who are removed by mistake."""
    delay: Count = 0
    """Steps from detection to removal."""
    return_after: Steps | None = None
    """Steps from removal to return. By default nobody returns."""
    return_share: Share = 1.0
    """The share of the removed who return."""

    @model_validator(mode="after")
    def _bots_by_share(self) -> Self:
        if self.accounts == "bots" and (self.share is None or self.selector != Selector()):
            raise ValueError("bots are removed by share, and take no count or targets")
        return self

    def attach(self, world: World) -> Course:
        return Deplatforming(self, world)


class Downrank(_OnVoices):
    """Weakens everyone's exposure to the targets, or to some of the ties to them."""

    kind: Literal["downrank"] = "downrank"
    strength: Share
    """The dose: 0 changes nothing, and 1 silences them."""
    accounts: Literal["humans", "bots", "all"] = "humans"
    """Whether it weakens the targets, every bot, or both."""
    ties: TieKind = "all"
    """Only ties `across` camps, or `within` them."""
    renormalise: bool = False
    """Let other voices fill the gap. By default u keeps its denominator, and so shrinks."""

    @model_validator(mode="after")
    def _bots_alike(self) -> Self:
        if self.accounts == "bots" and self.selector != Selector():
            raise ValueError("bots are down-ranked all alike, and take no camp or targets")
        return self

    def wire(self, course: Course) -> None:
        users = course.world.n_users
        course.world.edits.filters.append(
            Filter(
                listeners=np.broadcast_to(ALL, users),
                sources=nobody(users)
                if self.accounts == "bots"
                else course.audience(self.strength),
                bots=0 if self.accounts == "humans" else int(course.lanes),
                ties=self.ties,
                gain=1 - self.strength * course.ramp,
                renormalise=self.renormalise,
            )
        )
        if self.accounts != "humans" and self.strength:
            course.reach_all_bots()


class Bridge(Intervention):
    """Replaces or adds ties in the targets' feeds, across camps or within them."""

    lever: ClassVar[Lever | None] = "network"

    kind: Literal["bridge"] = "bridge"
    share: Share
    """The dose: the share of the other kind of tie that is replaced, or the ties added per tie."""
    mode: Literal["replace", "add"] = "replace"
    """Whether the new ties take the place of old ones. Each has the weight of an old one."""
    ties: Literal["across", "within"] = "across"
    """The new ties go `across` camps, or `within` them for an echo chamber."""

    def wire(self, course: Course) -> None:
        replaced: TieKind = "within" if self.ties == "across" else "across"
        course.world.edits.filters.append(
            Filter(
                listeners=course.audience(self.share),
                sources=np.broadcast_to(ALL, course.world.n_users),
                ties=replaced if self.mode == "replace" else "all",
                gain=0.0 if self.mode == "replace" else 1.0,
                renormalise=True,
                share=self.share * course.ramp,
                purpose=f"{self.name} ties",
                echo=self.ties,
            )
        )
