import tracemalloc
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import swaysim
from swaysim.scenarios.live.editing import sliders
from swaysim.scenarios.live.session import LiveSession
from swaysim.scenarios.live.tape import Tape
from swaysim.scenarios.paired import Lockstep

BOTS = {"share": 0.2, "spin": -1}


def rerun(session, folder):
    file = folder / "seen.toml"
    file.write_text(session.to_toml(), "utf-8")
    return swaysim.run(file)


def effect(session):
    return session.recording.band((session.arm, "baseline"), "magnetization")[:, 0]


MOVES = st.one_of(
    st.tuples(st.just("beta"), st.floats(0, 5)),
    st.tuples(st.just("h"), st.floats(-1, 1)),
    st.tuples(st.just("bot_influx"), st.just(BOTS)),
    st.tuples(st.just("hub_removal"), st.just({"count": 3, "control": True})),
    st.tuples(st.just("deplatform"), st.just({"share": 0.3, "accounts": "bots", "ramp": 3})),
    st.tuples(st.just("remove"), st.integers(0, 3)),
    st.tuples(st.just("shock"), st.just({"share": 0.3, "when": {"above": 0}})),
)


EARLY_AND_LATE = [{"kind": "bot_influx", "name": f"from {t}", "start": t, **BOTS} for t in (9, 1)]
OPENINGS = st.sampled_from(
    [
        {},
        {"interventions": EARLY_AND_LATE},
        {
            "interventions": EARLY_AND_LATE,
            "causal_share": 0.5,
            "ties": "follow",
            "follow_rate": 0.3,
        },
        {
            "interventions": EARLY_AND_LATE,
            "groups": [{"name": "some", "targets": {"share": 0.3}, "rule": "voter"}],
        },
    ]
)


@given(keys=OPENINGS, moves=st.lists(st.tuples(st.integers(-2, 5), MOVES), min_size=1, max_size=5))
def test_run_repeats_whatever_was_done_bit_for_bit(open_session, tmp_path_factory, keys, moves):
    session = open_session(**keys)
    for steps, (move, value) in moves:
        session.seek(session.step + steps)
        with suppress(swaysim.SwaysimError):  # such as a ban on bots, with no bots
            if move == "remove":
                session.remove(session.removable[value] if session.removable[value:] else "none")
            elif isinstance(value, dict):
                session.add(move, **value)
            else:
                session.tune(**{move: value})
    session.seek(11)
    result = rerun(session, tmp_path_factory.mktemp("seen"))
    assert_frame_equal(session.effects(), result.effects, check_exact=True)
    assert_frame_equal(session.trajectories(), result.trajectories, check_exact=True)
    shown = session.recording.band(session.arm, "magnetization")
    band = result.band(session.arm, "magnetization")
    assert shown[:, :3].T.tolist() == [band[name].tolist() for name in ("effect", "low", "high")]
    assert result.findings == [] or session.sentence in result.findings


def test_a_change_leaves_the_past_and_the_baseline_as_they_were(session):
    session.seek(9)
    before = session.recording.band("baseline", "magnetization").copy()
    session.seek(4)
    assert session.add("bot_influx", **BOTS).start == 4
    assert (session.step, session.arm, len(session.recording)) == (4, "treated", 5)
    session.seek(9)
    assert np.array_equal(session.recording.band("baseline", "magnetization"), before)
    assert not effect(session)[:5].any()
    assert (effect(session)[5:] < -0.05).all()
    assert "lowers the magnetization" in session.sentence


def test_a_change_is_simulated_from_a_recent_step_on(open_session, monkeypatch):
    session = open_session(interventions=EARLY_AND_LATE, steps=40)
    session.seek(33)
    moved, advance = [], Lockstep.advance
    monkeypatch.setattr(Lockstep, "advance", lambda arms: (moved.append(arms.step), advance(arms)))
    session.tune(beta=1)
    session.add("hub_removal", count=3)
    assert moved == [29, 30, 31, 32, 32]
    session.change({"from 9.share": 0.1})
    assert moved[5:] == list(range(33))


def test_reach_is_listed_for_those_that_have_begun_whatever_comes_later(open_session):
    session = open_session(interventions=EARLY_AND_LATE)
    session.seek(5)
    session.tune(beta=1)
    before = session.recording.snapshot("treated", 3).reach
    session.remove("from 9")
    assert np.array_equal(session.recording.snapshot("treated", 3).reach, before)
    assert before.shape == (1, 3)


