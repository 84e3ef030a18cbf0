"""The changes that can be made to a running scenario. Each returns a new one."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

from swaysim.abm.rules.base import RULES, Rule
from swaysim.abm.rules.heat_bath import HeatBathKind
from swaysim.scenarios.files import as_table, load_scenario
from swaysim.scenarios.interventions.base import Intervention
from swaysim.scenarios.interventions.opinions import RuleChange
from swaysim.scenarios.interventions.selector import Selector
from swaysim.scenarios.live.forms import checked
from swaysim.scenarios.plan import Plan
from swaysim.scenarios.scenario import TREATED, Scenario

SLIDERS = "sliders at step "  # how the name of a slider move starts


class Slider(NamedTuple):
    """A parameter: its value in an arm, its value in the baseline, and a range to offer."""

    name: str
    value: float
    fitted: float
    low: float
    high: float


def own(scenario: Scenario, arm: str) -> tuple[Intervention, ...]:
    """The interventions that an arm lists itself."""
    return next((a.interventions for a in scenario.arms if a.name == arm), scenario.interventions)


def with_own(scenario: Scenario, arm: str, interventions: Iterable[Intervention]) -> Scenario:
    """A scenario in which an arm lists these."""
    table = as_table(scenario)
    owner = next((each for each in table.get("arms", ()) if each["name"] == arm), table)
    owner["interventions"] = list(interventions)
    for each in table.get("arms", ()):
        if each.get("extends") == TREATED and not table.get("interventions"):
            del each["extends"]
    return load_scenario(table)


def free_name(scenario: Scenario, stem: str) -> str:
    """`stem`, numbered if an intervention has that name already."""
    taken = {each.name for arm in scenario.treatments.values() for each in arm}
    names = (f"{stem} {number}" if number > 1 else stem for number in count(1))
    return next(name for name in names if name not in taken)


def _is_move(each: Intervention) -> bool:
    return isinstance(each, RuleChange) and each.name.startswith(SLIDERS)


def with_move(scenario: Scenario, arm: str, step: int, values: Mapping[str, Any]) -> Scenario:
    """A scenario whose arm has these values from a step on. Moves at one step become one."""
    moves: list[Any] = [each for each in own(scenario, arm) if _is_move(each)]
    same = next((move for move in moves if move.start == step), None)
    name = same.name if same else free_name(scenario, f"{SLIDERS}{step}")
    rule = {**(same.rule.values if same else {}), **values}
    new = checked({"kind": "rule_change", "name": name, "start": step, "rule": rule})
    # A later entry overrides an earlier one, so only later moves follow it. The rest stay in order.
    later = [move for move in moves if move.start > step]
    kept = [each for each in own(scenario, arm) if each is not same and each not in later]
    return with_own(scenario, arm, [*kept, new, *later])


def without_moves(scenario: Scenario, arms: Sequence[str]) -> Scenario:
    """A scenario with no slider moves in these arms."""
    for arm in arms:
        scenario = with_own(scenario, arm, (e for e in own(scenario, arm) if not _is_move(e)))
    return scenario


def with_rule(scenario: Scenario, stated: Plan, model: str) -> Scenario:
    """A scenario in which every arm starts under another rule, fitted as the stated one is."""
    rule, kind = as_table(stated.scenario.rule), RULES[model]
    if kind.name != stated.rule.name:
        old, kept = rule if isinstance(rule, dict) else {}, ["pooled", "draws"]
        if isinstance(kind, HeatBathKind):
            kept.append("corrected")
        if stated.fit and kind.name in stated.fit.models:
            kept.append("fit")
        rule = {"model": model} | {key: old[key] for key in kept if key in old}
    return load_scenario(without_moves(scenario, list(scenario.treatments)), {"rule": rule})


def rule_in_force(plan: Plan, arm: str, step: int) -> Rule:
    """What an arm follows at a step, after the changes that reach everybody."""
    rule, step_of, everybody = plan.rule, plan.dataset.timeline.step_of, Selector()
    for each in plan.interventions(arm):
        if isinstance(each, RuleChange) and not each.when and each.selector == everybody:
            ended = each.end is not None and step_of(each.end) <= step
            rule = each.changed(rule) if step_of(each.start) <= step and not ended else rule
    return rule


def sliders(plan: Plan, arm: str, step: int) -> list[Slider]:
    """The parameters of the rule in force. A range is the same at every step."""
    rule, found = rule_in_force(plan, arm, step), []
    parameters = RULES[rule.name].parameters if rule.name in RULES else {}
    for name, value in rule.values(step).items():
        if name in parameters:
            usual = plan.rule.values(plan.steps // 2).get(name, 1.0)
            reach = max(2, round(2 * abs(usual) + 1))
            low, high = max(parameters[name].low, -reach), min(parameters[name].high, reach)
            found.append(Slider(name, value, plan.rule.values(step).get(name, value), low, high))
    return found
