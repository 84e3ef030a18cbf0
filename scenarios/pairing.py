"""Refusing an intervention that could have no effect, before anything is simulated."""

from collections.abc import Sequence

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.errors import SwaysimError, suggest
from swaysim.abm.rules.base import Rule
from swaysim.scenarios.interventions.base import Intervention
from swaysim.scenarios.interventions.matching import listed_but_absent, matches
from swaysim.scenarios.interventions.network import BotInflux, Deplatform, Downrank
from swaysim.scenarios.interventions.opinions import RuleChange
from swaysim.scenarios.interventions.selector import Selector

_LACKS = {
    "network": "has no network term",
    "field": "has no h or drift to shift",
    "coupling": "has no coupling to lower",
}


def check_intervention(
    each: Intervention, arm: Sequence[object], rules: Sequence[Rule], dataset: Dataset, steps: int
) -> None:
    """Check an intervention against the data, and against the rules that users can follow."""
    brought = (getattr(other, "rule", None) for other in arm)
    bots = [other for other in arm if isinstance(other, BotInflux)]
    try:
        _check_timing(each, dataset, steps)
        _check_rules(each, [*rules, *(rule for rule in brought if isinstance(rule, Rule))])
        _check_targets(each, dataset, bots)
    except SwaysimError as error:
        raise SwaysimError(f"Intervention '{each.name}': {error}") from None


def _check_timing(each: Intervention, dataset: Dataset, steps: int) -> None:
    timeline = dataset.timeline.resized(steps)
    start = timeline.step_of(each.start)
    # A date past the data is an end that never comes. A number that far is likely a mistyped time.
    late_end = each.end if isinstance(each.end, int) and each.end > steps else None
    for key, value in (("start", each.start if start >= steps else None), ("end", late_end)):
        if value is not None:
            as_time = isinstance(value, int) and not timeline.dated and value <= timeline.starts[-1]
            hint = (
                f'For the time {value}, write "{value}".'
                if as_time
                else "Raise `steps` to project."
            )
            raise SwaysimError(
                f"{key} = {value} is past the last step, {steps - 1} "
                f"({timeline.label(steps - 1)}). {hint}"
            )
    if each.end is not None and timeline.step_of(each.end) <= start:
        raise SwaysimError(f"end = {each.end} leaves no step after start = {each.start}.")
    end = steps if each.end is None else min(timeline.step_of(each.end), steps)
    if isinstance(each, Deplatform) and start + each.delay >= end:
        raise SwaysimError(f"delay = {each.delay} would put every removal after step {end - 1}.")


def _check_rules(each: Intervention, rules: Sequence[Rule]) -> None:
    if each.lever and not any(each.lever in rule.levers for rule in rules):
        name, needs_ties = rules[0].name, each.lever != "field"
        instead = "dmodd_coupled" if name.startswith("dmodd") and needs_ties else "M4"
        raise SwaysimError(
            f"rule {name} {_LACKS[each.lever]}, so {each.kind} could have no effect. "
            f"Use a rule that has one, such as {instead}."
        )
    if isinstance(each, RuleChange) and not isinstance(each.rule, Rule) and not each.rule.model:
        known = [name for rule in rules for name in rule.values()]
        if each.rule.fit or each.rule.pooled or each.rule.corrected is not None:
            raise SwaysimError("a rule with fit, pooled or corrected needs a name, as `model`.")
        for name in each.rule.values:
            if name not in known:
                raise SwaysimError(f"no rule here has a parameter '{name}'. {suggest(name, known)}")
        for rule in rules:
            each.changed(rule)  # refuses a value out of range


def _check_targets(each: Intervention, dataset: Dataset, bots: Sequence[BotInflux]) -> None:
    if getattr(each, "accounts", None) == "bots" and not bots:
        raise SwaysimError("it acts on bots, but its arm has no bot_influx.")
    silent = all(influx.reach == "amplify" for influx in bots)
    if isinstance(each, Downrank) and each.accounts == "bots" and silent:
        raise SwaysimError(
            "nobody hears amplifying bots. Down-rank their hubs, or deplatform them."
        )
    if each.lever in ("network", "coupling") and not bots and not dataset.network.indices.size:
        raise SwaysimError(f"the dataset has no ties, so {each.kind} could have no effect.")
    selector = each.selector
    if each.control and selector.model_copy(update={"count": None, "share": None}) == Selector():
        raise SwaysimError("its targets are random already, so it needs no control.")
    start = dataset.data_step(dataset.timeline.step_of(each.start))
    # A trigger can fire at any later step.
    steps = range(start, dataset.n_steps) if each.when else [start]
    allowed = (dataset.anchors == 0) | each.takes_anchors
    if each.waits and (listed_but_absent(selector, dataset, start) & allowed).any():
        return
    if not any((matches(selector, dataset, step) & allowed).any() for step in steps):
        but = " but anchors, whom nothing moves," * matches(selector, dataset, start).any().item()
        raise SwaysimError(
            f"its targets match nobody{but} at step {start} ({dataset.timeline.label(start)})."
        )
