"""A scenario made ready to run: its dataset opened, its rules resolved, and its arms checked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from math import comb

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.data.timeline import Timeline
from swaysim.abm.errors import SwaysimError, suggest
from swaysim.abm.limits import check_limit
from swaysim.abm.rules.base import RULES, Rule
from swaysim.abm.rules.custom import AgentRule, NumpyRule
from swaysim.abm.rules.heat_bath import HeatBathKind
from swaysim.calibration.fits.fit import Fit
from swaysim.scenarios.files import ScenarioLike, load_scenario
from swaysim.scenarios.fitting import follow_rate, resolve
from swaysim.scenarios.interventions.base import Intervention
from swaysim.scenarios.interventions.matching import first_matches, with_ids
from swaysim.scenarios.interventions.opinions import RuleChange
from swaysim.scenarios.rule_choice import RuleChoice
from swaysim.scenarios.scenario import BASELINE, TREATED, Group, Scenario
from swaysim.scenarios.sources import GRAPH_STEPS, is_single_graph, open_source
lazy from swaysim.abm.agents.model import OpinionModel
lazy from swaysim.abm.engine.world import Intervening, World
lazy from swaysim.scenarios.groups import GroupRule
lazy from swaysim.scenarios.interventions.course import Course


@dataclass(frozen=True)
class Control:
    """An intervention that reaches as many users as it would, chosen at random."""

    intervention: Intervention

    def attach(self, world: World) -> Course:
        course = self.intervention.attach(world)
        course.at_random = True
        return course


@dataclass(frozen=True, eq=False)
class Plan:
    """Everything that a run needs. It refers to no file, so it can be sent to another machine.

    Attributes:
        scenario: What was asked for.
        dataset: The data.
        rule: What users follow.
        fit: Where the rule came from, unless it was given by its values.
        corrected: Whether the rule is the fit's correction for readout noise.
        steps: How many steps are covered.
        follow_rate: The chance a step that a converted user's ties follow. 0 keeps recorded ties.
        groups: Each group, with its own `Rule` if it has one.
        arms: The interventions of each arm but the baseline, random controls included.
        pairs: Each arm with one that it is compared against: the baseline, and then the others.
        causal_shares: The arms whose causal share is not the scenario's.
    """

    scenario: Scenario
    dataset: Dataset
    rule: Rule
    fit: Fit | None
    corrected: bool
    steps: int
    follow_rate: float
    groups: tuple[Group, ...]
    arms: Mapping[str, tuple[Intervention | Control, ...]]
    pairs: tuple[tuple[str, str], ...]
    causal_shares: Mapping[str, float] = field(default_factory=dict)

    @property
    def timeline(self) -> Timeline:
        """The times of the steps that are covered."""
        return self.dataset.timeline.resized(self.steps)

    @property
    def projected_from(self) -> int | None:
        """The first step past the data's end. A single graph has no end."""
        past_end = self.steps > self.dataset.n_steps and not is_single_graph(self.dataset)
        return self.dataset.n_steps if past_end else None

    @property
    def verdict(self) -> str | None:
        """Whether the change that the rule was fitted to is real, as a sentence."""
        if not self.fit or not self.fit.checks:
            return None
        whose = "" if self.fit.dataset_hash == self.dataset.hash else "In the fit's own data: "
        return whose + self.fit.checks.real_change.sentence

    @property
    def about_people(self) -> bool:
        """Whether effects may be worded as findings, and not as properties of the model."""
        fit = self.fit
        by_hand = getattr(self.scenario.rule, "values", None) or any(g.rule for g in self.groups)
        if not fit or not fit.checks or by_hand or fit.dataset_hash != self.dataset.hash:
            return False
        return fit.checks.real_change.about_people and not self.dataset.synthetic

    @property
    def compiled(self) -> bool:
        """Whether every rule that anybody can follow runs in a kernel."""
        changes = (each for arm in self.arms for each in self.interventions(arm))
        rules = (getattr(owner, "rule", None) for owner in (self, *self.groups, *changes))
        return not any(isinstance(rule, NumpyRule | AgentRule) for rule in rules)

    def arm(self, name: str | None = None) -> str:
        """An arm's name, checked. By default, the first with interventions, or the baseline."""
        name = name or next(iter(self.arms), BASELINE)
        if name not in (names := [BASELINE, *self.arms]):
            raise SwaysimError(f"There is no arm '{name}'. {suggest(name, names)}")
        return name

    def interventions(self, arm: str) -> list[Intervention]:
        """What is done in an arm."""
        return [e.intervention if isinstance(e, Control) else e for e in self.arms.get(arm, ())]

    def first_step(self, arm: str) -> int:
        """The first step at which an arm can differ from the baseline."""
        starts = (self.dataset.timeline.step_of(each.start) for each in self.interventions(arm))
        return min(starts, default=self.steps - 1)

    def acting(self, arm: str) -> list[Intervening]:
        """What a world takes on for an arm: the groups' rules, then the interventions."""
        own = [
            GroupRule(group, group.rule) for group in self.groups if isinstance(group.rule, Rule)
        ]
        return [*own, *self.arms.get(arm, ())]

    def world(self, arm: str = BASELINE, first: int = 0, replicates: int = 1) -> World:
        """An arm at step 0, for up to 64 replicates from number `first` on."""
        return World(
            self.dataset,
            self.rule,
            self.scenario.seed,
            replicates,
            first=first,
            interventions=self.acting(arm),
            follow_rate=self.follow_rate,
        )

    def model(self, arm: str | None = None, replicate: int = 0) -> OpinionModel:
        """One replicate of an arm as a Mesa model. By default, the first arm with interventions."""
        arm = self.arm(arm)
        if self.scenario.causal_share < 1 and arm != BASELINE:
            raise SwaysimError("A causal_share below 1 needs the baseline beside it: use `run`.")
        return OpinionModel(
            self.dataset,
            self.rule,
            interventions=self.acting(arm),
            rng=self.scenario.seed,
            replicate=replicate,
            n_steps=self.steps,
            follow_rate=self.follow_rate,
            metrics=self.scenario.all_metrics,
        )


