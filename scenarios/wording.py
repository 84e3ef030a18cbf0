"""Results and their caveats in plain sentences."""

import math
from collections.abc import Mapping
from typing import Any

lazy import pandas as pd

from swaysim.abm.rules.base import Rule
from swaysim.abm.rules.heat_bath import HeatBath
from swaysim.calibration.wording import percent
from swaysim.scenarios.interventions.matching import rows_of
from swaysim.scenarios.plan import Plan
from swaysim.scenarios.scenario import BASELINE, TREATED
lazy from swaysim.scenarios.paired import Row

FEW_FLIPS = 100


def number(value: float, signed: bool = False) -> str:
    """A magnetization or an effect, with enough digits that a small one does not read as zero."""
    if math.isnan(value):
        return "–"
    digits = 3 if not value else min(max(3, 1 - math.floor(math.log10(abs(value)))), 7)
    digits = 0 if abs(value) >= 100 or value == round(value) else digits
    return f"{value:{'+' if signed and value else ''},.{digits}f}".replace("-", "−")


def when(plan: Plan, step: int) -> str:
    """A step with its date."""
    label = plan.timeline.label(step)
    return f"step {step}" if label == str(step) else f"step {step} ({label})"


def effect_sentence(plan: Plan, effect: Mapping[str, Any]) -> str:
    """One row of the effects table, for the magnetization, as a sentence."""
    size, low, high = effect["effect"], effect["low"], effect["high"]
    who = "the intervention" if len(plan.arms[effect["arm"]]) == 1 else "the scenario"
    who = who if effect["arm"] == TREATED and len(plan.arms) == 1 else f"the arm “{effect['arm']}”"
    opening = "By the fitted rule, " if plan.about_people else "In this model, "
    at = f"at {when(plan, effect['step'])}"
    if size == low == high == 0:
        return f"{opening}{who} leaves the magnetization unchanged {at}."
    runs = plan.scenario.replicates
    band = (
        f"95% of the {runs:,} replicates lie between {number(low, True)} and {number(high, True)}"
    )
    if runs == 1:
        band = "This is a single replicate, so it may be chance"
    elif abs(size) < 2 * effect["mc_error"]:
        return (
            f"{opening}{who} has no effect on the magnetization {at} that stands out from Monte "
            f"Carlo error ({number(size, True)} ± {number(effect['mc_error'])}). {band}."
        )
    verb, side = ("raises", 1) if size > 0 else ("lowers", -1)
    stances = plan.dataset.provenance.get("stances", {})
    name = "positive" if side > 0 else "negative"
    stance = str(stances.get(name, side))
    camp = f"the {name} side" + ("" if stance.lstrip("+") == str(side) else f" (“{stance}”)")
    return (
        f"{opening}{who} {verb} the magnetization by {number(abs(size))} {at}: on balance, "
        f"{percent(abs(size) / 2)} of the humans present in both arms move to {camp}. {band}."
    )


def rule_sentence(plan: Plan) -> str:
    """Which rules ran, and where the main one's values came from."""
    groups = (
        f"The group “{group.name}” follows {group.rule.name}."
        for group in plan.groups
        if isinstance(group.rule, Rule)
    )
    return " ".join([_main_rule(plan), *groups])


def _main_rule(plan: Plan) -> str:
    rule, fit = plan.rule, plan.fit
    values = ", ".join(f"{name} = {value:.3g}" for name, value in rule.values().items())
    if fit is None and isinstance(rule, HeatBath) and len(rule.coefficients) > 1:
        return f"Rule {rule.name}, with given values for each step."
    if fit is None:
        return f"Rule {rule.name}" + (f", with the given values {values}." if values else ".")
    if not isinstance(rule, HeatBath):
        return f"Rule {rule.name}, fitted to all steps together" + (
            f": {values}." if values else "."
        )
    how = "each step" if len(rule.coefficients) > 1 else "all steps together"
    corrected = ", then corrected for readout noise" if plan.corrected else ""
    given = ", ".join(f"{k} = {v:g}" for k, v in getattr(plan.scenario.rule, "values", {}).items())
    return (
        f"Rule {rule.name}, fitted to {how} from {fit.flips:,} flips in {fit.transitions:,} "
        f"transitions{corrected}." + (f" The scenario sets {given}." if given else "")
    )


