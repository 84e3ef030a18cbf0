"""The Numba back end against the node2vec package. `.ci/node2vec-parity` runs these."""

import os

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from swaysim.calibration.opinions.graph import anchored_part
from swaysim.calibration.opinions.node2vec import embedding, reference
from swaysim.calibration.opinions.node2vec.guide import unit_length
from swaysim.readout import ReadoutSettings, read_opinions

pytestmark = pytest.mark.skipif(
    "SWAYSIM_NODE2VEC_PYTHON" not in os.environ, reason="run .ci/node2vec-parity"
)


@pytest.mark.parametrize(("p", "q"), [(1, 1), (0.5, 2)])
def test_the_vectors_are_as_accurate_and_have_the_same_geometry(suite, p, q):
    graph, anchors, camp = suite.planted(0, inside=0.9, repeats=0.5)
    window, settings = anchored_part(graph, anchors), {"min_visits": 0, "walks": 20, "p": p, "q": q}
    ours, theirs, theirs_again = (
        unit_length(backend.embed(window, ReadoutSettings(**settings, seed=seed)))
        for backend, seed in ((embedding, 0), (reference, 0), (reference, 1))
    )

    def accuracy(vectors):
        return cross_val_score(LogisticRegression(), vectors, camp).mean()

    def likeness(one, other):
        return np.corrcoef((one @ one.T).ravel(), (other @ other.T).ravel())[0, 1]

    assert accuracy(ours) > accuracy(theirs) - 0.005
    assert likeness(ours, theirs) > likeness(theirs_again, theirs) - 0.05


def test_both_back_ends_read_the_same_opinions(suite):
    graph, anchors, camp = suite.planted(1)
    settings = {"method": "node2vec", "min_visits": 0, "walks": 20, "seed_check_every": 0}
    ours, theirs, theirs_again = (
        read_opinions([graph], anchors, ReadoutSettings(**settings, backend=backend)).x[0]
        for backend in ("numba", "node2vec", "node2vec")
    )
    np.testing.assert_array_equal(theirs, theirs_again)
    assert np.mean(ours * theirs > 0) > 0.985
    assert np.mean(ours * camp > 0) == pytest.approx(np.mean(theirs * camp > 0), abs=0.005)
