import itertools

import numba
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit

import swaysim
from swaysim import make_rule, replay
from swaysim.abm.engine.world import World
from swaysim.abm.metrics import measure
from swaysim.abm.rules.heat_bath import HeatBath

NAN = np.nan
VALUES = {
    "M0": {"h": 0.3, "lambda": 0.8},
    "M1": {"h": 0.2, "beta": 1.1},
    "M2": {"h_plus": 0.9, "h_minus": -0.4, "beta_plus": 1.3, "beta_minus": 0.5},
    "M3": {"h": -0.2, "beta": 1.0, "lambda": 0.6},
    "M4": {"h": 0.1, "beta": 1.2, "lambda_k": 0.5},
    "M5": {"h": 0.1, "beta": 0.9, "lambda": -0.3, "lambda_k": 0.7},
    "saturating": {"h": 0.1, "beta": 0.9, "lambda_k": 1.5, "k0": 2.0},
}
M4 = make_rule("M4", h=0, beta=2.7, lambda_k=0.95)


def field(name, s, k, u):
    """H as methods.md writes it, apart from the declarations under test."""
    v = VALUES[name]
    if name == "M2":
        return np.where(s > 0, v["h_plus"] + v["beta_plus"] * u, v["h_minus"] + v["beta_minus"] * u)
    by_degree = k / (k + v["k0"]) if name == "saturating" else np.log(1 + k)
    persistence = v.get("lambda", 0) + v.get("lambda_k", 0) * by_degree
    return v["h"] + v.get("beta", 0) * u + persistence * s


@pytest.mark.parametrize("name", VALUES)
def test_state_frequencies_match_the_exact_markov_chain(tiny, name):
    # 250 copies of a weighted triangle with a tail, in 64 replicates, give 16,000 chains.
    ties, copies = [(0, 1, 2.0), (1, 2, 0.37), (0, 2, 1.0), (2, 3, 5.0)], 250
    edges = [(i + 4 * c, j + 4 * c, w) for c in range(copies) for i, j, w in ties]
    dataset = tiny(edges, [1, -1, 1, -1] * copies)
    graph = dataset.network[0].toarray()[:4, :4]
    states, k = np.array(list(itertools.product([-1, 1], repeat=4))), graph.sum(axis=1)
    up = expit(field(name, states, k, states @ graph / k))
    chain = np.where(states > 0, up[:, None], 1 - up[:, None]).prod(axis=2)
    exact = np.eye(16)[0b1010]
    world = World(dataset, make_rule(name, **VALUES[name]), seed=2, replicates=64)
    for step in range(1, 21):
        world.advance()
        exact = exact @ chain
        if step in (1, 3, 20):
            codes = (world.view().spin.T.reshape(-1, 4) > 0) @ [8, 4, 2, 1]
            seen = np.bincount(codes, minlength=16)
            assert stats.chisquare(seen, exact * len(codes)).pvalue > 0.001


@given(st.integers(0, 10_000), st.sampled_from(list(VALUES)))
def test_a_step_equals_numpy_on_the_same_draws(tiny, seed, name):
    rng = np.random.default_rng(seed)
    ties = [(i, j, rng.lognormal(0, 3)) for i, j in rng.integers(30, size=(40, 2)) if i != j]
    dataset = tiny(ties, np.where(rng.random(30) < 0.2, NAN, rng.normal(size=30)))
    world = World(dataset, make_rule(name, **VALUES[name]), seed, 16)
    spins, (k, u), draws = dataset.spins[0], dataset.field(0), world.view().uniform()
    p = expit(field(name, spins, k, u))[:, None]
    world.advance()
    expected = np.where(
        ((k > 0) | (name == "M0"))[:, None], np.where(draws < p, 1, -1), spins[:, None]
    )
    clear = (spins != 0)[:, None] & (np.abs(draws - p) > 1e-4)
    assert np.array_equal(world.view().spin[clear], expected[clear])


def test_metrics_match_the_state(climate):
    world = World(climate, M4, 1, 5)
    for _ in range(6):
        before = world.view()
        spins, there = before.spin, before.counted
        world.advance()
    view = world.view()
    found, here = measure(view), view.counted[:, 0]
    free = here & there[:, 0] & (climate.anchors == 0)
    assert np.array_equal(here, climate.spins[6] != 0) and (found["active"] == here.sum()).all()
    np.testing.assert_allclose(found["magnetization"], view.spin[here].mean(axis=0))
    np.testing.assert_allclose(found["mean_x"], view.x[here].mean(axis=0), atol=1e-5)
    np.testing.assert_allclose(found["polarization"], view.x[here].std(axis=0), atol=1e-4)
    np.testing.assert_allclose(found["flip_rate"], (view.spin != spins)[free].mean(axis=0))


