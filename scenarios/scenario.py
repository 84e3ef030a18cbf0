"""A scenario: data, a rule, and the interventions to compare. Checking one loads no engine."""

from collections import Counter
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from swaysim.abm.errors import suggest
from swaysim.abm.limits import LIMITS
from swaysim.abm.metrics import CORE, METRICS
from swaysim.abm.rules.base import Rule
from swaysim.scenarios.interventions.base import AnyIntervention, Intervention
from swaysim.scenarios.interventions.selector import Selector
from swaysim.scenarios.rule_choice import AnyRule, RuleChoice, as_choice
from swaysim.scenarios.sources import Source
from swaysim.scenarios.values import NUMERIC, Count, Name, Share, Value, beside_file

BASELINE, TREATED = "baseline", "treated"
CAMPS = {"positive": 1, "negative": -1}


class Arm(Value):
    """A named set of interventions, compared with the baseline and with the other arms."""

    name: Name
    """Names it in tables and reports."""
    extends: str | None = None
    """An earlier arm whose interventions come first. The top-level ones are the arm `treated`."""
    interventions: tuple[AnyIntervention, ...] = ()
    """Its own interventions."""


class Group(Value):
    """Users who get metrics of their own, and may follow a rule of their own in every arm."""

    name: Name
    """Its metrics are called `magnetization[NAME]` and so on."""
    targets: Selector = Selector()
    """Who belongs. Each user is judged once, at the step at which they are first seen, and
    `newcomers` are those first seen after step 0. A ranking's `count` is of one step alone."""
    rule: AnyRule | None = None
    """A table like `[rule]`. Where groups overlap, the later one's rule holds."""


class Scenario(Value):
    """A scenario file."""

    name: Name = "Scenario"
    """The report's title."""
    dataset: Source
    """A folder, `{ preset = "climate", users = 20000 }` or `{ graph = "complete", n = 99 }`."""
    rule: AnyRule = Field(default_factory=lambda: RuleChoice(model="M4"))
    """What users follow. By default M4, fitted to the dataset."""
    replicates: Annotated[int, Field(ge=1, le=LIMITS["replicates"]), NUMERIC] = 64
    """How many times each arm is simulated."""
    seed: Annotated[int, Field(ge=0, lt=2**63), NUMERIC] = 0
    """Fixes every draw."""
    steps: Annotated[int, Field(ge=2, le=LIMITS["steps"]), NUMERIC] | None = None
    """How many steps to cover. By default the data's, or 50 on a single graph. Steps past the
    data's end keep its last network, and are a projection."""
    ties: Literal["recorded", "follow"] | None = None
    """Whether a converted user keeps the recorded ties, or their ties follow. By default, as the
    fit advises for data from a log, and else `recorded`."""
    follow_rate: Share | None = None
    """The chance a step that they follow. By default it is estimated from the data."""
    causal_share: Share = 1.0
    """The share c of influence that is causal: arms hear u_baseline + c (u − u_baseline)."""
    metrics: tuple[Annotated[str, AfterValidator(lambda name: METRICS[name].name)], ...] = ()
    """Metrics to record besides active, magnetization, mean_x, flip_rate and polarization."""
    by_camp: bool = False
    """Add the groups `positive` and `negative`, by each user's first observed spin."""
    user_trajectories: Count = 0
    """Save every user's opinion at every step, for this many replicates."""
    sensitivity: bool = True
    """Rerun under other rules and assumptions for the report."""
    interventions: tuple[AnyIntervention, ...] = ()
    """The arm `treated`."""
    arms: tuple[Arm, ...] = ()
    """More arms."""
    groups: tuple[Group, ...] = ()
    """Groups of users."""
    sweep: dict[str, Any] = Field(default_factory=dict)
    """What `sweep` varies. `run` ignores it."""

    @field_validator("rule")
    @classmethod
    def _with_its_fit(cls, rule: RuleChoice | Rule) -> RuleChoice | Rule:
        return as_choice(rule)

    @field_validator("sweep")
    @classmethod
    def _with_folder(cls, table: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        """Swept paths are relative to the file too."""
        return {"folder": beside_file(".", info)} | table if table else table

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for rule in (self.rule, *(group.rule for group in self.groups)):
            if isinstance(rule, RuleChoice) and rule.model is None:
                raise ValueError('a rule needs its name, such as model = "M4"')
        _unique(
            "arm", [BASELINE, *[TREATED] * bool(self.interventions), *(a.name for a in self.arms)]
        )
        _unique("group", [group.name for group in self.all_groups])
        for arm, interventions in self.treatments.items():
            _unique(f"intervention in arm '{arm}'", [each.name for each in interventions])
        return self

    @property
    def treatments(self) -> dict[str, tuple[Intervention, ...]]:
        """The interventions of each arm but the baseline."""
        arms = {TREATED: self.interventions} if self.interventions else {}
        for arm in self.arms:
            if arm.extends is not None and arm.extends not in arms:
                hint = suggest(arm.extends, arms)
                raise ValueError(f"arm '{arm.name}' extends no earlier arm. {hint}")
            arms[arm.name] = (*arms.get(arm.extends or "", ()), *arm.interventions)
        return arms

    @property
    def all_groups(self) -> tuple[Group, ...]:
        """`groups`, after the two camps if `by_camp` is set."""
        camps = CAMPS.items() if self.by_camp else ()
        by_camp = (
            Group(name=name, targets=Selector.model_validate({"camp": s})) for name, s in camps
        )
        return (*by_camp, *self.groups)

    @property
    def all_metrics(self) -> tuple[str, ...]:
        """Every metric that is recorded."""
        return tuple(dict.fromkeys([*CORE, *self.metrics]))


def _unique(what: str, names: list[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"more than one {what} is called '{name}'. Give each its own name")