def _inherit(choice: RuleChoice | Rule, main: RuleChoice | Rule) -> RuleChoice | Rule:
    """A rule that must be fitted, and names no fit, is fitted as the main rule is."""
    if isinstance(choice, Rule) or isinstance(main, Rule) or choice.fit or not choice.needs_fit:
        return choice
    keys = {"fit", "pooled", "corrected", "draws"} - choice.model_fields_set
    if not isinstance(RULES[choice.model or ""], HeatBathKind):
        keys.discard("corrected")
    return choice.model_copy(update={key: getattr(main, key) for key in keys})


def _bound(each: Intervention, scenario: Scenario, dataset: Dataset) -> Intervention:
    changes: dict[str, object] = {"targets": with_ids(each.targets)}
    if isinstance(each, RuleChange) and (isinstance(each.rule, Rule) or each.rule.model):
        changes["rule"] = resolve(_inherit(each.rule, scenario.rule), dataset).rule
    return each.model_copy(update=changes)


def control_of(arm: str) -> str:
    """The name of an arm's random control."""
    return "random control" if arm == TREATED else f"{arm}, random control"


def _with_controls(
    arms: Mapping[str, Sequence[Intervention]],
) -> dict[str, tuple[Intervention | Control, ...]]:
    planned: dict[str, tuple[Intervention | Control, ...]] = {}
    for arm, interventions in arms.items():
        planned[arm] = tuple(interventions)
        if any(each.control for each in interventions):
            name = control_of(arm)
            if name in arms:
                raise SwaysimError(f"The arm name '{name}' is taken by a control. Rename the arm.")
            planned[name] = tuple(Control(e) if e.control else e for e in interventions)
    return planned


def make_plan(source: ScenarioLike) -> Plan:
    """Open a scenario's data, fit what must be fitted, and refuse what could not work."""
    scenario = load_scenario(source)
    dataset = open_source(scenario.dataset)
    steps = scenario.steps or (GRAPH_STEPS if is_single_graph(dataset) else dataset.n_steps)
    if steps < 2:
        raise SwaysimError("The dataset has one step. Set `steps` to project past its end.")
    arms = {
        arm: [_bound(each, scenario, dataset) for each in interventions]
        for arm, interventions in scenario.treatments.items()
    }
    planned = _with_controls(arms)
    tables = max(len(planned) + 1, comb(len(planned) + 1, 2))  # arms, or pairs of them
    rows = tables * scenario.replicates * steps * (1 + len(scenario.all_groups))
    check_limit("result rows", rows, "Use fewer replicates, arms or groups.")
    main = resolve(scenario.rule, dataset)
    groups = tuple(
        group.model_copy(
            update={
                "targets": with_ids(group.targets),
                "rule": group.rule and resolve(_inherit(group.rule, scenario.rule), dataset).rule,
            }
        )
        for group in scenario.all_groups
    )
    rules = [main.rule, *(group.rule for group in groups if isinstance(group.rule, Rule))]
    for interventions in arms.values():
        for each in interventions:
            each.check(interventions, rules, dataset, steps)
    for group in groups[len(groups) - len(scenario.groups) :]:  # a camp may be empty
        if not len(first_matches(group.targets, dataset)):
            raise SwaysimError(f"Group '{group.name}' matches nobody when they are first seen.")
    pairs = tuple((arm, against) for against, arm in combinations([BASELINE, *planned], 2))
    rate = follow_rate(scenario, dataset, main.fit)
    plan = Plan(scenario, dataset, *main, steps, rate, groups, planned, pairs)
    if scenario.causal_share < 1 and not plan.compiled:
        raise SwaysimError("causal_share works with compiled rules only, not NumPy or agent rules.")
    return plan
