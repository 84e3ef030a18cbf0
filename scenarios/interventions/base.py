"""What an intervention must provide, and what it gets free.

Subclass `Intervention` with a `kind`, fields for its dose, and one of the hooks. It is then
registered, and has a start, end, ramp, repeat, trigger, selector, random control and reach log.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Self

from pydantic import PlainValidator, SerializeAsAny, ValidationInfo, model_validator

from swaysim.abm.errors import SwaysimError, suggest
from swaysim.abm.registry import Registry
from swaysim.abm.rules.base import Lever, Rule
from swaysim.scenarios.interventions.selector import Selector, Trigger
from swaysim.scenarios.values import Count, Name, Share, Spin, Steps, Value, When
lazy from swaysim.abm.data.dataset import Dataset
lazy from swaysim.abm.engine.world import World
lazy from swaysim.scenarios.interventions.course import Course
lazy from swaysim.scenarios.pairing import check_intervention

INTERVENTIONS: Registry[type[Intervention]] = Registry("intervention")


class Intervention(Value):
    """The keys that every intervention has."""

    # What the rule must offer for this to have any effect. None if it acts on opinions directly.
    lever: ClassVar[Lever | None] = None
    # Whether it stays with an account, so that a list of ids also names those who come later.
    waits: ClassVar[bool] = False

    kind: str
    """Which intervention it is."""
    name: Name = ""
    """Names it in reports, `--set` and sweeps, and keys its random draws. By default, the kind."""
    start: When
    """The first step at which it acts, or a date. With `when`, the first step that is watched."""
    end: When | None = None
    """The first step at which it no longer acts. By default it lasts."""
    ramp: Steps = 1
    """The dose grows evenly over this many steps."""
    repeat: Steps | None = None
    """Give the dose again, or choose the targets again, every this many steps."""
    when: Trigger | None = None
    """Wait for a metric to pass a level."""
    targets: Selector = Selector()
    """Whom it reaches. By default, anyone, at random."""
    camp: Spin | None = None
    """Short for `targets.camp`."""
    control: bool = False
    """Add an arm in which this reaches as many users, chosen at random."""

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        if not cls.model_fields["kind"].is_required():
            hooks = ("attach", "remove", "wire", "act")
            if all(getattr(cls, hook) is getattr(Intervention, hook) for hook in hooks):
                raise SwaysimError(f"{cls.__name__} does nothing: define remove, wire or act.")
            INTERVENTIONS.add(cls.model_fields["kind"].default, cls, cls.__module__)

    @model_validator(mode="before")
    @classmethod
    def _defaults(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        watched = {"start": 0} if given.get("when") else {}
        return {"name": cls.model_fields["kind"].default, **watched, **given}

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if isinstance(self.start, int) and isinstance(self.end, int) and self.end <= self.start:
            raise ValueError(f"end ({self.end}) must come after start ({self.start})")
        if self.camp and self.targets.camp not in (None, self.camp):
            raise ValueError("camp and targets.camp disagree")
        return self

    @property
    def selector(self) -> Selector:
        """`targets`, with the shorthands and the kind's defaults filled in."""
        return self.targets.model_copy(update={"camp": self.camp}) if self.camp else self.targets

    @property
    def takes_anchors(self) -> bool:
        """Whether anchors can be targets. Nothing moves them, so only their voice can matter."""
        return False

    def check(
        self, arm: Sequence[object], rules: Sequence[Rule], dataset: Dataset, steps: int
    ) -> None:
        """Refuse this if it could have no effect in its arm, under these rules, on this data."""
        check_intervention(self, arm, rules, dataset, steps)

    def attach(self, world: World) -> Course:
        """Set this intervention to work in a world."""
        return Course(self, world)

    def remove(self, course: Course) -> None:
        """Hook, before measurement: take users out with `course.world.remove`."""

    def wire(self, course: Course) -> None:
        """Hook, before measurement: add ties or filters to `course.world.edits`."""

    def act(self, course: Course) -> None:
        """Hook, after measurement: change opinions, or add pushes, pins or rules to the edits."""


class Sized(Intervention):
    """An intervention whose dose is a number of accounts."""

    share: Share | None = None
    """The dose, as a share of the users whom `targets` matches at the start, or the repeat."""
    count: Count | None = None
    """The dose, as a number of accounts."""

    @model_validator(mode="after")
    def _one_dose(self) -> Self:
        if (self.share is None) == (self.count is None):
            raise ValueError("give the dose as either share or count")
        return self


def _intervention(value: Any, info: ValidationInfo) -> Intervention:
    if isinstance(value, Intervention):
        return value
    if not isinstance(value, Mapping):
        raise ValueError(f"must be a table, not {value!r}")
    if not isinstance(value.get("kind"), str):
        raise ValueError(f"kind is missing. {suggest('', INTERVENTIONS)}")
    kind = INTERVENTIONS[value["kind"]]
    table = {**value, "kind": kind.model_fields["kind"].default}
    return kind.model_validate(table, context=info.context)


AnyIntervention = SerializeAsAny[Annotated[Intervention, PlainValidator(_intervention)]]
