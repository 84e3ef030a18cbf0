import pytest

from swaysim.scenarios.live.session import LiveSession

PLAIN = {"dataset": {"preset": "climate", "users": 1500, "steps": 12}, "replicates": 16, "seed": 3}


@pytest.fixture(scope="session")
def open_session():
    """Opens a small scenario with no intervention, with these keys added."""
    return lambda **keys: LiveSession(PLAIN | keys)


@pytest.fixture
def session(open_session):
    return open_session()
