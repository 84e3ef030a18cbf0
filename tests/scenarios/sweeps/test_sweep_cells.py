"""A cell equals `run`, however the work is shared and wherever it is done."""

import os
import re
import threading
import time
from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import swaysim
from swaysim.abm.engine.world import World
from swaysim.scenarios.plan import make_plan
from swaysim.scenarios.sweeps.running import local, processes, side_by_side, tasks
from swaysim.scenarios.sweeps.running.worker import Worker

HUBS = {"kind": "hub_removal", "start": 5, "count": 4}
SHOCK = {"kind": "shock", "start": 0, "share": 0.2, "camp": 1}


@pytest.mark.parametrize(
    ("sweep", "keys"),
    [
        ({"bots.share": [0, 0.1], "rule.beta": [1, 3.5], "bots.start": [0, 2, 9]}, {}),
        ({"bots.targets.by": ["random", "degree"], "seed": [1, 2]}, {"by_camp": True}),
        ({"rule.model": ["M1", "M4"], "bots.share": [0.1, 0.2]}, {"rule": {"model": "M4"}}),
        ({"causal_share": [0.5, 1], "bots.count": [5, 40]}, {"follow_rate": 0.3}),
        ({"replicates": [5, 70], "steps": [6, 14]}, {}),
        (
            {"hub_removal.count": [2, 30], "hub_removal.start": [4, 7]},
            {"arms": [{"name": "ban", "extends": "treated", "interventions": [HUBS]}]},
        ),
        (
            {"hub_removal.count": [2, 9]},
            {
                "interventions": [HUBS | {"control": True}],
                "groups": [{"name": "firm", "targets": {"share": 0.3}, "rule": "majority"}],
            },
        ),
        ({"shock.when.above": [-1.0, 0.9]}, {"interventions": [SHOCK | {"when": {"above": 0}}]}),
        ({"rule.h": [-0.5, 0.5]}, {"interventions": []}),
    ],
)
def test_a_cell_equals_run(make, quick, equals_run, sweep, keys):
    scenario = make(sweep, **keys)
    equals_run(quick(scenario), scenario)


@pytest.mark.parametrize(
    "intervention",
    [
        {
            "kind": "bot_influx",
            "share": 0.2,
            "spin": 1,
            "when": {"metric": "flip_rate", "above": 0.1},
        },
        {"kind": "deplatform", "share": 0.3, "false_positives": 0.1, "return_after": 2},
        {"kind": "hub_removal", "count": 5, "rewire": 0.5, "control": True, "repeat": 3},
        {"kind": "bridge", "share": 0.4, "targets": {"share": 0.5}},
        {"kind": "zealots", "share": 0.1, "spin": 1},
        {"kind": "campaign", "field": 0.5, "reach": 0.5},
        {"kind": "inoculate", "targets": {"share": 0.5}, "strength": 0.5},
        {"kind": "rule_change", "rule": {"h": 1}},
    ],
    ids=lambda intervention: intervention["kind"],
)
def test_cells_side_by_side_equal_run(make, quick, equals_run, monkeypatch, intervention):
    widths, advance = set(), World.advance
    monkeypatch.setattr(World, "advance", lambda w: (widths.add(w.replicates), advance(w)))
    keys = {"rule": "M4", "follow_rate": 0.2, "interventions": [intervention | {"start": 2}]}
    scenario = make({"rule.beta": [0.5, 2, 4]}, **keys)
    result = quick(scenario)
    assert widths == {6 if intervention["kind"] == "rule_change" else 18}
    equals_run(result, scenario)


def test_later_tasks_go_on_from_the_kept_opening(make, quick, equals_run, monkeypatch):
    monkeypatch.setattr(side_by_side, "MAX_LANES", 1)
    monkeypatch.setattr(tasks, "MOST_WORLDS", 2)
    scenario = make({"bots.start": [4, 7, 2], "bots.share": [0.1, 0.3]}, follow_rate=0.3)
    equals_run(quick(scenario), scenario)


