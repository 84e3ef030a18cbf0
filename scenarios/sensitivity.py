"""The same scenario under other rules and assumptions, on the same noise."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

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

if TYPE_CHECKING:
    from swaysim.scenarios.result import Result

REPLICATES = 16
MODELS = ("M1", "M2", "M3", "M4", "M5")
CAUSAL_SHARES = (1.0, 0.75, 0.5, 0.25, 0.0)
COLUMNS = ["varied", "setting", "arm", "effect", "low", "high", "mc_error", "as_run"]


def _variants(plan: Plan) -> Iterator[tuple[str, str, dict[str, Any] | None]]:
    """What is varied, its setting, and the changes to the scenario (None for the run itself)."""
    scenario, choice = plan.scenario, plan.scenario.rule
    if isinstance(choice, RuleChoice) and plan.fit:
        if isinstance(plan.rule, HeatBath):
            kept = {key: getattr(choice, key) for key in ("fit", "pooled", "corrected", "draws")}
            for model in MODELS:
                same = model == choice.model and not choice.values
                yield "rule", model, None if same else {"rule": kept | {"model": model}}
        if plan.fit.checks and plan.rule.name in plan.fit.checks.corrections:
            for setting, corrected in (("plain", False), ("corrected for noise", True)):
                same = corrected == plan.corrected
                yield "fit", setting, None if same else {"rule.corrected": corrected}
    if plan.dataset.n_steps > 1 and "network" in plan.rule.levers:
        for ties in ("recorded", "follow"):
            yield (
                "ties",
                ties,
                None if (ties == "follow") == bool(plan.follow_rate) else {"ties": ties},
            )
    if "coupling" in plan.rule.levers:
        for share in CAUSAL_SHARES:
            same = share == scenario.causal_share
            yield "causal share", f"{share:g}", None if same else {"causal_share": share}


def _last_step(result: "Result") -> int:
    """The last step at which anybody is present."""
    return int(np.flatnonzero(result.series.arms[BASELINE]["active"][:, 0]).max(initial=0))


def _last_effects(
    result: "Result", changes: dict[str, Any] | None, most: int
) -> dict[str, np.ndarray]:
    """Each arm's last effect in the first replicates, with these changes to the scenario."""
    plan, step = result.plan, _last_step(result)
    replicates = min(plan.scenario.replicates, most)
    if changes is None:
        recorded = result.series.differences
        return {a: recorded[a, BASELINE]["magnetization"][step, :replicates] for a in plan.arms}
    bare = {"dataset": plan.dataset, "metrics": [], "by_camp": False}
    arms = Lockstep(make_plan(load_scenario(plan.scenario, bare | changes)), 0, replicates)
    while arms.step < step:
        arms.advance()
    differences = arms.measure()[1]
    return {arm: differences[arm, BASELINE]["magnetization"] for arm in plan.arms}


def sensitivity_table(result: "Result") -> pd.DataFrame:
    """The last effect on the magnetization, a row for each variant and arm.

    All rows use the run's first 16 replicates, so they differ only in what is varied.
    """
    rows, variants = [], list(_variants(result.plan)) if result.plan.arms else []
    with progress("Other assumptions", len(variants), "run") as bar:
        for varied, setting, changes in variants:
            with suppress(SwaysimError):  # a variant that cannot run, such as a rule not in the fit
                for arm, values in _last_effects(result, changes, REPLICATES).items():
                    summary = (value.item() for value in spread(values[None]).values())
                    rows.append((varied, setting, arm, *summary, changes is None))
            bar.update()
    return pd.DataFrame(rows, columns=COLUMNS)


def uncertainty_table(result: "Result") -> pd.DataFrame:
    """Standard deviations of each arm's last effect, over the first 64 replicates.

    `chance` is what is left with the coefficients held at their estimates, and `fit` is the rest
    of the variance. The table is empty if no coefficient is drawn.
    """
    plan, rows = result.plan, []
    if plan.fit and getattr(plan.scenario.rule, "draws", False) and plan.scenario.replicates > 1:
        drawn = _last_effects(result, None, MAX_LANES)
        held = _last_effects(result, {"rule.draws": False}, MAX_LANES) if drawn else {}
        for arm in drawn:
            total, chance = drawn[arm].std(ddof=1), held[arm].std(ddof=1)
            fit = np.sqrt(max(total**2 - chance**2, 0))
            rows.append((arm, total, chance, fit, total / np.sqrt(plan.scenario.replicates)))
    return pd.DataFrame(rows, columns=["arm", "total", "chance", "fit", "mc_error"])
