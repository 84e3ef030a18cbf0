import numpy as np
import pandas as pd
import pytest

import swaysim
from swaysim.abm import registry

PLUGIN = """
import numpy as np
import swaysim

swaysim.heat_bath_rule("own_m4", {
    "h": swaysim.Feature(lambda s, k: 1),
    "beta": swaysim.Feature(lambda s, k: 1, times_u=True),
    "lambda_k": swaysim.Feature(lambda s, k: s * np.log1p(k)),
})

@swaysim.numpy_rule
def own_degroot(view, weight=0.5):
    return weight * view.x + (1 - weight) * view.neighbour_x

@swaysim.agent_rule
class OwnMajority(swaysim.User):
    def step(self):
        if self.u:
            self.spin = 1 if self.u > 0 else -1

@swaysim.agent_rule
class Moody(swaysim.User):
    patience = 2
    def step(self):
        self.patience -= self.random.random()
        if self.patience < 0:
            self.spin, self.patience = -self.spin, 2

@swaysim.agent_rule
class Quitter(swaysim.User):
    def step(self):
        self.x *= 0.5
        self.spin = 1
        if self.row % 2:
            self.remove()

class Nudge(swaysim.Intervention):
    kind: str = "nudge"
    size: float
    def act(self, course):
        course.world.edits.pushes.append(swaysim.Push(course.audience(), shift=self.size))

@swaysim.metric
def own_mean_x(view):
    return view.mean(view.x)
"""
BOTS = {"kind": "bot_influx", "start": 2, "share": 0.2, "spin": -1}


@pytest.fixture
def plugin(tmp_path):
    (tmp_path / "own.py").write_text(PLUGIN)
    return tmp_path / "own.py"


@pytest.fixture(scope="module")
def data():
    return swaysim.synth("climate", users=600, steps=8).dataset


def run(data, rule, *interventions, **settings):
    table = {"dataset": data, "rule": rule, "replicates": 2, "interventions": interventions}
    return swaysim.run(table | settings)


@pytest.mark.parametrize(
    ("own", "built_in"),
    [("own_m4", "M4"), ("own_degroot", "degroot"), ("OwnMajority", "majority")],
)
def test_an_own_rule_matches_its_built_in_twin(plugin, data, own, built_in):
    swaysim.load_plugin(plugin)
    ours, theirs = (run(data, name, BOTS).trajectories for name in (own, built_in))
    pd.testing.assert_frame_equal(ours, theirs, atol=1e-5)


def test_agents_keep_their_own_state_in_both_arms(plugin, data):
    swaysim.load_plugin(plugin)
    result = run(data, "Moody", BOTS | {"start": 4})  # they do not listen, so bots change nothing
    assert not result.effects["effect"].any() and result.trajectories["flip_rate"].max() > 0.1
    model = result.plan.model(replicate=1)
    model.run_model()
    assert model.magnetization == result.trajectories["magnetization"].iloc[-1]
    assert len(set(model.agents.get("patience"))) > 50


def test_agents_who_leave_do_so_in_their_own_arm_only(plugin, tiny):
    swaysim.load_plugin(plugin)
    change = {"kind": "rule_change", "start": 1, "rule": {"model": "Quitter"}}
    result = run(tiny([], [-2, -2], steps=3), "majority", change)
    last = result.trajectories.query("step == 2 and replicate == 0")
    assert last[["active", "mean_x"]].values.tolist() == [[2, -2], [1, 1]]


def test_an_own_intervention_and_metric(plugin, data):
    swaysim.load_plugin(plugin)
    timing = {"start": 2, "end": 5, "camp": 1}
    ours = run(data, "M4", {"kind": "nudge", "size": -2} | timing, metrics=["own_mean_x"])
    theirs = run(data, "M4", {"kind": "campaign", "field": -2} | timing)
    assert ours.trajectories["mean_x"].equals(theirs.trajectories["mean_x"])
    np.testing.assert_allclose(
        ours.trajectories["own_mean_x"], ours.trajectories["mean_x"], atol=1e-5
    )


def test_a_scenario_file_runs_no_code_without_the_option(plugin, cli, tmp_path):
    file = tmp_path / "s.toml"
    file.write_text('dataset = { graph = "cycle", n = 9 }\nsteps = 3\nrule = "own_degroot"')
    code, output = cli("run", file, "--out", tmp_path / "out")
    assert code == 1 and "no rule called 'own_degroot'" in output
    assert cli("run", file, "--out", tmp_path / "out", "--plugin", plugin)[0] == 0


def test_an_installed_package_registers_through_its_entry_point(plugin, monkeypatch):
    info = plugin.parent / "own-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: own\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[swaysim]\nown = own\n")
    monkeypatch.syspath_prepend(plugin.parent)
    registry.load_installed_plugins.cache_clear()
    assert swaysim.make_rule("own_degroot").values() == {"weight": 0.5}


def test_a_built_in_name_cannot_be_taken():
    with pytest.raises(swaysim.SwaysimError, match="already a rule"):
        swaysim.heat_bath_rule("M4", {"h": swaysim.Feature(lambda s, k: 1)})
