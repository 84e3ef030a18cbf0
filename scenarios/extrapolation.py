"""How far an intervention takes users outside what the fit saw."""

import numpy as np
import pandas as pd

from swaysim.abm.engine.view import View
from swaysim.abm.engine.words import nobody, to_mask
from swaysim.abm.rules.heat_bath import HeatBath
from swaysim.abm.rules.langevin import Langevin
from swaysim.scenarios.paired import Lockstep
from swaysim.scenarios.plan import Plan

_SLACK = 1e-5  # the engine's k and u are 32-bit


def _outside(values: np.ndarray, low: float, high: float) -> np.ndarray:
    return (values < low - _SLACK * max(abs(low), 1)) | (values > high + _SLACK * max(abs(high), 1))


def _beyond_fit(plan: Plan, view: View) -> np.ndarray:
    if isinstance(plan.rule, Langevin):
        return _outside(view.x, *plan.rule.x[[0, -1]])
    assert plan.fit is not None
    unseen = _outside(view.k, *plan.fit.k_range) | _outside(view.u, *plan.fit.u_range)
    return unseen & view.connected  # no rule moves the others


def extrapolation_table(plan: Plan) -> pd.DataFrame:
    """For each arm, in replicate 0: the treated user-steps, and the share outside the fit's range.

    A user is treated at a step if an intervention has reached them, or if they hear anything else
    than in the baseline. The range is of k and u, or of x under D-MODD.
    """
    counts = {arm: np.zeros(2, int) for arm in plan.arms}
    if plan.fit and isinstance(plan.rule, HeatBath | Langevin):
        arms = Lockstep(plan)
        for _ in range(plan.steps - 1):
            usual = arms.baseline.view()
            for arm in plan.arms:
                if (world := arms.worlds[arm]) is arms.baseline:
                    continue
                view, reached = world.view(), nobody(world.n_users)
                for action in world.actions:
                    reached |= getattr(action, "reached", np.uint64(0))
                changed = (view.k != usual.k) | (view.u != usual.u) | (view.x != usual.x)
                treated = (changed | to_mask(reached, 1)) & to_mask(view.who & world.free, 1)
                counts[arm] += treated.sum(), (treated & _beyond_fit(plan, view)).sum()
            arms.advance()
    rows = [(arm, treated, out / treated) for arm, (treated, out) in counts.items() if treated]
    return pd.DataFrame(rows, columns=["arm", "treated_user_steps", "share_outside"])
