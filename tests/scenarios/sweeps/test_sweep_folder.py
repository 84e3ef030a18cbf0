"""Resuming, extending and refusing."""

import errno
import json
import shutil
from dataclasses import replace
from itertools import count
from pathlib import Path

import pandas as pd
import pytest

import swaysim
from swaysim import SwaysimError
from swaysim.scenarios.sweeps import job
from swaysim.scenarios.sweeps.running import side_by_side, tasks
from swaysim.scenarios.sweeps.running.worker import Worker
from swaysim.scenarios.sweeps.storage import parts
from swaysim.scenarios.sweeps.storage.folder import locked

GRID = {"bots.share": [0.1, 0.2, 0.3], "rule.beta": [1, 3]}


@pytest.fixture
def ran(monkeypatch):
    """The pieces that are simulated."""
    pieces, run = [], Worker.run
    monkeypatch.setattr(
        Worker, "run", lambda worker, task: pieces.extend(task) or run(worker, task)
    )
    return pieces


def test_extending_runs_only_what_is_new(make, quick, same, ran):
    quick(make(GRID))
    assert len(ran) == 6
    quick(make({"rule.beta": [1.0, 3.0], "bots.share": [0.1, 0.2, 0.3]}, name="Renamed"))
    assert len(ran) == 6
    more = make(GRID | {"bots.share": [0.1, 0.2, 0.3, 0.4]}, replicates=11)
    extended = quick(more)
    assert sorted((p.first, p.replicates) for p in ran[6:]) == [(0, 11)] * 2 + [(6, 5)] * 6
    same(extended, quick(more, "fresh"))


def test_dropped_values_and_replicates_are_kept(make, quick):
    first = quick(make({"bots.share": [0.1, 0.2]}, replicates=9))
    later = quick(make({"bots.share": [0.2, 0.3]}))
    assert list(later.cells["in_design"]) == [False, True, True]
    assert later.cells["effect"][0] == first.cells["effect"][0]
    fresh = quick(make({"bots.share": [0.2]}), "fresh")
    assert later.cells["effect"][1] == fresh.cells["effect"][0]
    assert later.trajectories(1)["replicate"].max() == 5


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"seed": 5}, "seed was 4, and is now 5"),
        ({"bots.links": 2}, "interventions.0.links was not set, and is now 2"),
        ({"sweep": {"bots.share": [0.1]}}, "it varies bots.share, rule.beta, and this one bots"),
        ({"sweep.design": "latin"}, "its design is grid"),
    ],
)
def test_another_sweep_is_refused_and_nothing_is_lost(make, quick, same, changes, reason):
    first = quick(make(GRID))
    with pytest.raises(SwaysimError, match=reason):
        quick(make(GRID), changes=changes)
    same(swaysim.load_sweep(first.folder), first)


def test_results_whose_state_was_tidied_away_are_still_protected(make, quick):
    folder = quick(make(GRID)).folder
    shutil.rmtree(folder / "state")
    with pytest.raises(SwaysimError, match="seed was 4"):
        quick(make(GRID, seed=5))
    assert len(pd.read_parquet(folder / "results")) == 6 * 2 * 6 * 10


def test_files_are_known_by_their_content(make, quick, small, tmp_path, ran):
    other = swaysim.synth("climate", users=300, steps=10, seed=2).dataset
    small.save(tmp_path / "a")
    shutil.copytree(tmp_path / "a", tmp_path / "moved")
    quick(make(GRID, dataset=str(tmp_path / "a")))
    quick(make(GRID, dataset=str(tmp_path / "moved")))
    assert len(ran) == 6
    swept = make({"dataset": [str(tmp_path / "a")]})
    quick(swept, "swept")
    ids = tmp_path / "ids.txt"
    ids.write_text("\n".join(small.users[:200]))
    quick(make(GRID), "ids", changes={"bots.targets.file": str(ids)})

    other.save(tmp_path / "a")
    ids.write_text("\n".join(small.users[:199]))
    with pytest.raises(SwaysimError, match="the dataset has changed"):
        quick(make(GRID, dataset=str(tmp_path / "a")))
    with pytest.raises(SwaysimError, match=r"what dataset = .* refers to has changed"):
        quick(swept, "swept")
    with pytest.raises(SwaysimError, match=r"targets\.ids was"):
        quick(make(GRID), "ids", changes={"bots.targets.file": str(ids)})


def test_a_fit_is_known_by_its_numbers(make, quick, small, tmp_path, ran):
    fit = swaysim.calibrate(small, tmp_path / "fit", models=["M4"], report=False)
    shutil.copytree(tmp_path / "fit", tmp_path / "moved")
    for given in (str(tmp_path / "fit"), str(tmp_path / "moved"), fit):
        quick(make(GRID, rule={"model": "M4", "fit": given}))
    assert len(ran) == 6
    with pytest.raises(SwaysimError, match=r"rule\.fit was"):
        quick(make(GRID, rule={"model": "M4", "fit": replace(fit, checks=None)}))


def test_another_releases_sweep_is_refused_and_still_opens(make, quick, same, monkeypatch):
    first = quick(make(GRID))
    monkeypatch.setattr(job, "version", lambda _: "99.0")
    with pytest.raises(SwaysimError, match=r"this is 99\.0, whose results may differ"):
        quick(make(GRID))
    same(swaysim.load_sweep(first.folder), first)


