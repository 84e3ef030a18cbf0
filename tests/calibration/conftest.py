import numpy as np
import pytest
from scipy.sparse import csr_array, random_array

import swaysim
from swaysim.abm.data.network import Network
from swaysim.abm.data.timeline import Timeline


@pytest.fixture(scope="session")
def make_dataset():
    """A dataset from steps × users opinions. `ties` is a matrix, or the density of random ones."""

    def make(x, ties=0.0, **fields):
        x = np.array(x, float)
        steps, users = x.shape
        if np.isscalar(ties):
            rng = np.random.default_rng(0)
            ties = random_array((users, users), density=ties, random_state=rng, format="csr")
            ties.data = np.ceil(3 * ties.data)
            ties.setdiag(0)
            ties.eliminate_zeros()
            ties = ties + ties.T
        fields = {"users": np.arange(users).astype(str).astype(object)} | fields
        network, timeline = Network.of([csr_array(ties)] * steps), Timeline.numbered(steps)
        fields.setdefault("anchors", np.zeros(users))
        return swaysim.Dataset(x=x, network=network, timeline=timeline, **fields)

    return make


@pytest.fixture(scope="session")
def autoregression():
    """Steps × users of x' = a x + b (the x before) + normal noise, in its steady state."""

    def simulate(users, steps, a, b=0.0, noise=0.4, seed=0):
        x = np.random.default_rng(seed).normal(0, noise, (steps + 60, users))
        for step in range(2, len(x)):
            x[step] += a * x[step - 1] + b * x[step - 2]
        return x[60:]

    return simulate


@pytest.fixture(scope="session")
def climate():
    """Ten times the size of the top-level fixture of this name, since fits need flips."""
    return swaysim.synth("climate", users=20_000, seed=3).dataset


@pytest.fixture(scope="session")
def small_climate():
    return swaysim.synth("climate", users=2_000, steps=12, seed=3).dataset


@pytest.fixture(scope="session")
def un(real_data):
    folder = real_data / "un-ideal-points"
    return swaysim.import_panel(folder / "panel.csv", folder / "edges.csv")
