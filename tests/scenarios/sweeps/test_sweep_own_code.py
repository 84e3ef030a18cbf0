"""A sweep never mixes the results of two versions of a user's code."""

import importlib
import os
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest

import swaysim
from swaysim import SwaysimError
from swaysim.scenarios.sweeps.hashing import digest
from swaysim.scenarios.sweeps.running.local import LocalPool

OWN_CODE = {
    "list": "PULL = [{}]\ndef mine(view): return view.x + PULL[0]",
    "comprehension": "PULL = {}\ndef mine(view): return view.x + sum(PULL for _ in 'a')",
    "keyword": "def pull(*, by={}): return by\ndef mine(view): return view.x + pull()",
    "numpy": "import numpy\nPULL = numpy.float32({})\ndef mine(view): return view.x + PULL",
    "wrapped": "import functools\n@functools.cache\ndef pull(): return {}\n"
    "def mine(view): return view.x + pull()",
    "compiled": "import numba\n@numba.njit\ndef pull(): return {}\n"
    "def mine(view): return view.x + pull()",
    "settings": "class Set: pull = {}\ndef mine(view): return view.x + Set.pull",
    "init": "class mine(User):\n def __init__(self): self.pull = {}",
    "attribute": "class mine(User): pull = ({}, 1)",
    "property": "class mine(User):\n @property\n def pull(self): return {}",
    "static": "class mine(User):\n @staticmethod\n def pull(): return {}",
    "decorator": "import functools\ndef add(by):\n def wrap(f):\n  @functools.wraps(f)\n"
    "  def inner(view): return f(view) + by\n  return inner\n return wrap\n"
    "@add({})\ndef pull(view): return view.x\ndef mine(view): return pull(view)",
    "instance": "import types\nSET = types.SimpleNamespace(pull={})\ndef mine(view): SET.pull",
    "method": "class Set:\n def get(self): return {}\nget = Set().get\ndef mine(view): get()",
    "partial": "import functools\nget = functools.partial(dict, a={})\ndef mine(view): get()",
    "table": "import pandas\nSET = pandas.DataFrame(dict(a=[{}], b='x'))\ndef mine(view): SET.a",
    "sparse": "from scipy import sparse\nW = sparse.csr_array([[{}]])\ndef mine(view): W",
    "graph": "import networkx\nG = networkx.Graph()\nG.add_edge(1, 2, w={})\ndef mine(view): G",
    "parent": "class Base(User):\n def step(self): self.x += {}\nclass mine(Base): pass",
}


@pytest.mark.parametrize("source", OWN_CODE.values(), ids=OWN_CODE)
def test_an_edit_anywhere_in_a_rules_module_changes_its_hash(source):
    def hashed(pull):
        module = {"__name__": "own", "User": swaysim.User}
        exec(source.format(pull), module)
        return digest(module["mine"])

    assert hashed(0.5) == hashed(0.5) != hashed(0.25)


def test_a_rule_whose_code_changed_is_refused(make, quick):
    def define(pull):
        @swaysim.numpy_rule
        def edited_rule(view):
            return view.x + pull * view.u

    scenario = make({"bots.share": [0.1]}, rule="edited_rule")
    for _ in range(2):
        define(0.5)
        quick(scenario)
    define(0.6)
    with pytest.raises(SwaysimError, match="the code of the rule 'edited_rule' has changed"):
        quick(scenario)


USES = {
    "function": ("from lab_tools import pull", "pull()"),
    "module": ("import lab_tools", "lab_tools.pull()"),
    "by name": ("import lab_tools", "getattr(lab_tools, 'pu' + 'll')()"),
    "package": ("import lab.deep.values", "lab.deep.values.PULL"),
    "object": ("from lab_tools import settings", "settings.pull"),
    "late": ("def get():\n import lab.deep.values\n return lab.deep.values.PULL", "get()"),
    "late function": ("def get():\n from lab_tools import pull\n return pull()", "get()"),
    "late relative": ("from lab.deep import get", "get()"),
    "lazy function": ("lazy from lab_tools import pull", "pull()"),
    "lazy module": ("lazy import lab_tools", "lab_tools.pull()"),
    "lazy package": ("lazy import lab.deep.values", "lab.deep.values.PULL"),
    "lazy in a helper": ("import lab_tools", "lab_tools.PULL"),
}


