import re

import pytest

import swaysim

RANGES = {"bots.share": {"from": 0, "to": 1}, "rule.beta": {"from": 1, "to": 4}}


def report(tmp_path, sweep, **keys):
    bots = {"name": "bots", "kind": "bot_influx", "start": 2, "share": 0.1, "spin": -1}
    scenario = {
        "dataset": {"graph": "barabasi_albert", "n": 60, "m": 3, "positive": 0.9},
        "rule": {"model": "M1", "h": 0.2, "beta": 3},
        "steps": 6,
        "replicates": 6,
        "interventions": [bots],
        "sweep": sweep,
    }
    swaysim.sweep(scenario | keys, tmp_path / "out", workers=1)
    figures = {file.stem.removeprefix("sweep-") for file in tmp_path.glob("out/figures/*.svg")}
    return (tmp_path / "out" / "report.html").read_text("utf-8"), figures


@pytest.mark.filterwarnings("ignore:.* cells failed")
def test_a_grid_with_names_failures_and_hostile_text(tmp_path):
    sweep = {"bots.share": [0, 0.5, 1], "rule.beta": [1, 3], "bots.start": [1, 99]}
    page, figures = report(tmp_path, sweep | {"name": ["<script>$x^$", "=1+1"]}, name="<script>")
    assert figures == {"map", "response-1", "response-3"}
    assert "<script" not in page
    assert ",'=1+1," in (tmp_path / "out" / "cells.csv").read_text("utf-8")
    assert set(swaysim.load_sweep(tmp_path / "out").cells["name"]) == {"<script>$x^$", "=1+1"}
    assert page.index("The data is synthetic") < page.index("In this model")
    assert "tipping contour" in page
    assert "12 of the 24 cells failed" in page
    assert not re.search(r'(src|href)="(?!data:|#)', page)


def test_uneven_values_get_equal_tiles_under_their_own_labels(tmp_path):
    report(tmp_path, {"bots.share": [0, 0.9, 0.01, 0.02], "rule.beta": [1, 2, 40]})
    texts = re.findall(r">([^<>]+)</text>", (tmp_path / "out/figures/sweep-map.svg").read_text())
    assert texts[1:10] == ["0", "0.01", "0.02", "0.9", "bots.share", "1", "2", "40", "rule.beta"]


def test_dates_are_never_cut_short(tmp_path):
    dates = [f"2019-01-{day}" for day in ("01", "08", "15", "22", "29")]
    dataset = {"preset": "climate", "users": 200, "steps": 6}
    report(tmp_path, {"bots.share": [0, 0.5], "bots.start": dates}, dataset=dataset)
    beside, across = (
        re.findall(r">(2[^<>]{4,})</text>", (tmp_path / f"out/figures/sweep-{n}.svg").read_text())
        for n in ("map", "response-2")
    )
    assert beside == dates * 2
    assert across == dates[::2] * 2


def test_a_sample_has_bars_and_a_contour(tmp_path):
    page, figures = report(tmp_path, RANGES | {"design": "latin", "samples": 64})
    assert figures == {"map", "response-1", "sensitivity"}
    assert "bots.share matters most" in page
    assert "tipping contour" in page


def test_a_search_shows_its_dose(tmp_path):
    sweep = {"design": "search", "bots.share": RANGES["bots.share"]}
    page, figures = report(tmp_path, sweep)
    assert figures == {"dose"}
    assert "the smallest bots.share that takes the mean final magnetization across 0 is" in page


def test_one_cell_and_one_replicate(tmp_path):
    page, figures = report(tmp_path, {"rule.beta": [2]}, replicates=1, interventions=[])
    assert figures == {"response-1"}
    assert "rule.beta: 1 cell. It has 60 users, 6 steps, 1 replicate," in page


def test_one_cell_that_does_not_tip(tmp_path):
    page, _ = report(tmp_path, {"bots.share": [0.01]})
    assert "is tipped across 0 in no cell." in page


@pytest.mark.slow
def test_the_examples(tmp_path):
    cells = swaysim.sweep("phase-diagram", tmp_path / "phase").cells
    final = cells.pivot(index=["rule.beta", "rule.h"], columns="dataset.positive")
    memory = final["magnetization_baseline"].diff(axis=1)[1.0].groupby("rule.beta").max()
    assert memory[:1.75].max() < 0.05
    assert memory[2.5:].min() > 1
    cells = swaysim.sweep("bots-against-moderation-sweep", tmp_path / "bots").cells
    effect = cells.pivot(index="bots.share", columns="moderation.share", values="effect")
    assert effect[0.0].is_monotonic_increasing  # shared noise makes the curves smooth
    assert effect.iloc[-1].is_monotonic_decreasing
    assert "tipping contour" in (tmp_path / "bots" / "report.html").read_text("utf-8")
