"""Each intervention on a graph small enough to work by hand."""

import networkx as nx
import numpy as np
import pytest
from scipy.special import expit

import swaysim
from swaysim import make_rule
from swaysim.abm.engine.words import to_mask
from swaysim.abm.engine.world import World
from swaysim.scenarios.interventions.base import INTERVENTIONS
from swaysim.scenarios.interventions.centrality import score

STILL = make_rule("M3", h=0, beta=0, lambda_=50)  # nobody ever flips
NAN = np.nan
# Hub 0 (−) has followers 1, 2 and 3. Hub 4 (−) has 1 and 5. Users 2 and 3 are also tied.
TIES = [(0, 1, 3), (0, 2, 2), (0, 3, 2), (4, 1, 1), (4, 5, 4), (2, 3, 1)]
X = [-2, 1, 2, -1, -2, 1]


@pytest.fixture(scope="module")
def hubs(tiny):
    return tiny(TIES, X, steps=8)


@pytest.fixture(scope="module")
def crowd():
    """1,000 users on a ring, the first 600 positive."""
    return swaysim.from_networkx(nx.cycle_graph(1000), [1] * 600 + [-1] * 400)


def world_at(step, dataset, *tables, rule=STILL, replicates=1):
    interventions = [INTERVENTIONS[table["kind"]](**{"start": 0} | table) for table in tables]
    world = World(dataset, rule, 3, replicates, interventions=interventions)
    for _ in range(step):
        world.advance()
    return world


def history(steps, read, *arguments, **options):
    return [read(world_at(step, *arguments, **options)) for step in range(steps)]


def absent(world):
    return np.flatnonzero(~world.view().counted[:, 0]).tolist()


def heard(world):
    view = world.view()
    return view.k[:, 0].tolist(), view.u[:, 0].tolist()


def test_bot_ties_count_in_u_but_not_in_k(hubs):
    bots = {"kind": "bot_influx", "count": 3, "spin": 1, "targets": {"ids": [1, 5]}}
    world = world_at(0, hubs, bots)  # each bot ties to both, with the median weight of 2
    k, u = heard(world)
    assert k == [7, 4, 3, 3, 5, 4]
    assert u == pytest.approx([3 / 7, (-4 + 6) / 10, -1, -1 / 3, 1, (-4 + 6) / 10])
    assert world.view().sums.users == 6


def test_a_user_who_hears_only_bots_is_as_persistent_as_one_with_the_lightest_tie(tiny):
    alone = tiny([(0, 1, 3), (1, 2, 8)], np.ones(1003), steps=2)
    bots = {"kind": "bot_influx", "count": 1, "links": 1003, "spin": -1}
    rule = make_rule("M4", h=0, beta=2, lambda_k=2.5)
    spins = world_at(1, alone, bots, rule=rule, replicates=64).view().spin[3:]
    assert np.mean(spins > 0) == pytest.approx(expit(-2 + 2.5 * np.log1p(3)), abs=0.005)


def test_bots_pull_x_toward_their_own(hubs):
    bots = {
        "kind": "bot_influx",
        "count": 1,
        "spin": 1,
        "x": 5,
        "weight": 4,
        "targets": {"ids": [5]},
    }
    world = world_at(1, hubs, bots, rule=make_rule("degroot", self_weight=0))
    assert world.view().x[5, 0] == pytest.approx((4 * -2 + 4 * 5) / 8)


def test_bots_have_their_links_in_every_replicate_and_differ_between_them(crowd):
    bots = {"kind": "bot_influx", "share": 0.05, "spin": -1, "links": 4, "camp": 1}
    u = world_at(0, crowd, bots, replicates=16).view().u[1:599]
    ties = np.rint(2 * (1 - u) / (1 + u))  # u = (2 − n) / (2 + n)
    assert ((ties.sum(axis=0) <= 200) & (ties.sum(axis=0) >= 196)).all()  # the ends are left out
    assert len({column.tobytes() for column in ties.T}) == 16


