"""What every registered rule and intervention must do."""

import dataclasses

import pandas as pd
import pytest

import swaysim
from swaysim import SwaysimError
from swaysim.abm.rules.base import RULES
from swaysim.scenarios.interventions.base import INTERVENTIONS

START, M4 = 4, {"model": "M4", "h": 0, "beta": 2.7, "lambda_k": 0.95}
# For each kind: a dose that does something, the same at zero, and the other keys that it needs.
DOSES = {
    "bot_influx": ({"share": 0.3}, {"share": 0}, {"spin": -1}),
    "hub_removal": ({"count": 8}, {"count": 0}, {"rewire": 0.5}),
    "deplatform": ({"share": 0.3}, {"share": 0}, {"delay": 1, "return_after": 3}),
    "downrank": ({"strength": 0.9}, {"strength": 0}, {"camp": 1}),
    "bridge": ({"share": 0.4}, {"share": 0}, {}),
    "campaign": ({"field": 1}, {"field": 0}, {"reach": 0.5, "decay": 0.1}),
    "zealots": ({"share": 0.2}, {"share": 0}, {"spin": 1}),
    "inoculate": ({"strength": 0.9}, {"strength": 0}, {}),
    "shock": ({"share": 0.2}, {"share": 0}, {}),
    "rule_change": ({"rule": {"model": "M0", "h": 1, "lambda": 0}}, {"rule": {}}, {}),
}
BUILT_IN = list(RULES)  # taken at collection, before any test registers its own
SILENT = {
    "network": {"M0", "dmodd", "dmodd_eq4", "dmodd_kernel"},
    "field": {"voter", "noisy_voter", "majority"},
    "coupling": {"M0", "dmodd", "dmodd_eq4", "dmodd_kernel", "voter", "noisy_voter", "majority"},
}


@pytest.fixture(scope="module")
def dataset():
    return swaysim.synth("bistable", users=1200, steps=8, seed=1).dataset


def run(dataset, rule, *interventions, **settings):
    table = {"dataset": dataset, "rule": rule, "replicates": 3, "interventions": interventions}
    return swaysim.run(table | settings)


def arm(result, name):
    table = result.trajectories
    return table[table["arm"] == name].drop(columns="arm").reset_index(drop=True)


def test_every_built_in_intervention_is_covered():
    built_in = [name for name, kind in INTERVENTIONS.items() if "swaysim." in kind.__module__]
    assert sorted(built_in) == sorted(DOSES)


@pytest.mark.parametrize("name", BUILT_IN)
def test_rule_with_every_intervention(dataset, name):
    rule = {"model": name} | ({"gamma": 0.3} if name == "dmodd_coupled" else {})
    rule = M4 | {"model": name} if name == "M4" else rule
    arms = []
    for kind, (dose, zero, rest) in DOSES.items():
        table = {"kind": kind, "start": START} | rest
        if name in SILENT.get(INTERVENTIONS[kind].lever, ()):
            with pytest.raises(SwaysimError, match="could have no effect"):
                run(dataset, rule, table | dose)
        else:
            arms += [(kind, table | dose), (f"no {kind}", table | zero)]
    tables = [{"name": label, "interventions": [table]} for label, table in arms]
    result = run(dataset, rule, arms=tables)
    baseline = arm(result, "baseline")
    pd.testing.assert_frame_equal(baseline, arm(run(dataset, rule), "baseline"), check_exact=True)
    before = baseline["step"] < START
    for label, _ in arms:
        treated, effects = arm(result, label), result.effects.query("arm == @label")
        pd.testing.assert_frame_equal(treated[before], baseline[before], check_exact=True)
        if label.startswith("no "):
            pd.testing.assert_frame_equal(treated, baseline, check_exact=True)
            assert not effects[["effect", "low", "high"]].to_numpy().any()
        else:
            assert effects["effect"].any(), label
    assert dataclasses.replace(dataset).hash == dataset.hash


@pytest.mark.parametrize("timing", [{}, {"ramp": 2, "repeat": 2, "when": {"below": 0.9}}])
@pytest.mark.parametrize("kind", DOSES)
def test_an_intervention_is_the_same_in_any_ensemble_and_through_mesa(dataset, kind, timing):
    dose, _, rest = DOSES[kind]
    table = {"kind": kind, "start": 2} | dose | rest | timing
    table |= {"ramp": 1} if kind == "rule_change" else {}
    small, large = (run(dataset, M4, table, replicates=n) for n in (3, 66))
    treated = arm(large, "treated")
    pd.testing.assert_frame_equal(arm(small, "treated"), treated[: 3 * 8], check_exact=True)
    model = small.plan.model(replicate=65)
    model.run_model()
    found = model.datacollector.get_model_vars_dataframe()["mean_x"]
    assert found.tolist() == treated["mean_x"][-8:].tolist()
    assert not arm(run(dataset, M4, table, seed=1), "treated").equals(arm(small, "treated"))
