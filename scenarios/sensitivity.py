"""The same scenario under other rules and assumptions, on the same noise."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from swaysim.abm.engine.words import MAX_LANES
from swaysim.abm.errors import SwaysimError
from swaysim.abm.progress import progress
from swaysim.abm.rules.heat_bath import HeatBath
from swaysim.scenarios.effects import spread
from swaysim.scenarios.files import load_scenario
from swaysim.scenarios.paired import Lockstep
from swaysim.scenarios.plan import Plan, make_plan
from swaysim.scenarios.rule_choice import RuleChoice
from swaysim.scenarios.scenario import BASELINE
lazy from swaysim.scenarios.result import Result

REPLICATES = 16
MODELS = ("M1", "M2", "M3", "M4", "M5")
CAUSAL_SHARES = (1.0, 0.75, 0.5, 0.25, 0.0)
COLUMNS = ["varied", "setting", "arm", "effect", "low", "high", "mc_error", "as_run"]

Effects = dict[str, np.ndarray]  # each arm's last effect, by replicate


def _variants(plan: Plan) -> Iterator[tuple[str, str, dict[str, Any] | None]]:
    """What is varied, its setting, and the changes to the scenario (None for the run itself)."""
    choice = plan.scenario.rule
    if isinstance(choice, RuleChoice) and plan.fit:
        if isinstance(plan.rule, HeatBath):
            kept = {key: getattr(choice, key) for key in ("pooled", "corrected", "draws")}
            kept |= {"fit": choice.fit and plan.fit, **choice.values}  # only the rule is to differ
            for model in MODELS:
                same = model == choice.model
                yield "rule", model, None if same else {"rule": kept | {"model": model}}
        if plan.fit.checks and plan.rule.name in plan.fit.checks.corrections:
            for setting, corrected in (("plain", False), ("corrected for noise", True)):
                same = corrected == plan.corrected
                yield "fit", setting, None if same else {"rule.corrected": corrected}
    if plan.dataset.n_steps > 1 and "network" in plan.rule.levers:
        for ties in ("recorded", "follow"):
            same = (ties == "follow") == bool(plan.follow_rate)
            yield "ties", ties, None if same else {"ties": ties}


def _changed(plan: Plan, changes: dict[str, Any]) -> Plan:
    """The plan with these changes, on the data and the fit that are open already."""
    opened: dict[str, Any] = {"dataset": plan.dataset, "metrics": [], "by_camp": False}
    if getattr(plan.scenario.rule, "fit", None):
        opened["rule.fit"] = plan.fit
    return make_plan(load_scenario(plan.scenario, opened | changes))


def _as_run(result: Result, most: int) -> Effects:
    recorded, step = result.series.differences, _last_step(result)
    return {arm: recorded[arm, BASELINE]["magnetization"][step, :most] for arm in result.plan.arms}


def _last_step(result: Result) -> int:
    """The last step at which anybody is present."""
    return int(np.flatnonzero(result.series.arms[BASELINE]["active"][:, 0]).max(initial=0))


def _rerun(result: Result, plan: Plan, most: int) -> Effects:
    """The effects of another plan, in the first replicates."""
    arms = Lockstep(plan, 0, min(plan.scenario.replicates, most))
    for _ in range(_last_step(result)):
        arms.advance()
    differences = arms.measure()[1]
    return {arm: differences[arm, BASELINE]["magnetization"] for arm in plan.arms}


def _by_causal_share(result: Result) -> Iterator[tuple[float, Effects]]:
    """The effects at each causal share. All are arms of one run, since they share a baseline."""
    plan = _changed(result.plan, {})
    own = plan.scenario.causal_share
    others = [share for share in CAUSAL_SHARES if share != own and plan.compiled]
    copies = {f"{arm} at {share}": (arm, share) for share in others for arm in plan.arms}
    together = replace(
        plan,
        arms={name: plan.arms[arm] for name, (arm, _) in copies.items()},
        pairs=tuple((name, BASELINE) for name in copies),
        causal_shares={name: share for name, (_, share) in copies.items()},
    )
    effects = _rerun(result, together, REPLICATES) if others else {}
    for share in CAUSAL_SHARES:
        if share == own:
            yield share, _as_run(result, REPLICATES)
        elif others:
            yield share, {arm: effects[f"{arm} at {share}"] for arm in plan.arms}


def _rows(varied: str, setting: str, effects: Effects, as_run: bool) -> Iterator[tuple]:
    for arm, values in effects.items():
        summary = (value.item() for value in spread(values[None]).values())
        yield varied, setting, arm, *summary, as_run


def sensitivity_table(result: Result) -> pd.DataFrame:
    """The last effect on the magnetization, a row for each variant and arm.

    All rows use the run's first 16 replicates, so they differ only in what is varied.
    """
    plan, rows = result.plan, list[tuple]()
    variants = list(_variants(plan)) if plan.arms else []
    with progress("Other assumptions", len(variants) + 1, "run") as bar:
        for varied, setting, changes in variants:
            with suppress(SwaysimError):  # a variant that cannot run, such as a rule not in the fit
                if changes is None:
                    effects = _as_run(result, REPLICATES)
                else:
                    effects = _rerun(result, _changed(plan, changes), REPLICATES)
                rows += _rows(varied, setting, effects, changes is None)
            bar.update()
        if plan.arms and "coupling" in plan.rule.levers:
            for share, effects in _by_causal_share(result):
                rows += _rows(
                    "causal share", f"{share:g}", effects, share == plan.scenario.causal_share
                )
    return pd.DataFrame(rows, columns=COLUMNS)


def uncertainty_table(result: Result) -> pd.DataFrame:
    """Standard deviations of each arm's last effect, over the first 64 replicates.

    `chance` is what is left with the coefficients held at their estimates, and `fit` is the rest
    of the variance. The table is empty if no coefficient is drawn.
    """
    plan, rows = result.plan, []
    if plan.fit and getattr(plan.scenario.rule, "draws", False) and plan.scenario.replicates > 1:
        drawn = _as_run(result, MAX_LANES)
        held = _rerun(result, _changed(plan, {"rule.draws": False}), MAX_LANES) if drawn else {}
        for arm in drawn:
            total, chance = drawn[arm].std(ddof=1), held[arm].std(ddof=1)
            fit = np.sqrt(max(total**2 - chance**2, 0))
            rows.append((arm, total, chance, fit, total / np.sqrt(plan.scenario.replicates)))
    return pd.DataFrame(rows, columns=["arm", "total", "chance", "fit", "mc_error"])
