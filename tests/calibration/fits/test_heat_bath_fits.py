import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import log_expit

import swaysim
from swaysim.abm.engine.world import World
from swaysim.abm.rules.base import RULES
from swaysim.abm.rules.heat_bath import BIAS, INFLUENCE, Feature, heat_bath_rule
from swaysim.analysis import Unsupported, fit_rules, model_comparison
from swaysim.calibration.fits.logistic import fit_logistic, sigmoid


def raw_rows(dataset):
    """A row a transition, worked out without the code under test."""
    parts = []
    for step in range(dataset.n_steps - 1):
        graph, (now, after) = (
            dataset.network[step],
            np.sign(np.nan_to_num(dataset.x[step : step + 2])),
        )
        rows = pd.DataFrame({"s": now, "up": after > 0, "k": graph @ abs(now), "sum": graph @ now})
        parts.append(
            rows[(now * after != 0) & (rows.k > 0) & (dataset.anchors == 0)].assign(t=step)
        )
    rows = pd.concat(parts).rename_axis("user").reset_index()
    return rows.assign(one=1.0, u=rows["sum"] / rows.k, s_log_k=rows.s * np.log1p(rows.k))


@pytest.fixture
def own_rule():
    yield lambda features: heat_bath_rule("mine", features)
    del RULES["mine"]


@given(st.integers(0, 10**6))
def test_weighted_rows_give_the_maximum_likelihood(seed):
    rng = np.random.default_rng(seed)
    terms, weight = rng.normal(size=(200, 3)), rng.integers(0, 5, 200)
    up = rng.random(200) < sigmoid(terms @ rng.normal(size=3))
    expected = sm.Logit(up.repeat(weight), terms.repeat(weight, axis=0)).fit(disp=0)
    solution = fit_logistic(terms, up, weight, start=rng.normal(0, 3, 3))
    assert solution.coefficients[0] == pytest.approx(expected.params, abs=1e-4)
    assert solution.loss[0] == pytest.approx(-expected.llf)


def test_un_matches_the_expected_fits(un, real_data):
    expected = json.loads((real_data / "un-ideal-points" / "expected.json").read_text())
    fit = fit_rules(un, expected["heat_bath"])
    pooled = fit.coefficients.query("step == 'all'").set_index(["model", "parameter"])
    losses = fit.scores.query("step == 'all'").set_index("model").log_loss
    assert fit.transitions == expected["transitions_with_neighbours"]
    for model, values in expected["heat_bath"].items():
        assert losses[model] == pytest.approx(values["log_loss"], abs=1e-5)
        for column in ("estimate", "std_error"):
            assert pooled[column][model].to_dict() == pytest.approx(values[column], abs=1e-5)


def test_steps_and_clustered_errors_match_statsmodels(small_climate):
    rows, model = raw_rows(small_climate), fit_rules(small_climate, ["M4"]).heat_baths["M4"]
    terms, clusters = ["one", "u", "s_log_k"], {"groups": rows.user, "use_correction": False}
    pooled = sm.Logit(rows.up, rows[terms]).fit(disp=0, cov_type="cluster", cov_kwds=clusters)
    assert model.pooled.coefficients[0] == pytest.approx(pooled.params.to_numpy(), abs=1e-5)
    assert model.pooled.covariance[0] == pytest.approx(pooled.cov_params().to_numpy(), abs=1e-6)
    plain = np.flatnonzero(model.steps.flag == "")
    assert len(plain) > 3
    for step in plain:
        part = rows[rows.t == step]
        expected = sm.Logit(part.up, part[terms]).fit(disp=0)
        assert model.steps.coefficients[step] == pytest.approx(expected.params.to_numpy(), abs=1e-4)
        assert model.steps.std_error[step] == pytest.approx(expected.bse.to_numpy(), abs=1e-4)
        assert model.steps.log_loss[step] == pytest.approx(-expected.llf / len(part))


def test_intervals_cover_the_planted_coefficients(climate):
    steps, planted = (
        fit_rules(climate, ["M4"]).heat_baths["M4"].steps,
        climate.provenance["planted"],
    )
    truth = np.transpose([planted[name] for name in ("h", "beta", "lambda_k")])[: len(steps.n)]
    scores = (steps.coefficients - truth) / steps.std_error
    assert 0.9 <= (np.abs(scores) < 1.96).mean() <= 0.99
    assert 0.8 < scores.std() < 1.2


def test_a_step_without_data_takes_the_pooled_fit_and_thin_steps_are_flagged(un):
    fit = fit_rules(un, ["M3"])
    rule, steps = fit.rule("m3"), fit.heat_baths["M3"].steps
    gap = fit.times.index("1964")
    assert len(rule.coefficients) == un.n_steps - 1
    assert rule.values(gap) == pytest.approx(fit.rule("M3", pooled=True).values())
    assert gap not in set(fit.coefficients.step)
    assert set(steps.flag[(steps.n > 0) & (steps.flips < 10)]) == {"few flips"}
    assert np.abs(rule.coefficients).max() < 6


def test_nobody_flipping_gives_finite_flagged_estimates(make_dataset):
    fit = fit_rules(make_dataset(np.tile([1, -1, 1, 1], (4, 25)), ties=0.05))
    pooled = fit.coefficients.query("step == 'all' and model == 'M3'").set_index("parameter")
    assert fit.flips == 0
    assert np.isfinite(fit.coefficients[["estimate", "std_error"]]).all(axis=None)
    assert set(pooled.flag) == {"few flips"}
    assert pooled.estimate["lambda"] > 5 and pooled.std_error["lambda"] > 1


