import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st

from swaysim import SwaysimError, load_dataset, synth
from swaysim.calibration.synthetic.generator import generate
from swaysim.calibration.synthetic.recipes import PRESETS, make_recipe


def transitions(dataset, step):
    now, then = dataset.spins[step : step + 2]
    k, u = dataset.field(step)
    rows = (now != 0) & (then != 0) & (dataset.anchors == 0)
    return now[rows], then[rows], k[rows], u[rows]


def test_climate_follows_the_planted_rule_on_its_own_graph():
    dataset = synth("climate", 8000, 20, seed=3, h=0.2, beta=2.5, lambda_k=0.8).dataset
    now, then, k, u = map(
        np.concatenate, zip(*(transitions(dataset, t) for t in range(19)), strict=True)
    )
    assert (now == then)[k == 0].all()
    terms = np.column_stack([np.ones_like(k), u, now * np.log1p(k)])
    fit = sm.Logit(then[k > 0] > 0, terms[k > 0]).fit(disp=0)
    assert np.abs((fit.params - [0.2, 2.5, 0.8]) / fit.bse).max() < 3
    assert dataset.provenance["planted"]["beta"] == [2.5] * 20


def test_climate_drifts_from_positive_to_even_while_flips_fall():
    spins = synth("climate", 20000, seed=1).dataset.spins
    magnetization = spins.sum(axis=1) / np.abs(spins).sum(axis=1)
    pairs = spins[1:] * spins[:-1]
    flips = (pairs < 0).sum(axis=1) / (pairs != 0).sum(axis=1)
    assert magnetization[[0, -1]] == pytest.approx([0.33, 0], abs=0.1)
    assert [flips[5:20].mean(), flips[35:].mean()] == pytest.approx([0.024, 0.014], rel=0.25)


def test_bistable_has_the_stated_drift_and_diffusion():
    x = synth("bistable", 6000, 30, anchors=1).dataset.x[:, 2:]
    known = np.isfinite(x[1:] - x[:-1])
    now, move = x[:-1][known], (x[1:] - x[:-1])[known]
    diffusion = 0.04 + 0.16 * (1 - np.exp(-((np.abs(now) - 2) ** 2)))
    noise = (move - 0.04 * now * (4 - now**2)) / np.sqrt(2 * diffusion)
    assert [noise.mean(), noise.std(), np.corrcoef(noise, now)[0, 1]] == pytest.approx(
        [0, 1, 0], abs=0.015
    )


@given(st.sampled_from(list(PRESETS)), st.integers(50, 400), st.integers(1, 8), st.integers(0, 99))
def test_any_size_gives_a_sound_dataset(preset, users, steps, seed):
    dataset = synth(preset, users, steps, seed).dataset
    assert dataset.synthetic and dataset.x.shape == (steps, users)
    assert dataset.hash == synth(preset, users, steps, seed).dataset.hash
    assert (dataset.spins == dataset.anchors)[:, dataset.anchors != 0].all()
    if preset == "frozen":
        assert (np.ptp(dataset.spins, axis=0) < 2).all()
    for step in range(steps):
        graph = dataset.network[step].toarray()
        assert (graph == graph.T).all() and not graph.trace() and (graph[graph > 0] >= 2).all()
        assert dataset.spins[step][graph.any(axis=1)].all()


def test_an_edit_changes_nothing_before_it_and_ties_follow_it():
    def convert(step, x):
        if step == 3:
            x[100:400] = -np.abs(x[100:400])

    recipe = make_recipe("frozen", users=1000, steps=9)
    (plain, _), (edited, _) = generate(recipe), generate(recipe, convert)
    assert (plain.spins[:4] == edited.spins[:4]).all()
    converted = (plain.spins[8] != edited.spins[8]) & (edited.field(8)[0] > 0)
    assert plain.field(8)[1][converted].mean() > 0.4 > -0.3 > edited.field(8)[1][converted].mean()


def test_the_command_writes_a_log_whose_windows_are_the_datasets(cli, tmp_path):
    code, output = cli("synth", "climate", "--users", 300, "--steps", 4, "--out", tmp_path / "a")
    assert code == 0 and "synthetic" in output
    dataset = load_dataset(tmp_path / "a" / "dataset")
    log = pd.read_csv(tmp_path / "a" / "log.csv", parse_dates=["time"])
    assert log.time.is_monotonic_increasing
    last = log[log.time >= dataset.timeline.starts[-1]]
    counts = pd.crosstab(last.source, last.target).reindex(dataset.users, fill_value=0)
    counts = counts.reindex(columns=dataset.users, fill_value=0).to_numpy()
    both = counts + counts.T
    assert (dataset.network[-1].toarray() == both * (both >= 2)).all()
    assert len(pd.read_csv(tmp_path / "a" / "anchors.csv")) == np.count_nonzero(dataset.anchors)


@pytest.mark.parametrize("changes", [{}, {"activity": 0.05, "ties": 0.1}])
def test_the_files_hold_the_tables(tmp_path, changes):
    made = synth("climate", 120, 12, out=tmp_path / "it's é", **changes)
    for name, table in (("log", made.log), ("anchors", made.anchors)):
        text = (tmp_path / "it's é" / f"{name}.csv").read_text()
        assert text == table.to_csv(index=False, lineterminator="\n")


@pytest.mark.parametrize(
    ("preset", "changes", "message"),
    [
        ("climat", {}, "Did you mean 'climate'"),
        ("climate", {"users": 3}, "users must be a whole number of 50 or more"),
        ("climate", {"users": 10**9}, "past the limit"),
        ("climate", {"seed": -1}, "seed must be"),
        ("climate", {"redrew": 0.1}, "Did you mean 'redraw'"),
        ("climate", {"beta": (1, float("nan"))}, "beta must be a number"),
        ("frozen", {"beta": 1}, "has no beta"),
    ],
)
def test_bad_settings_are_named(preset, changes, message):
    with pytest.raises(SwaysimError, match=message):
        synth(preset, **changes)