def test_every_kept_step_is_the_first_replicate_of_the_mesa_model(open_session):
    session = open_session(rule="dmodd_coupled", replicates=4)
    session.add("hub_removal", count=4, start=2)
    session.seek(11)
    model, opinions = swaysim.model(session.scenario), []
    for step in range(12):
        opinions.append(model.x)
        assert np.array_equal(session.recording.snapshot("treated", step).x, model.x[model.here])
        model.step()
    absent = session.scene.dataset.spins == 0
    expected = np.where(absent, np.nan, np.nan_to_num(opinions))
    removed = np.flatnonzero(expected[2] == 0)
    assert len(removed) == 4
    for row in (*removed, *range(0, 1500, 97), 1499):
        np.testing.assert_array_equal(session.history(row)["treated"], expected[:, row])


def test_sliders_start_at_the_fit_and_moves_apply_in_order_of_time(session):
    def beta(step):
        return {each.name: each for each in sliders(session.plan, session.arm, step)}["beta"]

    fitted = swaysim.fit_rules(session.scene.dataset, ["M4"]).rule("M4").values(1)["beta"]
    assert beta(1).value == beta(1).fitted == fitted
    for step, values in ((8, {"beta": 1}), (3, {"beta": 4}), (3, {"beta": 5}), (3, {"h": 0.5})):
        session.seek(step)
        session.tune(**values)
    moves = [(each.kind, each.start, each.rule.values) for each in session.scenario.interventions]
    assert moves == [("rule_change", 3, {"beta": 5, "h": 0.5}), ("rule_change", 8, {"beta": 1})]
    assert [beta(step).value for step in (1, 3, 7, 8)] == [fitted, 5, 5, 1]
    session.untune()
    assert session.arm == "baseline"


@pytest.mark.parametrize("model", ["M0", "M2", "saturating", "dmodd", "noisy_voter"])
def test_a_picked_rule_runs_in_every_arm(open_session, model):
    session = open_session(replicates=4)
    session.seek(3)
    session.tune(lambda_k=2)
    session.pick_rule(model)
    assert (session.plan.rule.name, session.step, session.plan.arms) == (model, 3, {})
    assert [each.name for each in sliders(session.plan, "baseline", 3)] == list(
        session.plan.rule.values()
    )


def test_a_slider_move_leaves_earlier_steps_as_they_were(session):
    session.tune(beta=0)
    session.add("rule_change", start=2, rule={"beta": 5})
    session.seek(6)
    before = session.trajectories()
    session.tune(h=1)
    assert session.trajectories().equals(before)


def test_a_picked_rule_keeps_the_fit_folder_if_that_holds_it(open_session, session, tmp_path):
    fit = tmp_path / "fit"
    swaysim.calibrate(session.scene.dataset, fit, models=["M1", "M4"], report=False, replicates=4)
    session = open_session(rule={"model": "M4", "fit": fit, "beta": 1, "corrected": False})
    opened = session.scenario.rule
    session.pick_rule("voter")
    session.pick_rule("M1")
    assert session.scenario.rule.corrected is False
    assert (session.scenario.rule.fit, session.scenario.rule.values) == (str(fit), {})
    session.pick_rule("M3")
    assert session.scenario.rule.fit is None
    session.pick_rule("M4")
    assert session.scenario.rule == opened


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s: s.add("bot_influx", share=-1, spin=1), "greater than or equal to 0"),
        (lambda s: s.add("shock", share=0.1, start=99), "past the last step"),
        (lambda s: s.add("shock", share=0.1, name="bot_influx"), "own name"),
        (lambda s: s.add("bot_influx", count=10**8, links=100, spin=1), "past the limit"),
        (lambda s: s.tune(beta=float("nan")), "finite"),
        (lambda s: s.tune(gamma=0.1), "no parameter|has a parameter"),
        (lambda s: s.pick_rule("dmodd"), "no network term"),
        (lambda s: s.change({"replicates": 65}), "64 replicates at most"),
        (lambda s: s.change({"dataset.users": 99}), "keeps its dataset"),
        (lambda s: s.remove("bots"), "lists no 'bots'"),
        (lambda s: s.watch("other"), "no arm"),
        (lambda s: s.find("nobody"), "no account"),
    ],
)
def test_a_refused_change_alters_nothing(session, change, message):
    session.add("bot_influx", **BOTS)
    session.seek(4)
    before = session.scenario, session.version, session.sentence
    with pytest.raises(swaysim.SwaysimError, match=message):
        change(session)
    assert (session.scenario, session.version, session.sentence) == before
    session.seek(5)
    assert session.step == 5