def test_turnover_anchors_and_isolated_users(tiny):
    # 0 is an anchor. 1 is away at step 1 and 2 arrives at step 2. 3 has no ties.
    x = [[2, -1.5, NAN, -3], [2, NAN, NAN, -3], [2, -9, -0.5, 3], [2, -9, -7, 3]]
    dataset = tiny([(0, 1), (0, 2)], x, anchors=[1, 0, 0, 0])
    model = swaysim.OpinionModel(dataset, "M1", h=0, beta=50, rng=0)
    seen = [model.x]
    while model.running:
        model.step()
        seen.append(model.x)
    expected = [[2, -1.5, NAN, -3], [2, NAN, NAN, -3], [2, 1.5, -0.5, -3], [2, 1.5, 0.5, -3]]
    np.testing.assert_array_equal(seen, expected)


def test_an_empty_step_is_not_bridged(tiny):
    table = replay(tiny([(0, 1)], [[1, 1], [NAN, NAN], [1, 1]]), make_rule("voter"))
    assert table["active"].tolist() == [2, 0, 2]
    assert table["flip_rate"].isna().all()


def test_each_step_uses_its_own_coefficients(tiny):
    rule = HeatBath("M0", make_rule("M0", h=0, lambda_=0).features, np.array([[50.0, 0], [-50, 0]]))
    table = replay(tiny([], [1, -1], steps=4), rule)
    assert table["magnetization"].tolist() == [0, 1, -1, -1]


def test_coefficients_are_drawn_from_their_covariance(tiny):
    features = make_rule("M0", h=0, lambda_=0).features
    covariance = np.array([[[0.09, 0.03], [0.03, 0.04]]])
    rule = HeatBath("M0", features, np.array([[0.2, 0.1]]), covariance)
    last = replay(tiny([], np.ones(4000), steps=2), rule, 640).query("step == 1")["magnetization"]
    fields = 2 * np.arctanh(last)  # Eq. 10: each replicate's own h + λ
    assert fields.mean() == pytest.approx(0.3, abs=0.05)
    assert fields.var() == pytest.approx(0.09 + 2 * 0.03 + 0.04, rel=0.15)


WELLS = np.linspace(-3, 3, 25)
RULES = {
    "M4": HeatBath("M4", M4.features, M4.coefficients, np.eye(3)[None] * 0.01),
    "dmodd": swaysim.Langevin(
        WELLS, 0.04 * WELLS * (4 - WELLS**2), WELLS * 0 + 0.1, drift_error=WELLS * 0 + 0.01
    ),
    "coupled": swaysim.Langevin(WELLS, -0.1 * WELLS, WELLS * 0 + 0.1, "dmodd_coupled", 0.3),
}


@pytest.mark.parametrize("name", RULES)
def test_a_seed_gives_one_trajectory_through_mesa_and_in_any_ensemble(climate, name):
    large = replay(climate, RULES[name], 70, seed=9)
    pd.testing.assert_frame_equal(
        replay(climate, RULES[name], 3, seed=9), large[large["replicate"] < 3], check_exact=True
    )
    for replicate in (0, 67):
        model = swaysim.OpinionModel(climate, RULES[name], rng=9, replicate=replicate)
        model.run_model()
        ours = model.datacollector.get_model_vars_dataframe()
        theirs = large[large["replicate"] == replicate][ours.columns]
        assert np.array_equal(ours.to_numpy(), theirs.to_numpy(), equal_nan=True)
    assert large.groupby("replicate")["mean_x"].last().nunique() == 70


@pytest.mark.skipif(numba.config.NUMBA_NUM_THREADS < 2, reason="needs two threads")
def test_one_thread_and_two_give_the_same_bits():
    dataset = swaysim.synth("climate", users=150_000, steps=3).dataset
    assert len(dataset.active(2)) > 70_000  # enough for every kernel to be split
    tables = {}
    for threads in (1, 2):
        numba.set_num_threads(threads)
        tables[threads] = pd.concat([replay(dataset, rule, 3) for rule in RULES.values()])
    numba.set_num_threads(numba.config.NUMBA_NUM_THREADS)
    pd.testing.assert_frame_equal(tables[1], tables[2], check_exact=True)
