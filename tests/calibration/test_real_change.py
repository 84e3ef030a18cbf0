import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swaysim import OpinionModel, SwaysimError, fit_rules, import_log, make_rule, run, synth
from swaysim.abm.data.timeline import Timeline
from swaysim.abm.engine.noise import Noise
from swaysim.abm.engine.world import World
from swaysim.calibration.checks.correction import correct
from swaysim.calibration.checks.lags import lasting_rate, slope_lags
from swaysim.calibration.checks.verdict import judge
from swaysim.calibration.fits.transitions import fitted_transitions
from swaysim.calibration.synthetic.generator import generate
from swaysim.checks import (
    Checks,
    RealChange,
    TieSplit,
    follow_rate,
    following_curve,
    lag_curve,
    real_change,
    run_checks,
    tie_split,
)
from swaysim.scenarios.interventions.network import BotInflux, HubRemoval
from swaysim.scenarios.interventions.opinions import Shock


class Case:
    def __init__(self, preset, **settings):
        self.made = synth(preset, 12_000, 36, seed=7, **settings)
        self.dataset = import_log(self.made.log, self.made.anchors, min_weight=2)
        self.rows = pd.Index(self.made.dataset.users).get_indexer(self.dataset.users)
        x = np.where(self.dataset.spins, self.made.dataset.x[:, self.rows], np.nan)
        self.truth = replace(self.dataset, x=x)
        self.fit = fit_rules(self.dataset, ["M0", "M1", "M2", "M4", "M5"])
        self.checks = run_checks(self.dataset, self.fit, forecasts=False)
        self.plain = self.fit.model("M4").rule()
        self.corrected = self.checks.corrections["M4"].apply(self.fit.model("M4").rule(True))


@pytest.fixture(scope="module")
def changing():
    return Case("climate", lambda_k=1.4, crossing=0.02)


@pytest.fixture(scope="module")
def frozen():
    return Case("frozen")


def effect(dataset, rule, intervention, follow_rate=0.0):
    arms = [
        World(dataset, rule.certain(), 1, 64, interventions=acting, follow_rate=follow_rate)
        for acting in ([intervention], [])
    ]
    for world in arms * 22:
        world.advance()
    treated, baseline = (world.view().within(arms[0].present).sums for world in arms)
    return np.mean((treated.spin - baseline.spin) / treated.users)


def telegraph(rng, users, steps, rate):
    flips = np.where(rng.random((steps, users)) < rate, -1, 1)
    return (rng.choice([-1, 1], users) * flips.cumprod(axis=0)).astype(np.int8)


def noisy_split(make_dataset, seed, rate, users=3000, error=0.05):
    rng = np.random.default_rng(seed)
    spins = telegraph(rng, users, 24, rate)
    # Errors last four steps, as those of overlapping windows do.
    wrong = (rng.random((3, 6, users)) < error).repeat(4, axis=1)
    a, b, seen = np.where(wrong, -spins, spins)
    return TieSplit(make_dataset(seen), np.arange(users), np.array([[a, b]]))


def test_the_lag_curve_of_a_markov_chain_is_its_closed_form(make_dataset):
    curve = lag_curve(make_dataset(telegraph(np.random.default_rng(0), 20_000, 20, 0.02)))
    assert curve.changed.to_numpy() == pytest.approx((1 - 0.96 ** np.arange(1, 13)) / 2, rel=0.03)


def test_the_lag_curve_leaves_out_anchors_and_unknown_opinions(make_dataset):
    x = [[1, 1, 1], [-1, np.nan, 1], [-1, -1, 1]]
    curve = lag_curve(make_dataset(x, anchors=np.array([0, 0, 1])))
    assert curve.to_dict("list") == {"lag": [1, 2], "changed": [0.5, 1.0], "n": [2, 2]}


@given(st.floats(0, 0.1))
def test_the_slope_recovers_a_steady_rate_under_any_noise_floor(rate):
    lags = np.arange(6, 13)
    assert lasting_rate(lags, (1 - 0.9 * np.exp(-2 * rate * lags)) / 2) == pytest.approx(
        rate, abs=1e-12
    )


@pytest.mark.parametrize(
    ("steps", "window", "lags"),
    [(50, 3, (6, 12)), (50, 1, (6, 12)), (50, 5, (10, 20)), (7, 1, (2, 4)), (11, 3, (1, 0))],
)
def test_the_slope_is_taken_well_past_the_overlap(steps, window, lags):
    starts = np.arange(float(steps))
    assert list(slope_lags(Timeline(starts, starts + window))) == [*range(lags[0], lags[1] + 1)]


@pytest.mark.parametrize("rate", [0, 0.005])
def test_the_interval_covers_the_true_rate_through_noise(make_dataset, rate):
    found = [judge(noisy_split(make_dataset, seed, rate)) for seed in range(60)]
    truth, estimates = -np.log1p(-2 * rate) / 2, [change.lasting_rate for change in found]
    assert sum(change.low < truth < change.high for change in found) >= 52
    width = np.mean([change.high - change.low for change in found])
    assert width == pytest.approx(2 * 1.96 * np.std(estimates), rel=0.3)
    assert {change.verdict for change in found} == {"real" if rate else "not_detected"}