def test_a_step_that_fails_is_not_kept_and_the_run_can_go_on(session, tmp_path, monkeypatch):
    session.add("bot_influx", start=3, **BOTS)
    with monkeypatch.context() as patch:
        patch.setitem(swaysim.abm.limits.LIMITS, "added ties", 1)
        with pytest.raises(swaysim.SwaysimError, match="past the limit"):
            session.seek(11)
    assert len(session.recording) == 3
    session.seek(11)
    assert_frame_equal(session.effects(), rerun(session, tmp_path).effects, check_exact=True)


def test_with_no_room_for_history_the_past_still_shows_and_the_run_can_go_on(session, tmp_path):
    resource = pytest.importorskip("resource")
    session.add("bot_influx", start=1, **BOTS)
    session.seek(2)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        with pytest.raises(swaysim.SwaysimError, match="no room for this run's history"):
            session.seek(11)
        assert len(session.trajectories()) == 2 * 16 * len(session.recording)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    session.seek(11)
    assert_frame_equal(session.effects(), rerun(session, tmp_path).effects, check_exact=True)


def test_changes_go_to_the_watched_arm(open_session):
    ban = {"kind": "hub_removal", "start": 1, "count": 3, "control": True}
    shock = {"kind": "shock", "start": 2, "share": 0.1}
    arms = [{"name": "more", "extends": "treated", "interventions": [ban]}]
    session = open_session(interventions=[shock], arms=arms)
    session.watch("more, random control")
    session.add("shock", share=0.2)
    assert (session.arm, session.removable) == ("more", ["hub_removal", "shock 2"])
    session.watch("treated")
    session.remove("shock")
    assert list(session.plan.arms) == ["more", "more, random control"]
    session.restore()
    assert list(session.plan.arms) == ["treated", "more", "more, random control"]


def test_reset_keeps_the_changes_and_a_jump_can_be_cut_short(session):
    session.seek(99)
    session.add("bot_influx", **BOTS)
    session.reset()
    assert (session.step, len(session.recording), session.removable) == (0, 1, ["bot_influx"])
    session.seek(11, seconds=-1)
    assert session.step == 1


def test_the_download_holds_as_many_replicates_as_were_shown(open_session):
    session = open_session(replicates=1000)
    assert "replicates = 64" in session.to_toml()
    assert "64 of the scenario's 1,000 replicates" in session.notices[-1]


def test_history_takes_little_memory(open_session):
    session = open_session(dataset={"preset": "climate", "users": 20_000, "steps": 3}, steps=300)
    session.add("bot_influx", **BOTS)
    session.seek(100)
    tracemalloc.start()
    session.seek(299)
    grown, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert grown < 4e6  # the 199 steps' opinions alone would take over 20 MB


def test_the_tape_returns_what_was_written_and_keeps_equal_arrays_once():
    tape = Tape()
    arrays = [np.arange(6.0).reshape(2, 3), np.zeros((0, 3), int), np.int8([1, -1]), np.arange(6.0)]
    clips = [tape.write(array) for array in arrays]
    for clip, array in zip(clips, arrays, strict=True):
        np.testing.assert_array_equal(tape.read(clip), array, strict=True)
    assert clips[0].offset == clips[3].offset
    assert tape.item(clips[3], 4) == 4


def test_real_data_with_an_empty_year(real_data, tmp_path):
    folder = real_data / "un-ideal-points"
    swaysim.import_panel(folder / "panel.csv", folder / "edges.csv", tmp_path / "un")
    session = LiveSession({"dataset": tmp_path / "un", "rule": "M3", "replicates": 16})
    session.add("campaign", field=1.0, start="1960")
    session.seek(1964 - 1946)
    assert session.sentence.startswith("Nobody is present")
    session.seek(99)
    assert session.sentence == rerun(session, tmp_path).findings[0]
