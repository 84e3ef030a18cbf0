import json
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import swaysim
from swaysim import SwaysimError
from swaysim.scenarios.effects import summary_table
from swaysim.scenarios.wording import rule_sentence

M4 = {"model": "M4", "h": 0, "beta": 2.7, "lambda_k": 0.95}
STILL = {"model": "M3", "h": 0, "beta": 0, "lambda": 50}
BOTS = {"kind": "bot_influx", "name": "bots", "start": 3, "share": 0.2, "spin": -1}
BAN = {"kind": "hub_removal", "start": 5, "count": 10, "camp": -1}


def run(dataset, rule, *interventions, out=None, **settings):
    table = {"dataset": dataset, "rule": rule, "replicates": 16, "interventions": interventions}
    return swaysim.run(table | settings, out)


def effect(result, metric="magnetization", arm="treated"):
    return result.effects.query("metric == @metric and arm == @arm").set_index("step")


def wide(result, arm, metric="magnetization"):
    return result.trajectories.query("arm == @arm").pivot(index="step", columns="replicate")[metric]


def test_effects_are_the_paired_differences(climate):
    result = run(climate, M4, BOTS)
    differences, found = wide(result, "treated") - wide(result, "baseline"), effect(result)
    np.testing.assert_allclose(found["effect"], differences.mean(axis=1), atol=1e-15)
    np.testing.assert_allclose(found["low"], differences.quantile(0.025, axis=1), atol=1e-15)
    np.testing.assert_allclose(found["high"], differences.quantile(0.975, axis=1), atol=1e-15)
    np.testing.assert_allclose(found["mc_error"], differences.sem(axis=1), atol=1e-15)
    assert found["high"].iloc[-1] < 0 and "lowers the magnetization" in result.findings[0]
    assert wide(result, "treated", "active").equals(wide(result, "baseline", "active"))


def test_pairing_narrows_the_interval(climate):
    result = run(climate, M4, BOTS | {"share": 0.02}, replicates=64)
    treated, baseline = (wide(result, arm).iloc[-1] for arm in ("treated", "baseline"))
    assert (treated - baseline).std() < np.sqrt(treated.var() + baseline.var()) / 1.5


def test_removal_is_not_persuasion(tiny):
    result = run(
        tiny([(0, 1), (0, 2), (0, 3)], [-1, 1, 1, -1], steps=3),
        STILL,
        BAN | {"start": 1, "count": 1},
    )
    assert wide(result, "treated")[0].tolist() == [0, 1 / 3, 1 / 3]
    assert effect(result)["effect"].tolist() == [0, 0, 0]
    assert effect(result, "composition")["effect"].tolist() == pytest.approx([0, 1 / 3, 1 / 3])
    assert effect(result, "active")["effect"].tolist() == [0, -1, -1]
    assert result.reached[["user", "replicates"]].values.tolist() == [["0", 16]]


def test_an_effect_is_over_the_humans_in_both_arms(climate):
    ban = {"kind": "deplatform", "start": 2, "share": 0.01}
    result = run(climate, M4, BOTS, ban, replicates=2)
    users = pd.concat(result.users(2)).query("step == 19")
    both = users.pivot(index=["replicate", "user"], columns="arm", values="x").dropna()
    expected = (both["treated"] - both["baseline"]).groupby("replicate").mean().mean()
    assert effect(result, "mean_x")["effect"][19] == pytest.approx(expected, abs=1e-5)


def test_turnover_adds_up_and_is_all_there_is_if_nobody_changes(climate):
    moving, still = run(climate, M4), run(climate, STILL)
    mean = wide(moving, "baseline").mean(axis=1)
    np.testing.assert_allclose(moving.turnover().sum(axis=1), mean - mean[0], atol=1e-12)
    assert not still.turnover()["change_by_flips"].any()
    np.testing.assert_allclose(wide(still, "baseline")[0], still.reference["nobody_changes"])


