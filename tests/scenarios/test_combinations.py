"""Interventions together with each other, with other rules, and with gaps in the data."""

import copy
import json
import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import swaysim
from swaysim import OpinionModel, SwaysimError
from swaysim.scenarios.storage import describe

M4 = {"model": "M4", "h": 0, "beta": 2.7, "lambda_k": 0.95}
STILL = {"model": "M3", "h": 0, "beta": 0, "lambda": 50}
BOTS = {"kind": "bot_influx", "start": 2, "count": 100, "spin": -1}


def run(dataset, rule, *interventions, **settings):
    table = {"dataset": dataset, "rule": rule, "replicates": 2, "interventions": interventions}
    return swaysim.run(table | settings)


def series(result, metric, arm="treated"):
    return result.series.arms[arm][metric][:, 0].tolist()


def test_the_recorded_scenario_repeats_a_run_with_defaults(climate):
    hubs = {"kind": "hub_removal", "start": 2, "count": 10}
    pooled, heirs = {"model": "M4", "pooled": True}, [{"name": "heirs", "rule": "M2"}]
    result = run(climate, pooled, hubs, BOTS | {"reach": "amplify"}, groups=heirs)
    record = json.loads(json.dumps(describe(result.plan)))["scenario"]
    assert swaysim.run(record | {"dataset": climate}).trajectories.equals(result.trajectories)


@pytest.mark.parametrize("count", [1, 2, 7])
def test_hegselmann_krause_counts_each_bot(tiny, count):
    bots = BOTS | {"start": 0, "count": count, "spin": 1, "x": 1, "targets": {"ids": [0]}}
    result = run(tiny([(0, 1)], [0.5, 0.5], steps=2), "hegselmann_krause", bots)
    assert series(result, "mean_x")[1] == pytest.approx(((1 + count) / (2 + count) + 0.5) / 2)


def test_silenced_ties_are_neither_exposure_nor_a_coin_toss(tiny):
    dataset = tiny(nx.complete_graph(6).edges, [1, 1, 1, 1, -1, -1], steps=6)
    mute = {"kind": "downrank", "start": 0, "strength": 1, "ties": "across"}
    result = run(dataset, "voter", mute, metrics=["cross_exposure"], replicates=64)
    assert not result.series.arms["treated"]["cross_exposure"].any()
    assert (result.series.arms["treated"]["magnetization"] == 1 / 3).all()


def test_mistakes_fall_on_those_outside_a_ranked_selection(climate):
    ban = {"kind": "deplatform", "start": 19, "share": 1, "false_positives": 0.1}
    result = run(climate, M4, ban | {"targets": {"by": "degree", "count": 20}}, replicates=64)
    others = len(climate.active(19)) - 20
    assert result.reach["humans"].mean() == pytest.approx(20 + 0.1 * others, rel=0.03)


def test_a_control_turns_over_as_its_targets_do(climate):
    campaign = {"kind": "campaign", "start": 3, "field": 1, "control": True}
    plan = run(climate, M4, campaign | {"targets": {"newcomers": 2}}).plan
    worlds, seen = [plan.world(arm) for arm in plan.arms], []
    for _ in range(9):
        for world in worlds:
            world.advance()
        seen.append([world.actions[0]._cohort != 0 for world in worlds])
    sets = np.array(seen[3:])
    assert np.array_equal(*sets.sum(axis=2).T) and (sets[:, 0] != sets[:, 1]).any()
    real, control = sets.any(axis=0).sum(axis=1)
    assert control > 0.6 * real > sets[0, 0].sum()


def test_bots_on_a_ramp_keep_their_targets(climate):
    result = run(climate, M4, BOTS | {"ramp": 10, "targets": {"count": 20}})
    assert (result.reach["humans"] == 20).all()


def test_with_ties_that_follow_mesa_still_equals_the_ensemble(climate):
    ban = {"kind": "deplatform", "start": 6, "end": 9, "share": 0.5}
    result = run(climate, M4, ban, follow_rate=0.5)
    model = result.plan.model()
    model.run_model()
    assert model.datacollector.model_vars["mean_x"] == series(result, "mean_x")


def test_a_change_to_the_same_fitted_rule_changes_nothing(climate):
    change = {"kind": "rule_change", "start": 3, "rule": {"model": "M4"}}
    assert not run(climate, {"model": "M4", "pooled": True}, change).effects["effect"].any()


def test_a_dose_waits_out_an_empty_step(tiny):
    x = np.ones((5, 40))
    x[1] = np.nan
    ban = {"kind": "deplatform", "start": 0, "count": 20, "ramp": 4}
    assert series(run(tiny([(0, 1)], x), STILL, ban), "active") == [35, 0, 25, 20, 20]


def test_a_shock_passes_over_zealots(tiny):
    zealots = {"kind": "zealots", "start": 0, "count": 3}
    shock = {"kind": "shock", "start": 1, "share": 1}
    result = run(tiny([], np.ones(10), steps=3), STILL, shock, zealots)
    assert series(result, "magnetization") == [1, 1, -0.4]


def test_groups_of_newcomers_and_of_hubs(climate):
    groups = [
        {"name": "new", "targets": {"newcomers": True}},
        {"name": "top", "targets": {"by": "degree", "count": 10}},
    ]
    result = run(climate, M4, groups=groups)
    late = np.count_nonzero(climate.spins[19, climate.first_seen > 0])
    assert series(result, "active[new]", "baseline")[::19] == [0, late]
    assert max(series(result, "active[top]", "baseline")) == 10
    with pytest.raises(SwaysimError, match="Group 'far' matches nobody"):
        run(climate, M4, groups=[{"name": "far", "targets": {"opinion": [50, 60]}}])


