import os
import subprocess
import sys

import pytest

KERNEL = """
import sys
import numpy as np
from swaysim.abm.compiling import compiled

@compiled
def squares(count):
    out = np.empty(count)
    for i in range(count):
        out[i] = i * i
    return out

print(squares(4).sum(), sum(squares.stats.cache_hits.values()), "scipy.linalg" in sys.modules)
"""


@pytest.fixture
def start(tmp_path):
    """Run a kernel from a folder that cannot take a cache, which holds for root too."""
    (tmp_path / "kernel.py").write_text(KERNEL)
    (tmp_path / "__pycache__").write_text("")

    def run(home):
        places = {"HOME": str(home), "XDG_CACHE_HOME": str(home), "NUMBA_CACHE_DIR": ""}
        call = [sys.executable, tmp_path / "kernel.py"]
        return subprocess.check_output(call, env=os.environ | places, text=True).split()

    return run


def test_a_read_only_install_compiles_once_and_then_loads_no_compiler(start, tmp_path):
    assert start(tmp_path / "home")[:2] == ["14.0", "0"]
    assert start(tmp_path / "home") == ["14.0", "1", "False"]


def test_a_kernel_runs_where_nothing_can_be_written(start, tmp_path):
    assert start(tmp_path / "kernel.py" / "home")[:2] == ["14.0", "0"]


def test_a_damaged_cache_is_compiled_again(start, tmp_path):
    start(tmp_path / "home")
    for pattern in ("*.nbc", "*.nbi"):
        (file,) = (tmp_path / "home").rglob(pattern)
        file.write_bytes(file.read_bytes()[:40])
        assert start(tmp_path / "home")[:2] == ["14.0", "0"]
    assert start(tmp_path / "home")[:2] == ["14.0", "1"]