def test_a_helper_serves_the_next_sweep_and_is_replaced_if_it_has_gone(
    make, quick, equals_run, monkeypatch
):
    served, ask = [], processes.Process.ask

    def noted(helper, message):
        served.extend([helper] * isinstance(message, list))
        return ask(helper, message)

    monkeypatch.setattr(processes.Process, "ask", noted)
    monkeypatch.setattr(local.LocalPool, "_serve_here", lambda pool: None)
    helpers = []
    for seed in (1, 2, 3):
        scenario = make({"rule.beta": [1, 2, 3], "bots.start": [2, 4]}, seed=seed)
        equals_run(quick(scenario, f"out{seed}", workers=2), scenario)
        helpers.append(served[-1])
        if seed > 1:
            served[-1].child.kill()
    assert helpers[0] is helpers[1] is not helpers[2]


def test_dmodd_on_the_un_panel_equals_run(real_data, quick, equals_run):
    folder = real_data / "un-ideal-points"
    scenario = {
        "dataset": swaysim.import_panel(folder / "panel.csv", folder / "edges.csv"),
        "rule": "dmodd",
        "replicates": 8,
        "interventions": [{"kind": "campaign", "start": "1990", "field": 0.1}],
        "sweep": {"campaign.field": [-0.1, 0.1], "campaign.start": ["1960", "1990"]},
    }
    result = quick(scenario)
    equals_run(result, scenario)
    assert "properties of the model" in " ".join(result.notices)
    assert result.findings[0].startswith("In this model")


def test_a_cell_without_interventions_does_not_hide_the_others(make, quick):
    result = quick(make({"interventions": [[], [SHOCK]]}))
    assert list(result.cells["effect"].notna()) == [False, True]


@pytest.mark.parametrize(
    "sweep",
    [
        {"hub_removal.control": [False, True], "arm": "random control"},
        {"by_camp": [False, True], "metric": "magnetization[positive]"},
    ],
)
def test_what_is_analysed_may_be_in_some_cells_only(make, quick, sweep):
    result = quick(make(sweep, interventions=[HUBS]), report=True)
    assert result.failed.empty
    assert list(result.cells["effect"].notna()) == [False, True]


def test_large_data_runs_on_threads_alone(make, quick, equals_run, monkeypatch):
    threads, run = set(), Worker.run
    both = threading.Barrier(2, timeout=60)

    def together(worker, task):
        if threading.get_ident() not in threads:
            threads.add(threading.get_ident())
            both.wait()
        return run(worker, task)

    monkeypatch.setattr(local, "SIZE_A_THREAD", 100)
    monkeypatch.setattr(local, "Process", None)
    monkeypatch.setattr(Worker, "run", together)
    sweep = {"rule.beta": [1, 2, 3], "bots.start": [2, 4], "bots.targets.by": ["degree", "random"]}
    scenario = make(sweep, rule="M4", follow_rate=0.3, replicates=33)
    equals_run(quick(scenario, workers=2), scenario)
    assert len(threads) == 2


def test_a_short_sweep_starts_no_process(make, quick, monkeypatch):
    monkeypatch.setattr(local, "PATIENCE", 60)
    monkeypatch.setattr(local, "idle", lambda: [])
    monkeypatch.setattr(local, "Process", None)
    assert quick(make({"rule.beta": [1, 2, 3]}), workers=3).failed.empty


def test_work_is_done_once(make, quick, monkeypatch):
    steps, advance = Counter(), World.advance
    monkeypatch.setattr(World, "advance", lambda w: (steps.update([w.step]), advance(w)))
    monkeypatch.setattr(side_by_side, "MAX_LANES", 1)
    monkeypatch.setattr(tasks, "MOST_WORLDS", 4)
    late = {"name": "late", "interventions": [HUBS]}
    quick(make({"bots.share": list(np.arange(1, 9) / 20)}, arms=[late]))
    # Two tasks of four cells. Each has one baseline, and one copy of the arm that no key touches.
    assert [steps[step] for step in range(9)] == [1, 1, 1, 10, 10, 12, 12, 12, 12]


def test_a_rule_is_fitted_once(make, quick, monkeypatch):
    from swaysim.scenarios import fitting

    fits, fit = [], fitting.fit_rules
    monkeypatch.setattr(fitting, "fit_rules", lambda *given: fits.append(1) or fit(*given))
    dataset = {"preset": "climate", "users": 310, "steps": 10}
    quick(make({"rule.beta": [1, 2, 3], "bots.share": [0.1, 0.2]}, dataset=dataset, rule="M4"))
    assert len(fits) == 1