def ties_sentence(plan: Plan) -> str:
    """What the run assumes about the ties of users who change sides."""
    if plan.follow_rate:
        return (
            "Ties follow opinions: a user who ends up on another side than in the data comes to "
            f"hear that side, with a chance of {plan.follow_rate:.0%} a step."
        )
    return (
        "Ties stay as recorded. If they followed the recorded opinions, they pull a converted user "
        "back, which understates lasting effects."
    )


def notices(plan: Plan) -> list[str]:
    """What a reader must know before any number, most important first."""
    dataset, fit = plan.dataset, plan.fit
    found = list(dataset.warnings)
    if dataset.synthetic:
        found.append("The data is synthetic. Nothing here describes real people.")
    if plan.verdict:
        found.append(plan.verdict)
    if not plan.about_people and not dataset.synthetic:
        found.append("Read the effects as properties of the model, not as findings about people.")
    if fit and isinstance(plan.rule, HeatBath) and not fit.flips:
        found.append(
            "Nobody with a tie changes sides in the data, so the rule's coefficients are only its "
            "prior's. The data is no evidence for any effect."
        )
    elif fit and isinstance(plan.rule, HeatBath) and fit.flips < FEW_FLIPS:
        found.append(f"The rule rests on only {fit.flips} flips, so its coefficients are rough.")
    if fit and fit.dataset_hash != dataset.hash:
        found.append("The fit is from another dataset, so its pooled coefficients are used.")
    if plan.projected_from is not None:
        found.append(
            f"From {when(plan, plan.projected_from)} on, this is a projection: it holds the last "
            f"coefficients, and the network and population of {when(plan, dataset.held_step)}."
        )
    interventions = {each.name: each for arm in plan.arms for each in plan.interventions(arm)}
    owners: list[Any] = [*interventions.values(), *plan.groups]
    for owner in owners:
        if ids := owner.targets.ids:
            missing = [u for u, row in zip(ids, rows_of(ids, dataset), strict=True) if row < 0]
            if missing:
                found.append(
                    f"{len(missing):,} of the {len(ids):,} ids of “{owner.name}” are not in the "
                    f"dataset, such as {', '.join(missing[:3])}."
                )
    for name, each in interventions.items():
        if dataset.timeline.step_of(each.start) == plan.steps - 1:
            found.append(
                f"“{name}” starts at the last step, which leaves opinions no time to move."
            )
    return found


def reach_notices(plan: Plan, reach: pd.DataFrame) -> list[str]:
    """A sentence for each intervention that reached nobody."""
    found = []
    for (arm, name), rows in reach.groupby(["arm", "intervention"], sort=False):
        if not (rows["humans"].any() or rows["bots"].any()):
            fired = rows["started"].notna().any()
            reason = "its dose came to nobody" if fired else "its trigger never fired"
            where = f" in the arm “{arm}”" if len(plan.arms) > 1 else ""
            found.append(f"“{name}”{where} had zero reach: {reason}.")
    return found


def emptied(plan: Plan, arms: Mapping[str, Row]) -> list[str]:
    """A sentence for each arm that ends with everybody removed, so that its effects stop early."""
    last = {arm: int(row["active"].nonzero()[0].max(initial=-1)) for arm, row in arms.items()}
    return [
        f"Nobody is left to measure in the arm “{arm}” from {when(plan, step + 1)} on."
        for arm, step in last.items()
        if step < last[BASELINE]
    ]


def reversals(plan: Plan, sensitivity: pd.DataFrame) -> list[str]:
    """A sentence for each arm whose effect clearly takes the other sign under some variant."""
    found = []
    clear = sensitivity[sensitivity["effect"].abs() > 2 * sensitivity["mc_error"]]
    for arm, rows in clear.groupby("arm", sort=False):
        against = rows[rows["effect"] * rows.loc[rows["as_run"], "effect"].mean() < 0]
        settings = against.groupby("varied", sort=False)["setting"].agg(" or ".join)
        if len(settings):
            whose = f" of the arm “{arm}”" if len(plan.arms) > 1 else ""
            listed = "; ".join(f"{varied} = {setting}" for varied, setting in settings.items())
            found.append(f"The effect{whose} changes sign under other assumptions: {listed}.")
    return found