@pytest.mark.parametrize(
    ("settings", "reason"),
    [({"users": 60}, "fewer than 100 users"), ({"error": 0.3}, "too uncertain")],
)
def test_thin_or_unreadable_data_is_undetermined(make_dataset, settings, reason):
    change = judge(noisy_split(make_dataset, 0, 0.01, **settings))
    assert (change.verdict, change.lasting_rate) == ("undetermined", None)
    assert reason in change.sentence and not change.about_people


def test_a_frozen_population_flips_but_shows_no_real_change(frozen):
    change = frozen.checks.real_change
    assert change.verdict == "not_detected" and not change.about_people
    assert change.observed_flip_rate > 0.01 and change.high < 0.001


def test_a_changing_population_is_real_at_about_its_true_rate(changing):
    change, split = changing.checks.real_change, tie_split(changing.dataset)
    pairs, _, _, changes = split.sums(changing.truth.spins).sum(axis=0)[split.lags - 1].T
    assert change.verdict == "real" and change.about_people
    assert change.lasting_rate == pytest.approx(lasting_rate(split.lags, changes / pairs), rel=0.25)
    assert 0.3 < change.covered < 0.7


def test_a_large_log_is_read_in_fewer_windows_to_the_same_end(changing, monkeypatch):
    monkeypatch.setattr("swaysim.calibration.checks.tie_split.SPLIT_ROWS", 1000)
    split, full = tie_split(changing.dataset), changing.checks.real_change
    assert list(split.lags) == [6, 9, 12] and split.halves.any(axis=(0, 1, 3)).sum() == 15
    change = judge(split)
    assert change.verdict == "real" and change.low < full.lasting_rate < change.high
    assert change.observed_flip_rate == pytest.approx(full.observed_flip_rate, rel=0.3)


def flips(rule, rows):
    return rows.count @ np.abs(rule.probability(rows.spin, rows.k, rows.u) - (rows.spin > 0))


@pytest.mark.parametrize("name", ["M0", "M1", "M2", "M4", "M5"])
def test_a_corrected_rule_keeps_only_the_lasting_share_of_flips(changing, name):
    rows, change = fitted_transitions(changing.dataset), changing.checks.real_change
    plain = changing.fit.model(name).rule(pooled=True)
    corrected = changing.checks.corrections[name].apply(plain)
    before, after = flips(plain, rows), flips(corrected, rows)
    assert after / before == pytest.approx(change.lasting_rate / change.observed_flip_rate, 1e-4)
    changed = {key for key, value in corrected.values().items() if value != plain.values().get(key)}
    assert changed == {"M2": {"h_plus", "h_minus"}, "M4": {"lambda_k"}}.get(name, {"lambda"})


def test_draws_of_a_correction_span_the_lasting_rates_interval_and_no_more(changing):
    rows, plain = fitted_transitions(changing.dataset), changing.fit.model("M4").rule(pooled=True)
    plain = replace(plain, covariance=plain.covariance * 0)
    change = RealChange("not_detected", "", False, 0.0, -0.001, 0.001, observed_flip_rate=0.02)
    rule = correct(plain, rows, change).apply(plain)
    draws = np.hstack([rule.drawn(Noise(1, first, 64), 0) for first in range(0, 4096, 64)])
    weakest = rule.with_values(lambda_k=draws[2].min())
    assert flips(weakest, rows) / flips(plain, rows) == pytest.approx(0.001 / 0.02, 1e-3)
    assert (draws[2] == draws[2].min()).mean() == pytest.approx(0.025, abs=0.008)
    assert not np.ptp(weakest.drawn(Noise(1, 0, 64), 0), axis=1).any()


def test_a_correction_never_loosens_a_rule(changing):
    change = RealChange("real", "", False, 0.02, 0.01, 0.03, observed_flip_rate=0.01)
    plain = changing.fit.model("M4").rule(pooled=True)
    correction = correct(plain, fitted_transitions(changing.dataset), change)
    assert correction.apply(plain).values() == plain.values()


def test_the_correction_halves_the_error_in_effects(changing, frozen):
    both = BotInflux(start=10, share=0.05, spin=-1), HubRemoval(start=10, count=10, camp=-1)

    def effects(dataset, rule):
        return np.array([effect(dataset, rule, intervention) for intervention in both])

    true = effects(changing.truth, changing.made.rule)
    plain, corrected = (
        np.abs(effects(changing.dataset, rule) - true).sum()
        for rule in (changing.plain, changing.corrected)
    )
    assert corrected < plain / 2
    assert (np.abs(effects(frozen.dataset, frozen.plain)) > 0.02).all()
    assert (np.abs(effects(frozen.dataset, frozen.corrected)) < 0.001).all()