def test_datasets_as_objects_graphs_and_settings(make, quick, equals_run, small):
    other = swaysim.synth("climate", users=300, steps=10, seed=2).dataset
    by_label = {f"dataset {each.hash[:12]}": each for each in (small, other)}
    scenario = make({"dataset": [small, other]})
    equals_run(quick(scenario), scenario, lambda _, label: by_label[label])
    ring = {"graph": "watts_strogatz", "n": 40, "k": 4, "p": 0.1}
    scenario = make({"dataset.n": {"from": 30, "to": 40, "points": 4}}, dataset=ring, steps=6)
    result = quick(scenario, "rings")
    assert list(result.cells["dataset.n"]) == [30, 33, 37, 40]
    equals_run(result, scenario)
    graph = nx.karate_club_graph()
    nx.set_node_attributes(graph, {node: node - 16.5 for node in graph}, "x")
    scenario = make({"bots.share": [0.1, 0.5]}, dataset=graph, steps=6)
    equals_run(quick(scenario, "graph"), scenario)


def test_swept_paths_are_beside_the_file(small, tmp_path, monkeypatch, cli):
    home = tmp_path / "my 'études'"
    home.mkdir()
    small.save(home / "a")
    swaysim.synth("climate", users=200, steps=10).dataset.save(home / "=b")
    swaysim.synth("climate", users=100, steps=10).dataset.save(tmp_path / "a")  # a decoy
    (home / "s.toml").write_text(
        'dataset = "unused"\nreplicates = 5\nrule = "majority"\n[sweep]\ndataset = ["a", "=b"]\n'
    )
    monkeypatch.chdir(tmp_path)
    assert cli("sweep", home / "s.toml", "--out", "out", "--workers", 1, "--no-report")[0] == 0
    assert list(pd.read_csv("out/cells.csv")["dataset"]) == ["a", "'=b"]
    first = swaysim.load_sweep("out").trajectories(0)
    assert first["active"].iloc[0] == len(small.active(0))


def test_a_failed_cell_is_recorded_and_the_others_finish(make, quick, equals_run):
    @swaysim.metric
    def fragile(view):
        if view.world.actions and view.world.actions[0].intervention.share == 0.2:
            raise ZeroDivisionError("boom")
        return view.sums.users

    sweep = {"bots.share": [0.1, 0.2, 0.3], "bots.start": [3, 99]}
    with pytest.warns(UserWarning, match="4 cells failed"):
        result = quick(make(sweep, metrics=["fragile"]))
    errors = result.cells.set_index(["bots.share", "bots.start"])["error"]
    assert errors[0.2, 3] == "ZeroDivisionError: boom"
    assert "past the last step" in errors[0.1, 99]
    assert result.failed["effect"].isna().all()
    assert set(result.trajectories()["cell"]) == {0, 4}
    good = quick(make({"bots.share": [0.1, 0.3]}), "good")
    assert list(result.cells["effect"].dropna()) == list(good.cells["effect"])


def test_a_second_process_gets_files_and_the_users_own_code(
    make, quick, equals_run, small, tmp_path, monkeypatch
):
    here, shared = os.getpid(), tmp_path / "helper-was-here"

    @swaysim.metric
    def own_spin(view):
        if os.getpid() != here:
            print("this must not reach the replies")
            shared.touch()
        return view.sums.spin

    class Turn(swaysim.Intervention):
        kind: str = "turn_for_sweeps"

        def act(self, course):
            course.world.flip(course.audience())

    run = Worker.run

    def after_the_helper(worker, task):
        deadline = time.monotonic() + 200
        while not shared.exists() and time.monotonic() < deadline:
            time.sleep(0.02)
        return run(worker, task)

    monkeypatch.setattr(Worker, "run", after_the_helper)
    small.save(tmp_path / "data")
    swaysim.calibrate(small, tmp_path / "fit", models=["M4"], report=False)
    (tmp_path / "ids.txt").write_text("\n".join(small.users[:150]))
    turn = {"kind": "turn_for_sweeps", "start": 4, "targets": {"file": str(tmp_path / "ids.txt")}}
    scenario = make(
        {"rule.beta": [1, 2, 3], "turn_for_sweeps.end": [5, 6]},
        dataset=str(tmp_path / "data"),
        rule={"model": "M4", "fit": str(tmp_path / "fit")},
        interventions=[turn],
        metrics=["own_spin"],
    )
    result = quick(scenario, workers=2)
    assert shared.exists()
    equals_run(result, scenario)


