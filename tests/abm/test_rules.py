import networkx as nx
import numpy as np
import pytest
from scipy import stats

import swaysim
from swaysim import Langevin, SwaysimError, make_rule, replay
from swaysim.abm.engine.world import World
from swaysim.abm.rules.langevin import Resampling

KITE = [(0, 1, 1.0), (1, 2, 3.0), (0, 2, 2.0), (2, 3, 0.5), (3, 4, 4.0)]
START = np.array([1.0, -2.0, 0.5, 3.0, -1.0])


def after(dataset, rule, steps, replicates=1):
    world = World(dataset, rule, 4, replicates)
    for _ in range(steps):
        world.advance()
    return world.view()


def averaging(dataset):
    graph = dataset.network[0].toarray()
    return graph / graph.sum(axis=1, keepdims=True), graph.sum(axis=1) / graph.sum()


def test_an_ornstein_uhlenbeck_process_is_recovered_and_resimulated(tiny):
    rate, centre, diffusion, rng = 0.2, 0.5, 0.08, np.random.default_rng(0)
    variance = 2 * diffusion / (1 - (1 - rate) ** 2)
    x = [rng.normal(centre, np.sqrt(variance), 2000)]
    for _ in range(60):
        x.append(x[-1] + rate * (centre - x[-1]) + rng.normal(0, np.sqrt(2 * diffusion), 2000))
    dataset = tiny([], x)
    rule = swaysim.fit_rules(dataset, ["dmodd"]).rule("dmodd").certain()
    inside = np.linspace(-0.5, 1.5, 9)
    np.testing.assert_allclose(rule.drift_at(inside), rate * (centre - inside), atol=0.025)
    np.testing.assert_allclose(rule.diffusion_at(inside), diffusion, rtol=0.1)
    now, then = after(dataset, rule, 40, 16).x.ravel(), after(dataset, rule, 43, 16).x.ravel()
    assert now.mean() == pytest.approx(centre, abs=0.03)
    assert now.var() == pytest.approx(variance, rel=0.05)
    assert np.corrcoef(now, then)[0, 1] == pytest.approx((1 - rate) ** 3, abs=0.03)


@pytest.mark.parametrize("name", ["dmodd", "dmodd_eq4"])
def test_one_step_has_the_drift_and_diffusion_of_its_variant(tiny, name):
    knots, points = np.linspace(-3, 3, 61), np.array([-8, -2.5, -1, 0.4, 2, 2.7, 20])
    rule = Langevin(knots, 0.04 * knots * (4 - knots**2), 0.05 + 0.01 * knots**2, name)
    a = 0.04 * points.clip(-3, 3) * (4 - points.clip(-3, 3) ** 2)
    expected = np.abs(a) * (2 * np.sign(points) - points) if name == "dmodd_eq4" else a
    moves = after(tiny([], np.repeat(points, 400)), rule, 1, 64).x.reshape(7, -1) - points[:, None]
    known = slice(None) if name == "dmodd_eq4" else slice(1, -1)
    np.testing.assert_allclose(moves.mean(axis=1)[known], expected[known], atol=0.015)
    np.testing.assert_allclose(
        moves.var(axis=1) / 2, 0.05 + 0.01 * points.clip(-3, 3) ** 2, rtol=0.04
    )
    assert 0 < moves[0].mean() < 8 and -20 < moves[-1].mean() < 0  # the tails restore


def test_equation_4_ignores_a_narrow_well():
    rule = Langevin([-3, -2.8, -2.6, -1, 0, 1], [0.1, -0.01, 0.1, 0.05, -0.05, -0.1], np.ones(6))
    assert rule.attractors() == (-0.5, -0.5)


def test_coupled_drift_adds_the_pull_of_the_neighbours(tiny):
    dataset = tiny(KITE, [*START, 2.0])  # the last user has no ties
    rule = Langevin([-5, 5], [1, -1], [0, 0], "dmodd_coupled", gamma=0.3)
    pull = averaging(tiny(KITE, START))[0] @ START - START
    expected = np.append(0.8 * START + 0.3 * pull, 1.6)
    np.testing.assert_allclose(after(dataset, rule, 1).x[:, 0], expected, atol=1e-5)