def test_a_folder_that_is_busy_foreign_or_edited_is_refused(make, quick, tmp_path):
    with locked(tmp_path / "out"), pytest.raises(SwaysimError, match="Another sweep is writing"):
        quick(make(GRID))
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "cells.csv").write_text("mine")
    with pytest.raises(SwaysimError, match="did not write"):
        quick(make(GRID), "mine")
    folder = quick(make(GRID)).folder
    with pytest.raises(SwaysimError, match="another kind, 'sweep'"):
        swaysim.run(make(GRID), folder)
    (folder / "notes.txt").write_text("mine")
    (folder / "cells.csv").write_text("edited")
    with pytest.raises(SwaysimError, match="was edited"):
        quick(make(GRID))
    (folder / "cells.csv").unlink()
    quick(make(GRID))
    assert (folder / "notes.txt").read_text() == "mine"
    assert len(pd.read_csv(folder / "cells.csv")) == 6


@pytest.mark.parametrize("pattern", ["results/*", "state/ledger-*"])
@pytest.mark.parametrize("damage", [lambda f: f.write_bytes(f.read_bytes()[:-40]), Path.unlink])
def test_damaged_results_are_run_again(make, quick, same, pattern, damage):
    first = quick(make(GRID))
    damage(next(first.folder.glob(pattern)))
    if pattern == "results/*":
        with pytest.raises(SwaysimError, match="missing, or has changed"):
            first.trajectories()
    same(quick(make(GRID)), quick(make(GRID), "fresh"))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text[:50], "is damaged"),
        (lambda text: text.replace("0.2", "0.25"), "has changed since"),
        (lambda text: json.dumps(json.loads(text) | {"format": 2}), "Upgrade swaysim"),
    ],
)
def test_a_damaged_header_is_refused(make, quick, edit, message):
    header = quick(make(GRID)).folder / "sweep.json"
    header.write_text(edit(header.read_text()))
    with pytest.raises(SwaysimError, match=message):
        quick(make(GRID))
    header.unlink()
    with pytest.raises(SwaysimError, match="is missing"):
        quick(make(GRID))


@pytest.mark.parametrize(
    "error",
    [OSError(errno.ENOSPC, "No space"), pytest.param(KeyboardInterrupt(), marks=pytest.mark.slow)],
)
def test_stopped_at_every_write_it_resumes(make, quick, same, monkeypatch, error):
    monkeypatch.setattr(side_by_side, "MAX_LANES", 1)
    monkeypatch.setattr(tasks, "MOST_WORLDS", 1)
    monkeypatch.setattr(parts, "MERGE_BYTES", 15_000)
    scenario = make({"bots.share": [0.1, 0.2, 0.3]})
    undisturbed = quick(scenario, "undisturbed")
    unlink = Path.unlink
    for moment in count():
        writes = count()

        def failing(real, writes=writes, moment=moment):
            def call(file, *given, **options):
                tidying = real is unlink and file.name in ("draft", "lock")
                if not tidying and next(writes) == moment:
                    raise error
                return real(file, *given, **options)

            return call

        with monkeypatch.context() as patch:
            for name in ("replace", "unlink", "write_text"):
                patch.setattr(Path, name, failing(getattr(Path, name)))
            try:
                quick(scenario, f"out{moment}")
                break
            except (SwaysimError, KeyboardInterrupt) as stop:
                assert stop is error or "The disk is full" in str(stop)
        same(quick(scenario, f"out{moment}"), undisturbed)
    assert moment > 12


def test_without_a_manifest_only_what_a_kill_left_is_replaced(make, quick):
    folder = quick(make(GRID)).folder
    (folder / "report.html").write_text("whose?")
    (folder / "swaysim.json").unlink()
    with pytest.raises(SwaysimError, match="would be lost"):
        quick(make(GRID))
    (folder / "state" / "replacing").touch()
    quick(make(GRID))
    assert not (folder / "report.html").exists()


def test_a_sweep_of_format_1_opens():
    folder = Path(__file__).parents[2] / "fixtures" / "sweep-v1"
    result = swaysim.load_sweep(folder)
    assert "synthetic" in result.notices[0]
    assert list(result.cells["bots.count"]) == [0, 10]
    last = result.trajectories().query("step == 3 and arm == 'treated'")
    means = last.groupby("cell")["magnetization"].mean()
    assert list(means) == pytest.approx(list(result.cells["magnetization_treated"]))
    assert result.cells["effect"][0] == 0 > result.cells["effect"][1]
    assert set(parts.Parts(folder).done) == {0, 1}


def test_files_that_a_user_adds_are_neither_lost_nor_read(make, quick):
    first = quick(make(GRID))
    folder, rows = first.folder, len(first.trajectories())
    (folder / "figures").mkdir()
    (mine := folder / "figures" / "sweep-final.png").write_text("mine")
    shutil.copy(folder / "results/part-00000.parquet", folder / "results/part-00000 copy.parquet")
    for _ in range(2):
        assert len(quick(make(GRID)).trajectories()) == rows
    assert mine.read_text() == "mine"
    (folder / "doses.csv").write_text("mine")
    with pytest.raises(SwaysimError, match=r"doses\.csv' is not listed"):
        quick(make(GRID))


def test_another_tools_sweep_json_is_left_alone(make, quick, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "sweep.json").write_text('{"method": "grid"}')
    with pytest.raises(SwaysimError, match="files that swaysim did not write"):
        quick(make(GRID))
    assert [file.name for file in (tmp_path / "out").iterdir()] == ["sweep.json"]


def test_the_report_counts_only_the_designs_cells(make, quick):
    quick(make({"bots.share": [0.1, 0.2]}))
    folder = quick(make({"bots.share": [0.3, 0.4]}), report=True).folder
    assert "bots.share: 2 cells." in (folder / "report.html").read_text("utf-8")
