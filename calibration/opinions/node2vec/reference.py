"""Walks and skip-gram by the `node2vec` package: slow, and the reference for parity.

The package needs NumPy 1, which ends at Python 3.12, so it runs in another interpreter.
"""

import json
import os
import subprocess
from pathlib import Path
from shutil import which
from tempfile import TemporaryDirectory

import numpy as np
from scipy.sparse import save_npz

from swaysim.abm.errors import SwaysimError
from swaysim.calibration.opinions.graph import Window
from swaysim.calibration.opinions.settings import ReadoutSettings

_SCRIPT = Path(__file__).with_name("reference_script.py")
_SET_UP = (
    "Run `python3.12 -m venv reference` and `reference/bin/pip install node2vec`, and set "
    "SWAYSIM_NODE2VEC_PYTHON to reference/bin/python."
)


def embed(window: Window, settings: ReadoutSettings) -> np.ndarray:
    """Users × dimensions."""
    python = which(os.environ.get("SWAYSIM_NODE2VEC_PYTHON", ""))
    if python is None:
        raise SwaysimError(f"--backend node2vec needs a Python that has that package. {_SET_UP}")
    seed = settings.seed % 2**32
    walks = {
        "dimensions": settings.dimensions,
        "walk_length": settings.walk_length,
        "num_walks": settings.walks_each(len(window.users), len(window.indices) // 2),
        "p": settings.p,
        "q": settings.q,
        "seed": seed,
    }
    fit = {
        "window": settings.context,
        "negative": settings.negatives,
        "sample": settings.subsample,
        "epochs": settings.epochs,
        "alpha": settings.learning_rate,
        "seed": seed,
    }
    with TemporaryDirectory() as folder:
        graph, vectors = Path(folder, "graph.npz"), Path(folder, "vectors.npy")
        save_npz(graph, window.matrix(), compressed=False)
        # -I keeps this interpreter's PYTHONPATH from the other.
        call = [python, "-I", str(_SCRIPT), str(graph), str(vectors), json.dumps([walks, fit])]
        done = subprocess.run(call, capture_output=True, text=True, check=False)
        if done.returncode:
            cause = done.stderr.strip().rpartition("\n")[2] or f"exit code {done.returncode}"
            hint = f" {_SET_UP}" if "ModuleNotFoundError" in cause else ""
            raise SwaysimError(f"The node2vec package failed in {python}: {cause}.{hint}")
        return np.load(vectors)
