import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public datasets, which are not part of the project."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("SWAYSIM_DATA", default))
    if not folder.is_dir():
        pytest.skip("no real data: set SWAYSIM_DATA to the folder that holds conover-2010")
    return folder


@pytest.fixture(scope="session")
def command():
    """Run `swaysim` in a process of its own, as a user would."""

    def run(*arguments, cwd=None):
        call = [sys.executable, "-m", "swaysim", *map(str, arguments)]
        return subprocess.run(call, capture_output=True, text=True, cwd=cwd, check=False)

    return run


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run `swaysim` in this process, which is far quicker. Gives the exit code and the output."""
    from swaysim.cli import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["swaysim", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        output, code = "".join(capsys.readouterr()), stop.value.code
        return (1, output + code) if isinstance(code, str) else (code or 0, output)

    return run


@pytest.fixture(scope="session")
def tiny():
    """Build a dataset by hand.

    `ties` are (i, j) or (i, j, weight), the same at every step. `x` is each user's opinion, or a
    row of them for each step, with NaN for an absent user.
    """
    import numpy as np
    from scipy.sparse import csr_array

    from swaysim.abm.data.dataset import Dataset
    from swaysim.abm.data.network import Network
    from swaysim.abm.data.timeline import Timeline

    def build(ties, x, steps=None, anchors=None):
        x = np.array(x, float, ndmin=2)
        x = np.repeat(x, steps, axis=0) if steps else x
        users = x.shape[1]
        graph = np.zeros((users, users))
        for i, j, *weight in ties:
            graph[i, j] = graph[j, i] = weight[0] if weight else 1
        return Dataset(
            np.array([str(user) for user in range(users)], object),
            x,
            Network.of([csr_array(graph)] * len(x)),
            Timeline.numbered(len(x)),
            np.zeros(users) if anchors is None else np.array(anchors),
        )

    return build


@pytest.fixture(scope="session")
def climate():
    """A small synthetic dataset with turnover, hubs and anchors."""
    import swaysim

    return swaysim.synth("climate", users=2000, steps=20, seed=3).dataset


@pytest.fixture(autouse=True)
def forget_registered_names():
    """Whatever a test registers is gone after it. So register inside tests, not at import."""
    import swaysim.scenarios.scenario  # noqa: F401  (registers the built-in names)
    from swaysim.abm.metrics import METRICS
    from swaysim.abm.registry import PLUGIN_FILES
    from swaysim.abm.rules.base import RULES
    from swaysim.scenarios.interventions.base import INTERVENTIONS

    known = [(registry, set(registry)) for registry in (RULES, INTERVENTIONS, METRICS)]
    yield
    PLUGIN_FILES.clear()
    for registry, before in known:
        for name in set(registry) - before:
            del registry[name], registry.modules[name.lower()]
