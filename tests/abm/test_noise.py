import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from scipy import stats

from swaysim.abm.engine import maths
from swaysim.abm.engine.lanes import fill, load, store
from swaysim.abm.engine.noise import Noise
from swaysim.abm.engine.words import ALL, to_mask, to_words

NOISE = Noise(seed=5, first=0, width=64)


@pytest.fixture(scope="module")
def draws():
    """Steps × users × replicates."""
    return np.array([NOISE.uniform("update", step, 2000) for step in range(30)], float)


def test_draws_are_uniform(draws):
    assert draws.min() > 0 and draws.max() < 1
    assert stats.chisquare(np.histogram(draws, 4096, (0, 1))[0]).pvalue > 0.001


@pytest.mark.parametrize("axis", [0, 1, 2], ids=["steps", "users", "replicates"])
@pytest.mark.parametrize("lag", [1, 2, 16])
def test_draws_are_independent_along_each_axis(draws, axis, lag):
    moved = np.moveaxis(draws, axis, 0)
    a, b = moved[lag:].ravel(), moved[:-lag].ravel()
    assert abs(np.corrcoef(a, b)[0, 1]) < 4 / np.sqrt(a.size)
    cells = (a * 16).astype(int) * 16 + (b * 16).astype(int)
    assert stats.chisquare(np.bincount(cells)).pvalue > 0.001


def test_no_pair_of_replicates_or_steps_is_correlated(draws):
    for rows in (draws.reshape(30, -1), draws.reshape(-1, 64).T):
        z = np.corrcoef(rows)[np.triu_indices(len(rows), 1)] * np.sqrt(rows.shape[1])
        assert stats.kstest(z, "norm").pvalue > 0.001


def test_seeds_and_purposes_give_other_draws(draws):
    for other in (Noise(6, 0, 64).uniform("update", 0, 2000), NOISE.uniform("bots", 0, 2000)):
        assert abs(np.corrcoef(other.ravel(), draws[0].ravel())[0, 1]) < 0.012


def test_normal_draws_have_the_right_shape_and_tails():
    z = NOISE.normal("update", 0, 30_000).ravel().astype(float)
    assert stats.kstest(z[:300_000], "norm").pvalue > 0.001
    assert z.var() == pytest.approx(1, abs=0.004)
    assert np.mean(np.abs(z) > 3) == pytest.approx(2 * stats.norm.sf(3), rel=0.06)


@given(st.integers(0, 2**63 - 1), st.integers(0, 63), st.integers(0, 9999))
def test_a_draw_does_not_depend_on_its_batch(seed, replicate, step):
    alone = Noise(seed, replicate, 1).normal("p", step, 7)[:, 0]
    assert np.array_equal(alone, Noise(seed, 0, 64).normal("p", step, 50)[:7, replicate])


def test_chance_is_the_uniform_draw_under_the_probability():
    words = NOISE.chance(np.full(500, ALL), 0.3, "p", 2)
    assert np.array_equal(to_mask(words, 64), NOISE.uniform("p", 2, 500) < np.float32(0.3))


@given(st.integers(1, 64), st.integers(0, 99))
def test_words_round_trip(lanes, seed):
    mask = np.random.default_rng(seed).random((9, lanes)) < 0.5
    assert np.array_equal(to_mask(to_words(mask), lanes), mask)


@njit
def _elementary(x, out):
    for row in range(x.shape[1]):
        store(out[0], row, maths.exp(load(x[0], row, (0, 0))))
        store(out[1], row, maths.log_ratio(load(x[1], row, (0, 0)), fill(1, (0, 0))))
        store(out[2], row, maths.sin(load(x[2], row, (0, 0))))


def test_elementary_functions_match_numpy():
    grids = (
        np.linspace(-60, 60, 2000),
        np.geomspace(2**-24, 1, 2000),
        np.linspace(-1.57, 1.57, 2000),
    )
    x = np.array(grids, np.float32).reshape(3, -1, 2)
    out = np.empty_like(x)
    _elementary(x, out)
    np.testing.assert_allclose(out[0], np.exp(x[0].astype(float)), rtol=5e-6)
    np.testing.assert_allclose(out[1], np.log(x[1].astype(float)), rtol=1e-6, atol=3e-7)
    np.testing.assert_allclose(out[2], np.sin(x[2].astype(float)), atol=1e-6)