@given(
    sizes=st.lists(st.integers(1, 70), max_size=12),
    workers=st.integers(1, 9),
    abreast=st.integers(1, 4),
)
def test_tasks_hold_every_piece_once(make, sizes, workers, abreast):
    work = [[(family, piece) for piece in range(size)] for family, size in enumerate(sizes)]
    cut = list(tasks.cut(work, workers, make_plan(make({})), abreast))
    assert [piece for task in cut for piece in task] == [p for family in work for p in family]
    assert all(0 < len(task) <= tasks.MOST_WORLDS * abreast for task in cut)


@given(done=st.sets(st.integers(0, 30)), replicates=st.integers(1, 400))
def test_gaps_are_what_is_not_done(done, replicates):
    gaps = list(tasks.gaps([(10 * block, 10) for block in done], replicates))
    missing = [r for first, count in gaps for r in range(first, first + count)]
    assert missing == [r for r in range(replicates) if r // 10 not in done]
    assert all(count <= 64 for _, count in gaps)


@pytest.mark.parametrize("replicates", [6, 70])
def test_cells_with_zero_reach_are_counted(make, quick, replicates):
    sweep = {"shock.share": [0, 1e-5, 0.2], "shock.when.above": [-2, 2], "rule.beta": [1, 3]}
    scenario = make(sweep, interventions=[SHOCK | {"when": {"above": 0}}], replicates=replicates)
    for _also_from_the_folder in range(2):
        said = [text for text in quick(scenario).notices if "zero reach" in text]
        assert said == [
            f"“shock” had zero reach in {cells} of the 12 cells, such as shock.share = 1e-05, "
            f"shock.when.above = {level}, rule.beta = 1: {reason}."
            for cells, level, reason in [
                (2, -2, "its dose came to nobody"),
                (4, 2, "its trigger never fired"),
            ]
        ]


def test_zero_reach_holds_for_the_replicates_in_use(make, quick):
    when = {"metric": "flip_rate", "above": 0}
    scenario = make({"shock.share": [0.2]}, interventions=[SHOCK | {"when": when}], replicates=20)
    rates = swaysim.run(scenario).trajectories.query("arm == 'baseline' and step < 9")
    peaks = rates.groupby("replicate")["flip_rate"].max()
    assert peaks[0] < peaks.max()
    level = {"shock.when.above": float(peaks[0])}
    assert "zero reach" not in repr(quick(scenario, changes=level))
    assert "never fired" in repr(quick(scenario, changes=level | {"replicates": 1}))


def test_the_analysed_arm_is_one_that_the_swept_keys_change(make, quick):
    arms = [{"name": "ban", "extends": "treated", "interventions": [HUBS]}]
    scenario = make({"hub_removal.count": [0, 30], "bots.share": [0.1, 0.2]}, arms=arms)
    result = quick(scenario)
    assert "in the arm “ban” runs from" in result.findings[0]
    assert result.cells["effect"].nunique() == 2 * result.cells["effect_treated"].nunique() == 4
    assert "does not change" not in " ".join(result.notices)
    chosen = quick(scenario, changes={"sweep.arm": "treated"})
    assert chosen.notices[-1].startswith("hub_removal.count does not change the arm “treated”")


def test_a_notice_names_the_swept_dataset_that_it_is_about(make, quick):
    dataset = {"preset": "climate", "users": 300, "steps": 10}
    scenario = make({"dataset.preset": ["climate", "frozen"]}, dataset=dataset, rule="M1")
    *shared, frozen = quick(scenario).notices
    assert "The data is synthetic. Nothing here describes real people." in shared
    assert frozen.startswith("With dataset.preset = frozen: Nobody with a tie changes sides")
    dropped = quick(scenario, changes={"sweep": {"dataset.preset": ["climate"]}})
    assert not re.search("With|Nobody", " ".join(dropped.notices))