def shock_effects(case, hit):
    dataset, rows = case.dataset, case.rows

    def convert(step, x):
        if step == 10:
            x[rows[hit]] = -np.abs(x[rows[hit]])

    change = generate(case.made.recipe, convert)[0].spins[22] - case.made.dataset.spins[22]
    shock = Shock(start=10, share=1, spin=-1, targets={"ids": dataset.users[hit].tolist()})
    ours = [effect(dataset, case.corrected, shock, rate) for rate in (0, case.checks.follow_rate)]
    return change[rows[dataset.spins[22] != 0]].mean(), *ours


def test_ties_that_follow_come_closer_to_the_generators_own_shock(changing):
    positive = np.flatnonzero((changing.dataset.spins[10] > 0) & (changing.dataset.anchors == 0))
    # One rerun of the generator is noisy at this size, so each fifth is shocked in turn.
    fifths = [shock_effects(changing, positive[first::5]) for first in range(5)]
    true, recorded, follow = np.mean(fifths, axis=0)
    assert changing.checks.follow and follow == pytest.approx(true, rel=0.3)
    assert abs(follow - true) < abs(recorded - true)


def test_the_follow_rate_is_that_of_a_closing_gap_and_zero_for_fixed_ties(make_dataset):
    curve = pd.DataFrame({"alignment": 0.9 - 1.5 * 0.7 ** np.arange(7), "usual": 0.9})
    assert follow_rate(curve) == pytest.approx(0.3)
    x, ties = np.ones((14, 200)), np.zeros((200, 200))
    x[5:, 1:40] = -1
    ties[0, 1:] = ties[1:, 0] = 1
    curve = following_curve(make_dataset(x, ties))
    assert (curve.n == 39).all() and (curve.alignment == -1).all()
    assert follow_rate(curve) == pytest.approx(0)


def test_mirrored_ties_hold_a_convert_until_the_recorded_ties_change(make_dataset):
    x, ties = np.ones((6, 2)), np.array([[0, 1], [1, 0]])
    x[4:, 1] = -1
    dataset = make_dataset(x, ties, anchors=np.array([1, 0]))
    still = make_rule("M0", h=0, lambda_=100)
    shock = Shock(start=0, count=1, spin=-1)
    world, heard = World(dataset, still, interventions=[shock], follow_rate=1), []
    for _ in range(5):
        world.advance()
        heard.append(world.view().u[1, 0])
    assert heard == [1, -1, -1, 1, 1]


def test_checks_come_back_from_json(changing):
    stored = json.loads(json.dumps(changing.checks.to_json(), allow_nan=False))
    again = Checks.from_json(stored)
    assert again.to_json() == stored and again.real_change == changing.checks.real_change
    rule = again.corrections["M4"].apply(changing.fit.model("M4").rule(True))
    assert again.use_corrected and rule.values() == changing.corrected.values()


def test_ready_opinions_are_undetermined_and_stay_uncorrected(un, small_climate, frozen):
    checks = run_checks(un, fit_rules(un, ["M0"]), forecasts=False)
    assert checks.real_change.verdict == "undetermined" and not checks.real_change.about_people
    assert not (checks.corrections or checks.use_corrected or checks.follow)
    declared = run_checks(un, fit_rules(un, ["M0"]), forecasts=False, independent=True)
    assert declared.real_change.about_people and real_change(small_climate).about_people
    with pytest.raises(SwaysimError, match="read from a log"):
        tie_split(un)
    with pytest.raises(SwaysimError, match="not independent"):
        run_checks(frozen.dataset, frozen.fit, independent=True)


def test_the_2010_midterms_are_too_short_for_a_verdict(real_data):
    files = [real_data / "conover-2010" / name for name in ("retweets.csv", "anchors.csv")]
    weekly = real_change(import_log(*files, window="7d", min_weight=1, min_windows=1))
    assert weekly.verdict == "undetermined" and weekly.low < 0 < weekly.high
    assert "5 windows are too few" in real_change(import_log(*files)).sentence


def test_a_scenario_checks_a_bare_fit(frozen):
    ban = HubRemoval(start=10, count=10, camp=-1)
    table = {"dataset": frozen.dataset, "interventions": [ban], "replicates": 8}
    bare, plain = (
        run(table | {"rule": frozen.fit.rule("M4", corrected=corrected)})
        for corrected in (None, False)
    )
    assert bare.trajectories.equals(run(table).trajectories)
    assert bare.plan.corrected and not plain.plan.corrected
    assert frozen.checks.real_change.sentence in plain.notices


def test_a_mesa_model_lets_ties_follow_as_a_scenario_does(changing):
    result = run({"dataset": changing.dataset, "rule": changing.corrected, "replicates": 1})
    last = []
    for rate in (None, 0):
        model = OpinionModel(changing.dataset, changing.corrected, rng=0, follow_rate=rate)
        model.run_model()
        last.append(model.magnetization)
    assert last[0] == result.trajectories["magnetization"].iloc[-1] != last[1]