def test_a_year_without_quotes_is_refused_as_an_end():
    panel = pd.DataFrame({"user": ["a", "b"] * 3, "year": np.repeat([1990, 1991, 1992], 2)})
    dataset = swaysim.import_panel(panel.assign(x=[1, -1] * 3))
    with pytest.raises(SwaysimError, match='write "1992"'):
        run(dataset, STILL, {"kind": "campaign", "field": 1, "start": "1990", "end": 1992})


def test_ids_come_from_a_file_only_if_it_is_clear(tiny, tmp_path):
    dataset, file = tiny([(0, 1)], np.ones(9), steps=2), tmp_path / "ids.csv"
    ban = {"kind": "deplatform", "start": 0, "share": 1, "targets": {"file": file}}
    pd.Series([5, 7], name="user").to_csv(file)
    assert run(dataset, STILL, ban).reached["user"].tolist() == ["5", "7"]
    pd.Series([5, 7]).to_csv(file)
    with pytest.raises(SwaysimError, match="unclear which holds the ids"):
        run(dataset, STILL, ban)


def test_a_rule_from_a_fit_keeps_the_fits_caveats(climate):
    fit = swaysim.fit_rules(climate, ["M4"])
    assert run(climate, fit.rule("M4", pooled=True)).plan.fit.models is fit.models


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copied_model_goes_on_as_the_original(climate, clone):
    rule = swaysim.make_rule("M4", h=0, beta=2.7, lambda_k=0.95)
    model = OpinionModel(climate, rule, interventions=[swaysim.BotInflux(**BOTS)], rng=1)
    for _ in range(4):
        model.step()
    twin = clone(model)
    model.run_model()
    twin.run_model()
    assert np.array_equal(twin.x, model.x, equal_nan=True)


def test_python_input_is_checked_as_files_are(climate):
    bots = swaysim.BotInflux(**BOTS)
    with pytest.raises(SwaysimError, match="BotInflux: count: must be greater"):
        swaysim.BotInflux(**BOTS | {"count": -1})
    with pytest.raises(SwaysimError, match="could have no effect"):
        OpinionModel(climate, "M0", interventions=[bots], h=0, lambda_=1)
    with pytest.raises(SwaysimError, match="must be a list"):
        OpinionModel(climate, "voter", interventions=bots)
    with pytest.raises(SwaysimError, match="unsigned word"):
        OpinionModel(climate, "voter").world.flip(np.ones(climate.n_users, bool))


@pytest.mark.parametrize(
    "push", [{"kind": "inoculate", "strength": 1}, {"kind": "campaign", "field": 1}]
)
def test_a_push_passes_over_a_group_of_voters(tiny, push):
    dataset = tiny([(0, 1), (1, 2), (3, 4)], [-1] * 5, steps=6)
    voters = {"name": "voters", "targets": {"ids": [0, 1, 2]}, "rule": "voter"}
    rule = {"model": "M1", "h": 0, "beta": 1}
    arm = run(dataset, rule, push | {"start": 0}, groups=[voters], replicates=64).series
    assert (arm.arms["treated"]["magnetization[voters]"] == -1).all()
    assert arm.differences["treated", "baseline"]["magnetization"].mean() > 0.03


@pytest.mark.parametrize("kind", ["deplatform", "hub_removal"])
def test_a_ban_list_holds_for_those_who_come_later(tiny, kind):
    nan = np.nan
    dataset = tiny([(0, 1), (2, 3)], [[1, nan, nan, 1, 1], [1, 1, nan, 1, 1], [1, 1, 1, 1, 1]])
    ban = {"kind": kind, "start": 0, "share": 1, "targets": {"ids": [0, 1]}, "control": True}
    result = run(dataset, STILL, ban, replicates=64)
    assert series(result, "active") == [2, 2, 3]
    assert set(result.reached.query("arm == 'treated'")["user"]) == {"0", "1"}
    control = result.series.arms["random control"]["active"]
    assert [set(step) for step in control] == [{2}, {2, 3}, {3}]
    assert series(run(dataset, STILL, ban | {"targets": {"ids": [2]}}), "active") == [3, 4, 4]


def test_listed_zealots_arrive_converted(tiny):
    dataset = tiny([(0, 1)], [[1, np.nan], [1, 1], [1, 1]], anchors=[1, 0])
    zealots = {"kind": "zealots", "start": 0, "share": 1, "spin": -1, "targets": {"ids": [0, 1]}}
    assert series(run(dataset, "majority", zealots), "magnetization") == [1, 0, 0]


@pytest.mark.parametrize(
    ("idle", "reason"),
    [
        ({"kind": "downrank", "strength": 1, "accounts": "bots", "camp": 1}, "no camp or targets"),
        ({"kind": "deplatform", "share": 0.5, "end": 7, "delay": 2}, "removal after step 6"),
        ({"kind": "deplatform", "share": 0.5, "delay": 15}, "removal after step 19"),
        ({"kind": "rule_change", "rule": {"corrected": False, "beta": 1}}, "needs a name"),
    ],
)
def test_keys_that_would_do_nothing_are_refused(climate, idle, reason):
    with pytest.raises(SwaysimError, match=reason):
        run(climate, M4, BOTS, idle | {"start": 5})