def test_saturating_recovers_k0(climate, make_dataset):
    rule = swaysim.make_rule("saturating", h=0.1, beta=1.0, lambda_k=2.5, k0=6.0)
    world, x = World(climate, rule, seed=1), []
    for _ in range(climate.n_steps):
        x.append(np.where(world.view().counted, world.view().x, np.nan)[:, 0])
        world.advance()
    replayed = swaysim.Dataset(
        **{
            **{k: getattr(climate, k) for k in ("users", "network", "timeline", "anchors")},
            "x": np.array(x),
        }
    )
    pooled = fit_rules(replayed, ["saturating"]).coefficients.query("step == 'all'")
    truth = pooled.parameter.map(rule.values())
    assert (abs(pooled.estimate - truth) < 3 * pooled.std_error).all()
    assert pooled.std_error.iloc[-1] < 0.3


def test_two_shapes_reach_the_maximum_that_scipy_finds(small_climate, own_rule):
    hold = Feature(lambda s, k, a: s * k / (k + a), shape="a")
    heed = Feature(lambda s, k, b: np.tanh(k / b), times_u=True, shape="b")
    own_rule({"hold": hold, "heed": heed})
    rows, model = raw_rows(small_climate), fit_rules(small_climate, ["mine"]).heat_baths["mine"]
    s, k, u, after = rows.s.values, rows.k.values, rows.u.values, 2 * rows.up.values - 1

    def loss(p):
        field = p[0] * hold.of(s, k, np.exp(p[2])) + p[1] * heed.of(s, k, np.exp(p[3])) * u
        return -log_expit(after * field).sum()

    best = minimize(loss, [1, 1, 1, 1])
    assert model.pooled.log_loss[0] * len(rows) == pytest.approx(best.fun, abs=0.01)


def test_a_users_rule_is_fitted_from_its_features(small_climate, own_rule):
    own_rule({"h": BIAS, "beta": INFLUENCE, "root": Feature(lambda s, k: 1e-3 * s * np.sqrt(k))})
    fit, rows = fit_rules(small_climate), raw_rows(small_climate)
    terms = rows[["one", "u"]].assign(root=1e-3 * rows.s * np.sqrt(rows.k))
    expected = sm.Logit(rows.up, terms).fit(disp=0).params.to_numpy()
    assert fit.rule("mine", pooled=True).coefficients[0] == pytest.approx(expected, rel=1e-4)
    own_rule({"h": BIAS, "beta": INFLUENCE, "root": Feature(lambda s, k: s * k)})
    with pytest.raises(swaysim.SwaysimError, match="changed since it was fitted"):
        fit.rule("mine")


def test_a_feature_that_is_not_finite_is_left_out(small_climate, own_rule):
    own_rule({"h": BIAS, "bad": Feature(lambda s, k: np.log(s))})
    with pytest.raises(Unsupported, match="'bad' is not finite"):
        fit_rules(small_climate, ["M0", "mine"]).rule("mine")


def test_held_out_loss_matches_refitting_on_raw_rows(small_climate):
    table = model_comparison(small_climate, fit_rules(small_climate, ["M0", "M4"]), seed=4)
    rows, terms = raw_rows(small_climate), ["one", "u", "s_log_k"]
    users = np.unique(rows.user)
    folds = pd.Series(np.random.default_rng(4).permutation(len(users)) % 5, users)
    total = 0
    for _, held in rows.groupby(rows.user.map(folds)):
        rest = rows.drop(held.index)
        coefficients = sm.Logit(rest.up, rest[terms]).fit(disp=0).params
        total -= sm.Logit(held.up, held[terms]).loglike(coefficients)
    pooled = table.set_index(["fit", "model"]).loc["pooled"]
    assert pooled.held_out["M4"] == pytest.approx(total / len(rows), rel=1e-5)
    assert pooled.gain["M4"] == pytest.approx(pooled.held_out["M0"] - pooled.held_out["M4"])
    assert (table.held_out > table.in_sample).all()


def test_without_ties_only_m0_is_fitted(make_dataset):
    x = np.where(np.random.default_rng(0).random((6, 500)) < 0.2, -1, 1).cumprod(axis=0)
    fit = fit_rules(make_dataset(x))
    assert list(fit.models) == ["M0"]
    assert sigmoid(-fit.rule("M0", pooled=True).values()["lambda"]) == pytest.approx(0.2, abs=0.02)
    for name, reason in {"M4": "has a tie", "dmodd": "two values", "voter": "not fitted"}.items():
        with pytest.raises(swaysim.SwaysimError, match=reason):
            fit.rule(name)


def test_a_separated_step_is_shrunk_toward_the_pooled_fit(make_dataset):
    rng = np.random.default_rng(0)
    x = rng.choice([-1, 1], (4, 400))
    graph = make_dataset(x, ties=0.02).network[0]
    x[3] = np.where(graph @ x[2] > 0, 1, -1)  # the last step follows the majority without fail
    model = fit_rules(make_dataset(x, graph), ["M1"]).heat_baths["M1"]
    assert model.steps.flag.tolist() == ["", "", "separated"]
    assert model.pooled.coefficients[0, 1] < model.steps.coefficients[2, 1] < 30