def test_amplifying_bots_make_hubs_louder_by_the_stated_gain(hubs):
    bots = {
        "kind": "bot_influx",
        "count": 7,
        "spin": -1,
        "reach": "amplify",
        "targets": {"count": 1},
    }
    k, u = heard(world_at(0, hubs, bots | {"gain": 0.5}))  # 1 + 0.5 × (7 × 2) / 7 = 2
    assert k[3] == 3 and u[3] == pytest.approx((-4 + 1) / 5)
    assert heard(world_at(0, hubs, bots | {"gain": 0})) == heard(world_at(0, hubs))


def test_hub_removal_changes_k_and_repeats_down_the_ranking(hubs):
    removal = {"kind": "hub_removal", "count": 1, "camp": -1, "start": 1, "repeat": 2, "end": 6}
    assert history(7, absent, hubs, removal) == [[], [0], [0], [0, 4], [0, 4], [0, 3, 4], []]
    k, u = heard(world_at(1, hubs, removal))
    assert k[1:] == [1, 1, 1, 5, 4] and u[1:] == [-1, -1, 1, 1, -1]


def test_followers_rewire_to_the_next_hub_of_that_camp(hubs):
    k, u = heard(world_at(0, hubs, {"kind": "hub_removal", "count": 1, "rewire": 1}))
    assert k[1:4] == [4, 3, 3] and u[1:4] == pytest.approx([-1, -1, -1 / 3])


def test_deplatform_waits_and_lets_users_return(hubs):
    ban = {"kind": "deplatform", "share": 1, "camp": -1, "start": 1, "delay": 2, "return_after": 2}
    assert history(7, absent, hubs, ban) == [[], [], [], [0, 3, 4], [0, 3, 4], [], []]


def test_deplatform_makes_both_kinds_of_error(crowd):
    ban = {"kind": "deplatform", "share": 0.8, "camp": -1, "false_positives": 0.1}
    ban |= {"return_after": 1, "return_share": 0.25}
    gone = ~world_at(0, crowd, ban, replicates=64).view().counted
    assert (gone[600:].sum(axis=0) == 320).all()
    assert gone[:600].mean() == pytest.approx(0.1, abs=0.006)
    later = ~world_at(3, crowd, ban, replicates=64).view().counted
    assert later.sum() / gone.sum() == pytest.approx(0.75, abs=0.015)


def test_deplatform_removes_bots_as_they_come(hubs):
    bots = {"kind": "bot_influx", "count": 1, "spin": 1, "repeat": 3, "targets": {"ids": [5]}}
    ban = {"kind": "deplatform", "accounts": "bots", "share": 1, "delay": 1}
    u = history(5, lambda world: heard(world)[1][5], hubs, bots, ban)
    assert u == pytest.approx([-1 / 3, -1, -1, -1 / 3, -1])


@pytest.mark.parametrize(
    ("settings", "u"),
    [
        ({"targets": {"ids": [0]}}, [-0.5 - 1, -0.5 + 1]),
        ({"targets": {"ids": [0]}, "renormalise": True}, [-3, 1]),
        ({"ties": "across"}, [-0.5 - 0.25, -2 + 0.25]),
        ({"ties": "within"}, [-3, -0.5 + 1]),
    ],
)
def test_downrank_keeps_the_baseline_k(hubs, settings, u):
    k, found = heard(world_at(0, hubs, {"kind": "downrank", "strength": 0.75} | settings))
    assert k[2:4] == [3, 3] and found[2:4] == pytest.approx(np.array(u) / 3)


def test_downrank_of_bots_leaves_humans_alone(hubs):
    bots = {"kind": "bot_influx", "count": 2, "spin": 1, "targets": {"ids": [5]}}
    _, u = heard(world_at(0, hubs, bots, {"kind": "downrank", "strength": 0.5, "accounts": "bots"}))
    assert u[5] == (-4 + 2) / 8 and u[:5] == heard(world_at(0, hubs))[1][:5]