def forget_modules():
    for name in [name for name in sys.modules if name.startswith("lab")]:
        del sys.modules[name]


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """Write a rule that takes its pull from another module, and import it afresh."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(pull, use="function", others=""):
        opening, expression = USES[use]
        files = {
            "lab_rule.py": f"import swaysim\n{opening}\n@swaysim.numpy_rule\n"
            f"def lab_rule(view): return view.x + {expression} * view.u",
            f"{others}lab/__init__.py": "",
            f"{others}lab/deep/__init__.py": "def get(): from . import values; return values.PULL",
            f"{others}lab/deep/values.py": f"PULL = {pull}",
            f"{others}lab_tools.py": f"def pull(): return {pull}\nclass Settings: pass\n"
            "settings = Settings()\nsettings.pull = pull()\nlazy from lab.deep.values import PULL",
        }
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        for folder in {tmp_path, tmp_path / others}:
            monkeypatch.syspath_prepend(folder)
        forget_modules()
        importlib.import_module("lab_rule")

    yield write
    forget_modules()


@pytest.mark.parametrize("use", USES)
def test_an_edit_in_another_module_is_refused(make, quick, lab, use):
    scenario = make({"bots.share": [0.1]}, rule="lab_rule")
    for _ in range(2):
        lab(0.5, use)
        assert quick(scenario).failed.empty
    quick(scenario)
    lab(0.25, use)
    with pytest.raises(SwaysimError, match="the code of the rule 'lab_rule' has changed"):
        quick(scenario)


def test_an_installed_module_that_changed_is_refused(make, quick, lab):
    scenario = make({"bots.share": [0.1]}, rule="lab_rule")
    lab(0.5, others="site-packages/")
    quick(scenario)
    lab(0.25, others="site-packages/")
    with pytest.raises(SwaysimError, match="the installed module 'lab_tools' has changed"):
        quick(scenario)


@pytest.mark.parametrize(
    "use", [pytest.param(use, marks=[pytest.mark.slow] * (use != "late")) for use in USES]
)
def test_workers_run_the_code_that_was_imported(
    make, quick, equals_run, lab, tmp_path, monkeypatch, use
):
    lab(0.5, use)
    scenario = make({"bots.share": [0.1, 0.2]}, rule="lab_rule")
    swaysim.run(scenario)
    (tmp_path / "lab/deep/values.py").write_text("PULL = 9")
    (tmp_path / "lab_tools.py").unlink()
    monkeypatch.setattr(LocalPool, "_serve_here", lambda *_: None)  # all goes to the process
    equals_run(quick(scenario, workers=2), scenario)


def test_use_does_not_change_a_hash():
    graph, rng = nx.path_graph(3), np.random.default_rng()

    def mine(view):
        return graph.degree[0] + len(graph.edges) + rng.random()

    before = digest(mine)
    mine(None)
    assert digest(mine) == before


@pytest.mark.slow
def test_hashes_are_the_same_in_every_process():
    sources = [source.format(0.5) for source in OWN_CODE.values()]
    script = (
        "import swaysim\nfrom swaysim.scenarios.sweeps.hashing import digest\n"
        f"for source in {sources!r}:\n"
        " exec(source, module := dict(__name__='own', User=swaysim.User))\n"
        " print(digest(module['mine']))"
    )
    first, second = (
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | seed)
        for seed in ({"PYTHONHASHSEED": "1"}, {"PYTHONHASHSEED": "2"})
    )
    assert first == second
