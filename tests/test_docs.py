"""Every command and snippet in the manual runs."""

import json
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import swaysim

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|sh|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)

# One process a page, since snippets register names. Commands run inside it, to save start-ups.
PRELUDE = """
import sys
from swaysim.cli import main

def command(arguments):
    sys.argv = arguments
    try:
        main()
    except SystemExit as stop:
        assert not stop.code, (arguments, stop.code)
"""


def as_script(page, folder):
    """A page's blocks as one Python script. A block that names a file is saved under that name."""
    script = [PRELUDE]
    for language, text in BLOCK.findall(page.read_text("utf-8")):
        if named := re.match(r"# (\S+\.(?:toml|py))\n", text):
            (folder / named[1]).write_text(text, "utf-8")
        elif language == "python":
            script.append(text)
        elif language == "sh":
            lines = (
                shlex.split(line, comments=True) for line in text.replace("\\\n", "").splitlines()
            )
            # `make` and `pip` set swaysim up, which .ci/run tests.
            script += [f"command({words!r})" for words in lines if words[:1] == ["swaysim"]]
    return "\n".join(script)


@pytest.fixture
def folder(tmp_path):
    swaysim.synth("climate", users=2000, steps=20, out=tmp_path / "synthetic")
    return tmp_path


def run_script(script, folder):
    (folder / "page.py").write_text(script, "utf-8")
    call = [sys.executable, "-c", "exec(open('page.py', encoding='utf-8').read())"]
    done = subprocess.run(call, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_a_page_runs(page, folder, request):
    script = as_script(page, folder)
    if "conover-2010/" in script:  # stands in for `swaysim fetch`, which needs the internet
        source = request.getfixturevalue("real_data") / "conover-2010"
        (folder / "conover-2010").mkdir()
        for name, copy in (("retweets", "log"), ("anchors", "anchors"), ("labels", "labels")):
            (folder / "conover-2010" / f"{copy}.csv").write_bytes(
                (source / f"{name}.csv").read_bytes()
            )
        script = re.sub(r"command\(\['swaysim', 'fetch'.*", "", script)
    run_script(script, folder)


@pytest.mark.slow
def test_the_notebook_runs(tmp_path):
    cells = json.loads((ROOT / "docs" / "tour.ipynb").read_bytes())["cells"]
    run_script("\n".join("".join(c["source"]) for c in cells if c["cell_type"] == "code"), tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text("utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", file.read_text("utf-8").lower(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles]


def test_the_reference_is_current():
    schema = swaysim.json_schema()
    reference = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))["reference"]
    assert (ROOT / "docs" / "reference.md").read_text("utf-8") == reference(json.loads(schema))
    assert json.loads((ROOT / "docs" / "scenario.schema.json").read_bytes()) == json.loads(schema)


def test_every_public_name_loads_and_is_in_the_manual():
    words = {word for page in PAGES for word in re.findall(r"\w+", page.read_text("utf-8"))}
    assert all(getattr(swaysim, name) is not None for name in swaysim.__all__)
    assert not set(swaysim.__all__) - words