def test_downrank_weakens_the_pull_on_x_without_pulling_toward_zero(hubs):
    rule, weaker = make_rule("degroot", self_weight=0), {"kind": "downrank", "strength": 0.75}
    assert world_at(1, hubs, weaker, rule=rule).view().x[5, 0] == pytest.approx(1 + 0.25 * (-2 - 1))


@pytest.mark.parametrize(
    ("settings", "u"),
    [({}, 1), ({"ties": "within"}, -1), ({"mode": "add"}, (-1 + 3) / 6)],
)
def test_bridge_swaps_or_adds_ties(hubs, settings, u):
    k, found = heard(world_at(0, hubs, {"kind": "bridge", "share": 1} | settings))
    assert k[3] == 3 and found[3] == pytest.approx(u)


def test_bridge_keeps_the_same_share_of_ties(crowd):
    bridge = {"kind": "bridge", "share": 0.2}
    first, later = (world_at(step, crowd, bridge, replicates=16).view().u for step in (0, 3))
    assert first[1:599].mean() == pytest.approx(1 - 2 * 0.2, abs=0.025)
    assert np.array_equal(first, later)


def test_bridge_carries_the_other_camps_mean_x(hubs):
    world = world_at(
        1, hubs, {"kind": "bridge", "share": 1}, rule=make_rule("degroot", self_weight=0)
    )
    assert world.view().x[3, 0] == pytest.approx((2 * 4 / 3 + 1 * 2) / 3)


def test_campaign_shifts_h_with_reach_and_decay(crowd):
    campaign = {"kind": "campaign", "field": 2, "reach": 0.3, "decay": 0.5}
    for step, field in ((1, 2), (2, 1), (3, 0.5)):
        world = world_at(step, crowd, campaign, rule=make_rule("M0", h=0, lambda_=0), replicates=64)
        reached, up = to_mask(world.actions[0].reached, 64), world.view().spin > 0
        assert (reached.sum(axis=0) == 300).all()
        assert up[reached].mean() == pytest.approx(expit(field), abs=0.012)
        assert up[~reached].mean() == pytest.approx(0.5, abs=0.01)


def test_campaign_shifts_the_drift_on_a_ramp(hubs):
    rule, campaign = swaysim.Langevin([-9, 9], [0, 0], [0, 0]), {"kind": "campaign", "field": 1}
    x = history(5, lambda w: w.view().x[2, 0], hubs, campaign | {"ramp": 2, "end": 3}, rule=rule)
    assert x == [2, 2.5, 3.5, 4.5, 4.5]


def test_inoculate_lowers_beta_only(crowd):
    rule, shots = (
        make_rule("M1", h=-0.5, beta=4),
        {"kind": "inoculate", "strength": 0.75, "camp": 1},
    )
    up = world_at(1, crowd, shots, rule=rule, replicates=64).view().spin > 0
    assert up[1:599].mean() == pytest.approx(expit(-0.5 + 1), abs=0.008)
    assert up[601:999].mean() == pytest.approx(expit(-0.5 - 4), abs=0.003)


def test_zealots_hold_until_the_end(hubs):
    zealots = {"kind": "zealots", "count": 1, "spin": -1, "targets": {"ids": [2]}, "end": 2}
    rule = make_rule("M0", h=50, lambda_=0)
    assert history(4, lambda w: w.view().x[2, 0], hubs, zealots, rule=rule) == [2, -2, -2, 2]


@pytest.mark.parametrize(
    ("settings", "x"),
    [({}, [-2, -1, -2, 1]), ({"spin": 1}, [-2, 1, 2, 1]), ({"shift": -1.5}, [-2, -0.5, 0.5, -2.5])],
)
def test_a_shock_strikes_once_and_spares_anchors(tiny, settings, x):
    dataset = tiny([], X[:4], steps=4, anchors=[-1, 0, 0, 0])
    shock = {"kind": "shock", "share": 1, "start": 1} | settings
    assert history(4, lambda w: w.view().x[:, 0].tolist(), dataset, shock) == [X[:4], X[:4], x, x]