def test_turnover_by_hand(tiny):
    x = [[1, 1, -1, np.nan], [1, np.nan, -1, -1]]  # all who can flip go to +1
    row = run(tiny([], x), {"model": "M0", "h": 50, "lambda": 0}).trajectories.iloc[1]
    split = row[["change_by_exits", "change_by_flips", "change_by_entries"]]
    assert split.tolist() == pytest.approx([0 - 1 / 3, 1, 1 / 3 - 1])


def test_the_other_metrics_by_hand(tiny):
    dataset = tiny([(0, 1, 3), (0, 2, 1)], [1, -1, 1, 1], steps=6)
    shock = {"kind": "shock", "start": 0, "count": 1, "targets": {"ids": [3]}}
    metrics = ["cross_exposure", "cut_off", "lasting_conversions"]
    result = run(dataset, STILL, shock, metrics=metrics, by_camp=True)
    assert wide(result, "baseline", "cross_exposure")[0][0] == pytest.approx((0.75 + 1 + 0) / 3)
    assert wide(result, "baseline", "cut_off")[0][0] == 0.25
    assert wide(result, "treated", "lasting_conversions")[0].tolist() == [0, 0, 0, 0, 0.25, 0.25]
    assert effect(result, "magnetization[positive]")["effect"][5] == pytest.approx(-2 / 3)
    assert effect(result, "magnetization[negative]")["effect"][5] == 0


def test_time_to_recover():
    rows = {"fades": [0, -1, -0.5, 0.2, 0.05, 0], "stays": [0, 1, 1, 1, 1, 1], "none": [0] * 6}
    table = (
        pd.DataFrame(rows).rename_axis("step").reset_index().melt("step", None, "metric", "effect")
    )
    summary = summary_table(table.assign(arm="a", against="b"))
    assert summary["time_to_recover"].tolist() == [3, pd.NA, pd.NA]


def test_arms_are_compared_with_each_other_and_with_a_control(climate):
    arms = [{"name": "ban", "extends": "treated", "interventions": [BAN | {"control": True}]}]
    result = run(climate, M4, BOTS, arms=arms)
    assert list(result.plan.arms) == ["treated", "ban", "ban, random control"]
    assert len(result.contrasts.groupby(["arm", "against"])) == 3
    contrast = result.contrasts.query("arm == 'ban' and metric == 'magnetization'")
    assert not contrast["effect"][:6].any() and contrast["effect"][6:].any()
    removed = result.reach.query("intervention == 'hub_removal'")
    assert (removed["humans"] == 10).all() and removed["arm"].nunique() == 2
    chosen = (
        result.reached.query("intervention == 'hub_removal'").groupby("arm")["user"].apply(list)
    )
    rows = np.isin(climate.users, chosen["ban, random control"])
    assert len(chosen["ban"]) == 10 and rows.sum() > 50 and (climate.spins[5, rows] == -1).all()


def test_groups_follow_their_own_rules_and_take_in_newcomers(climate):
    up = {"model": "M0", "h": 50, "lambda": 0}
    groups = [{"name": "keen", "targets": {"share": 0.25}, "rule": up}]
    last = run(climate, STILL, groups=groups, steps=22).trajectories.query("step == 21")
    assert (last["active[keen]"] / last["active"]).mean() == pytest.approx(0.25, abs=0.015)
    assert last["magnetization[keen]"].min() > 0.85 and last["magnetization"].max() < 0.5


def test_the_causal_share_scales_what_is_heard(tiny):
    ties = [(0, user) for user in range(1, 3001)]
    dataset = tiny(ties, np.ones(3001), steps=2, anchors=[1] + [0] * 3000)
    mute = {"kind": "downrank", "start": 0, "strength": 1}
    for share in (1, 0.25, 0):
        result = run(dataset, {"model": "M1", "h": 0, "beta": 2}, mute, causal_share=share)
        expected = np.tanh(1 - share) - np.tanh(1)  # Eq. 10 with u = 1 − c, and with u = 1
        assert effect(result)["effect"][1] == pytest.approx(expected, abs=0.012 * bool(share))


