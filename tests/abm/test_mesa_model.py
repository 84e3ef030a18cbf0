import mesa
import numpy as np
import pytest

import swaysim
from swaysim import OpinionModel

VALUES = {"h": 0, "beta": 2.7, "lambda_k": 0.95}


@pytest.fixture
def model(climate):
    return OpinionModel(climate, "M4", rng=np.int64(1), **VALUES)


def test_agents_are_the_users_who_are_present(model, climate):
    assert isinstance(model, mesa.Model) and type(model.agents) is type(mesa.Model().agents)
    for step in range(12):
        assert sorted(model.agents.get("unique_id")) == np.flatnonzero(climate.spins[step]).tolist()
        assert model.agents.agg("spin", np.mean) == pytest.approx(model.magnetization)
        model.step()
    assert all(isinstance(a, mesa.Agent) and a.spin == np.sign(a.x) for a in model.agents)
    assert len(model.agents.select(lambda a: a.spin > 0)) == (model.spins > 0).sum()
    assert len(model.agents_by_type[swaysim.User]) == len(model.agents)


def test_looking_at_agents_changes_nothing(model, climate):
    plain = OpinionModel(climate, "M4", rng=1, **VALUES)
    while model.running:
        model.agents.shuffle_do("step")
        model.step()
    plain.run_model()
    assert np.array_equal(model.x, plain.x, equal_nan=True)


def test_an_agent_reads_and_writes_its_row(tiny):
    model = OpinionModel(tiny([(0, 1, 3), (0, 2, 1)], [0.5, -2, 1], steps=3), "majority")
    hub, other = model.user("0"), model.user("1")
    assert (hub.k, hub.u, hub.neighbour_x) == (4, -0.5, -1.25)
    assert {user.user_id: weight for user, weight in hub.neighbours.items()} == {"1": 3, "2": 1}
    other.spin = 1
    assert (other.x, hub.u, model.magnetization) == (2, 1, 1)
    hub.x = -4
    assert hub.spin == -1
    model.step()
    assert model.x.tolist() == [4, -2, -1]
    with pytest.raises(swaysim.SwaysimError, match="1 or -1"):
        hub.spin = 0


def test_a_removed_agent_stays_out(tiny):
    model = OpinionModel(tiny([(0, 1, 3), (0, 2, 1)], [1, -1, 1], steps=3), "majority")
    model.user("1").remove()
    model.step()
    assert model.spins.tolist() == [1, 0, 1] and len(model.agents) == 2


def test_a_data_collector_of_ones_own(model):
    collector = mesa.DataCollector({"m": "magnetization"}, {"spin": "spin", "x": "x"})
    for _ in range(3):
        model.step()
        collector.collect(model)
    by_step = collector.get_agent_vars_dataframe().groupby("Step")["spin"].mean()
    np.testing.assert_allclose(by_step, collector.get_model_vars_dataframe()["m"])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_batch_run_sweeps_coefficients(climate):
    parameters = {"dataset": climate, "rule": "M1", "h": [-3, 3], "beta": 0.5}
    rows = mesa.batch_run(OpinionModel, parameters, display_progress=False)
    assert [(row["h"], round(row["magnetization"])) for row in rows] == [(-3, -1), (3, 1)]


def test_a_reset_in_solaraviz_can_pass_its_own_scenario(climate):
    assert OpinionModel(climate, "voter", scenario=object()).running