def test_resampling_draws_evenly_from_the_bin(tiny):
    rule = Resampling(-1.0, 1.0, np.array([[-3.0, -2, 1], [4, 5, 6]]))
    x = after(tiny([], [-7, -0.5, 0.5, 9] * 100), rule, 1, 64).x.reshape(100, 4, 64)
    for column, destinations in enumerate([[-3, -2, 1]] * 2 + [[4, 5, 6]] * 2):
        values, counts = np.unique(x[:, column], return_counts=True)
        assert values.tolist() == destinations and stats.chisquare(counts).pvalue > 0.001


def test_the_voter_exit_probability_is_the_weighted_share(tiny):
    dataset = tiny(KITE, START)
    last = replay(dataset, make_rule("voter"), 1920, steps=150).query("step == 149")[
        "magnetization"
    ]
    assert (last.abs() == 1).mean() > 0.99
    assert (last > 0).mean() == pytest.approx(averaging(dataset)[1] @ (START > 0), abs=0.035)


def test_the_noisy_voter_forgets_at_its_noise_rate():
    dataset = swaysim.from_networkx(nx.random_regular_graph(4, 1000, seed=1), np.ones(1000))
    table = replay(dataset, make_rule("noisy_voter", noise=0.2), 64, steps=6)
    np.testing.assert_allclose(
        table.groupby("step")["magnetization"].mean(), 0.8 ** np.arange(6), atol=0.02
    )


def test_majority_follows_the_weight_and_keeps_a_tie(tiny):
    ties = [(0, 1, 0.1), (0, 2, 0.2), (0, 3, 0.3), (4, 1, 2), (4, 3, 1), (5, 1), (5, 3)]
    dataset = tiny(ties, [-1, 1, 1, -1, -1, 1], anchors=[0, 1, 1, -1, 0, 0])
    assert (after(dataset, make_rule("majority"), 1, 64).spin.T == [-1, 1, 1, -1, 1, 1]).all()


def test_degroot_ends_at_the_degree_weighted_mean(tiny):
    dataset = tiny(KITE, START)
    limit = averaging(dataset)[1] @ START
    np.testing.assert_allclose(after(dataset, make_rule("degroot"), 400).x, limit, atol=1e-4)


def test_friedkin_johnsen_ends_at_its_closed_form(tiny):
    dataset = tiny(KITE, START)
    limit = np.linalg.solve(np.eye(5) - 0.7 * averaging(dataset)[0], 0.3 * START)
    rule = make_rule("friedkin_johnsen", stubbornness=0.3)
    np.testing.assert_allclose(after(dataset, rule, 80).x[:, 0], limit, atol=1e-5)


@pytest.mark.parametrize(("users", "clusters"), [(5, 1), (6, 2)])
def test_hegselmann_krause_splits_six_evenly_spaced_users_but_not_five(users, clusters):
    # Krause's result for opinions one confidence bound apart.
    x = np.arange(1.0, users + 1)
    dataset = swaysim.from_networkx(nx.complete_graph(users), x)
    rule = make_rule("hegselmann_krause", confidence=1)
    assert after(dataset, rule, 1).x[:, 0].tolist() == [1.5, *x[1:-1], users - 0.5]
    assert len(np.unique(after(dataset, rule, 12).x.round(4))) == clusters


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("M7", {}, "no rule called 'M7'"),
        ("M1", {"h": 0, "bta": 1}, "Did you mean 'beta'"),
        ("M1", {"h": 0}, "needs a value for beta"),
        ("M1", {"h": 0, "beta": np.nan}, "must lie between"),
        ("noisy_voter", {"noise": 2}, "between 0 and 1"),
        ("dmodd", {}, "take it from a fit"),
    ],
)
def test_a_bad_rule_is_refused(name, values, message):
    with pytest.raises(SwaysimError, match=message):
        make_rule(name, **values)