@pytest.mark.parametrize("rule", [{"model": "M3", "h": 0.1, "beta": 2, "lambda": 1}, "voter"])
def test_nothing_that_is_heard_matters_at_a_causal_share_of_zero(climate, rule):
    ban = {"kind": "hub_removal", "start": 1, "count": 10, "camp": -1}
    mute = {"kind": "downrank", "start": 1, "strength": 0.5, "camp": -1}
    for each in (ban, mute, BOTS):
        assert effect(run(climate, rule, each, causal_share=0.5))["effect"].any()
        assert not effect(run(climate, rule, each, causal_share=0))["effect"].any()


def test_sensitivity_reruns_on_the_same_noise(climate):
    result = run(climate, {"model": "M4"}, BOTS)
    table = result.sensitivity.set_index(["varied", "setting"])["effect"]
    assert table["rule", "M4"] == table["causal share", "1"] == effect(result)["effect"][19]
    assert table["rule", "M1"] == effect(run(climate, {"model": "M1"}, BOTS))["effect"][19]
    assert table["causal share", "0"] == 0 > table["causal share", "0.5"] > table["rule", "M4"]
    assert result.uncertainty["total"][0] == pytest.approx(4 * effect(result)["mc_error"][19])


def test_other_rules_keep_the_values_that_the_scenario_sets(climate):
    result = run(climate, {"model": "M4", "beta": -1}, BOTS)
    rules = result.sensitivity.query("varied == 'rule'").set_index("setting")
    assert rules["as_run"].to_dict() == {"M1": False, "M3": False, "M4": True, "M5": False}
    alone = run(climate, {"model": "M3", "beta": -1}, BOTS)
    assert rules["effect"]["M3"] == effect(alone)["effect"][19]


def test_users_outside_the_fitted_range_are_counted(tiny):
    rng = np.random.default_rng(0)
    dataset = tiny(nx.cycle_graph(200).edges, rng.choice([-1, 1], (6, 200)))  # k is always 2
    ban = {"kind": "deplatform", "start": 4, "count": 1, "targets": {"ids": [7]}}
    row = run(dataset, {"model": "M1"}, ban).extrapolation.iloc[0]
    assert (row["treated_user_steps"], row["share_outside"]) == (2, 1)


def test_caveats_are_said(climate):
    regular = climate.users[(climate.spins[3] != 0) & (climate.anchors == 0)][0]
    quiet = {"kind": "shock", "name": "never", "share": 0.1, "when": {"below": -2}}
    listed = BOTS | {"share": 1e-9, "targets": {"ids": [regular, "ghost"]}}
    notices = " ".join(run(climate, M4, quiet, listed, steps=25).notices)
    for words in ("synthetic", "projection", "never fired", "came to nobody", "such as ghost"):
        assert words in notices


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"start": 20}, "past the last step, 19"),
        ({"start": "2031-01-01"}, "past the last step"),
        ({"start": "01/02/2020"}, "not a step number or a time"),
        ({"targets": {"opinion": [50, 60]}}, "match nobody"),
        ({"targets": {"file": "no-such.csv"}}, "no-such.csv"),
        ({"control": True}, "needs no control"),
        ({"share": 100, "links": 10_000}, "past the limit"),
    ],
)
def test_what_cannot_work_is_refused(climate, change, message):
    with pytest.raises(SwaysimError, match=message):
        run(climate, M4, BOTS | change)


def test_bots_pass_over_anchors(climate):
    result = run(climate, M4, BOTS | {"targets": {"by": "degree", "count": 5}})
    assert len(result.reached) == 5
    anchors = climate.users[climate.anchors != 0].tolist()
    assert not result.reached["user"].isin(anchors).any()
    with pytest.raises(SwaysimError, match="nobody but anchors"):
        run(climate, M4, BOTS | {"targets": {"ids": anchors}})