def test_rule_changes_add_up_and_can_be_targeted(hubs):
    rule = make_rule("M0", h=0, lambda_=50)
    changes = [
        {"kind": "rule_change", "name": "a", "rule": {"h": 30}},
        {
            "kind": "rule_change",
            "name": "b",
            "start": 1,
            "rule": {"lambda": 0},
            "targets": {"ids": [3]},
        },
        {"kind": "rule_change", "name": "c", "start": 2, "rule": {"model": "majority"}},
    ]
    spins = history(4, lambda w: w.view().spin[:, 0].tolist(), hubs, *changes, rule=rule)
    assert spins[1:] == [[-1, 1, 1, -1, -1, 1], [-1, 1, 1, 1, -1, 1], [1, -1, -1, -1, 1, -1]]


def test_a_trigger_starts_each_replicate_at_its_own_step(crowd):
    rule, level = make_rule("M0", h=-0.3, lambda_=3), 0.1
    removal = {"kind": "deplatform", "count": 10, "when": {"below": level}}
    plain = swaysim.replay(crowd, rule, 16, seed=3, steps=20)
    crossed = plain[plain["magnetization"] < level].groupby("replicate")["step"].min()
    world = world_at(5, crowd, removal, rule=rule, replicates=16)
    assert crossed.nunique() > 1
    assert world.view().sums.users.tolist() == np.where(crossed + 1 <= 5, 990, 1000).tolist()


def test_a_ramp_and_a_larger_dose_take_the_same_users_and_more(crowd):
    ban = {"kind": "deplatform", "share": 0.1}
    assert history(5, lambda w: len(absent(w)), crowd, ban | {"ramp": 4}) == [25, 50, 75, 100, 100]
    assert set(absent(world_at(0, crowd, ban))) < set(
        absent(world_at(0, crowd, ban | {"share": 0.2}))
    )


@pytest.mark.parametrize(
    ("targets", "gone"),
    [
        ({"opinion": [-1, 1]}, [1, 3, 5]),
        ({"newcomers": True}, [5]),
        ({"newcomers": 2}, [4, 5]),
        ({"ids": ["2", "nobody"]}, [2]),
        ({"by": "degree", "camp": 1, "count": 2}, [1, 5]),
        ({"by": "cross_ties", "count": 2}, [0, 4]),
    ],
)
def test_selectors(tiny, targets, gone):
    dataset = tiny(TIES, [[*X[:4], NAN, NAN], [*X[:5], NAN], X])
    ban = {"kind": "deplatform", "share": 1, "start": 2, "targets": targets}
    assert absent(world_at(2, dataset, ban)) == gone


def test_scores_match_networkx():
    graph = nx.les_miserables_graph()
    dataset = swaysim.from_networkx(graph, np.ones(len(graph)))
    nx.set_edge_attributes(
        graph, {e: 1 / w for e, w in nx.get_edge_attributes(graph, "weight").items()}, "d"
    )
    pagerank = nx.pagerank(graph, tol=1e-12, max_iter=999)
    between = nx.betweenness_centrality(graph, weight="d", normalized=False)
    np.testing.assert_allclose(
        score(dataset, 0, "pagerank"), [pagerank[u] for u in dataset.users], atol=1e-8
    )
    np.testing.assert_allclose(
        score(dataset, 0, "betweenness") / 2, [between[u] for u in dataset.users], atol=1e-6
    )


def test_on_directed_data_a_hub_is_listened_to():
    dataset = swaysim.from_networkx(
        nx.DiGraph([(1, 0), (2, 0), (3, 0), (1, 2), (1, 3), (1, 4), (1, 5)]), np.ones(6)
    )
    world = world_at(0, dataset, {"kind": "hub_removal", "count": 1})
    assert dataset.users[absent(world)].tolist() == ["0"]
