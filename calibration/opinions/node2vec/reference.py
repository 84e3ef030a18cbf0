"""Walks and skip-gram by the `node2vec` package: slow, and the reference for parity."""

from importlib.util import find_spec
from threading import Lock

import numpy as np

from swaysim.abm.errors import SwaysimError
from swaysim.calibration.opinions.graph import Window
from swaysim.calibration.opinions.settings import ReadoutSettings

_one_at_a_time = Lock()  # The package seeds, and draws from, the global generators.


def embed(window: Window, settings: ReadoutSettings) -> np.ndarray:
    """Users × dimensions."""
    if find_spec("node2vec") is None:
        raise SwaysimError(
            "--backend node2vec needs the node2vec package, which holds NumPy below 2. In an "
            "environment of its own, run this in swaysim's checkout: pip install '.[node2vec]'"
        )
    from networkx import from_scipy_sparse_array
    from node2vec import Node2Vec

    users, seed = len(window.users), settings.seed % 2**32
    with _one_at_a_time:
        walks = Node2Vec(
            from_scipy_sparse_array(window.matrix()),
            dimensions=settings.dimensions,
            walk_length=settings.walk_length,
            num_walks=settings.walks_each(users, len(window.indices) // 2),
            p=settings.p,
            q=settings.q,
            seed=seed,
            workers=1,
            quiet=True,
        )
    model = walks.fit(
        window=settings.context,
        negative=settings.negatives,
        sample=settings.subsample,
        epochs=settings.epochs,
        alpha=settings.learning_rate,
        min_count=1,
        seed=seed,
    )
    return model.wv[[str(user) for user in range(users)]]