def test_any_networkx_graph_or_generator_runs():
    graph = nx.karate_club_graph()
    nx.set_node_attributes(graph, {n: 1 if n < 17 else -1 for n in graph}, "x")
    assert run(graph, "voter").trajectories["step"].max() == 49
    source = {"graph": "watts_strogatz", "n": 200, "k": 4, "p": 0.1, "positive": 0.75}
    result = run(source, "majority", steps=3)
    assert wide(result, "baseline")[0][0] == 0.5 and "projection" not in " ".join(result.notices)


def test_the_folder_holds_the_tables_and_keeps_text_as_text(climate, tmp_path):
    name, arm = "<script>alert(1)</script>", "=1+1 $x^$"
    arms = [{"name": arm, "interventions": [BOTS | {"name": name}]}]
    result = run(climate, M4, name=name, arms=arms, user_trajectories=2, out=tmp_path)
    pd.testing.assert_frame_equal(
        pd.read_parquet(tmp_path / "trajectories.parquet"), result.trajectories
    )
    assert set(pd.read_csv(tmp_path / "effects.csv")["arm"]) == {f"'{arm}"}
    assert "<script" not in (tmp_path / "report.html").read_text("utf-8")
    users = pd.read_parquet(tmp_path / "users.parquet").groupby(["arm", "step", "replicate"])[
        "spin"
    ]
    np.testing.assert_allclose(users.mean()[arm].unstack(), wide(result, arm)[[0, 1]])
    record = json.loads((tmp_path / "run.json").read_text("utf-8"))
    assert (record["format"], record["dataset_hash"]) == (1, climate.hash)
    again = swaysim.run(record["scenario"] | {"dataset": climate})
    pd.testing.assert_frame_equal(again.trajectories, result.trajectories, check_exact=True)


def test_sentences_hold_at_the_extremes(tiny):
    dataset = tiny(nx.complete_graph(10).edges, [-1] * 10, steps=4)
    zealots = {"kind": "zealots", "start": 1, "share": 0.6, "spin": 1}
    assert " 100% of the humans" in run(dataset, "majority", zealots).findings[0]
    everybody = {"kind": "deplatform", "start": 2, "share": 1}
    assert "“treated” from step 2 on" in run(dataset, "majority", everybody).notices[-1]


def test_only_the_fits_own_rule_on_its_own_data_speaks_of_people(tiny):
    rng, ring = np.random.default_rng(0), nx.cycle_graph(200).edges
    dataset, other = (tiny(ring, rng.choice([-1, 1], (6, 200))) for _ in range(2))
    fit = swaysim.fit_rules(dataset, ["M3"])
    fit = replace(fit, checks=swaysim.checks.run_checks(dataset, fit, False, independent=True))
    own, voters = fit.rule("M3"), [{"name": "most", "targets": {"share": 0.9}, "rule": "voter"}]
    assert run(dataset, own, BOTS).findings[0].startswith("By the fitted rule")
    grouped = run(dataset, own, BOTS, groups=voters)
    assert grouped.findings[0].startswith("In this model")
    assert rule_sentence(grouped.plan).endswith("The group “most” follows voter.")
    assert run(other, own, BOTS).notices[0].startswith("In the fit's own data: ")
    changed = run(dataset, own.with_values(beta=1), BOTS).plan
    assert rule_sentence(changed) == "Rule M3, with given values for each step."
    borrowed = run(other, "voter", groups=[{"name": "all", "rule": own}]).plan.groups[0].rule
    assert borrowed.values(3) == fit.rule("M3", pooled=True).values()


def test_a_projection_holds_the_last_step_that_has_ties():
    opinions = pd.DataFrame({"user": list("ab") * 3, "step": [0, 0, 1, 1, 2, 2], "x": [1, -1] * 3})
    edges = pd.DataFrame({"source": "a", "target": "b", "step": [0, 1]})
    result = run(swaysim.from_frames(opinions, edges), "voter", steps=6)
    assert wide(result, "baseline", "flip_rate").iloc[1:, 0].tolist() == [1, 1, 0, 1, 1]
    assert "population of step 1" in result.notices[-1]
