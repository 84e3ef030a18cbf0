import json
import subprocess
import sys
import tomllib

import jsonschema
import pytest

import swaysim
from swaysim import SwaysimError, load_scenario
from swaysim.scenarios.files import parse_change

TEXT = """
dataset = "data"
[rule]
model = "M4"
fit = "fits/a"
[[interventions]]
name = "bots"
kind = "bot_influx"
start = 2022-03-01
share = 0.05
spin = -1
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "s.toml").write_text(TEXT)
    return tmp_path / "s.toml"


def test_paths_are_relative_to_the_file(file):
    scenario = load_scenario(file)
    assert scenario.dataset == str(file.parent / "data")
    assert scenario.rule.fit == str(file.parent / "fits" / "a")
    assert (scenario.name, scenario.interventions[0].start) == ("s", "2022-03-01")


def test_a_file_as_windows_saves_it_reads_the_same(file):
    clean = load_scenario(file)
    text = TEXT.replace("\n", "\r\n").replace('"M4"', '"m4"').replace("bot_influx", "Bot_Influx")
    file.write_bytes(text.replace("spin = -1", 'spin = "-1"').encode("utf-8-sig"))
    assert load_scenario(file) == clean


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("share", "shar", r"interventions\[0\]: there is no key 'shar'. Did you mean 'share'"),
        ("dataset", "datset", "Did you mean 'dataset'"),
        ("bot_influx", "bot_inflx", "Did you mean 'bot_influx'"),
        ('fit = "fits/a"', "betta = 1", "Did you mean 'beta'"),
        ("share = 0.05", "share = -1", r"interventions\[0\].share: must be greater"),
        ("share = 0.05", "share = nan", "finite"),
        ("share = 0.05", "share = true", "must be a number"),
        ("share = 0.05", "share = 0,05", "not valid TOML.*line 10"),
        ("share = 0.05", "share =\xa00.05", r"That line is 'share =\\xa00.05'"),
        ("share = 0.05", "share = 0.05\ncount = 3", "either share or count"),
        ("spin = -1", "", r"interventions\[0\].spin is missing"),
        ("spin = -1", "spin = -1\ntargets = { by = 'degre' }", "Did you mean 'degree'"),
        ("spin = -1", "spin = -1\ntargets = 'degree'", "must be a table"),
        ("start = 2022-03-01", "start = -1", "counted from 0"),
        ("start = 2022-03-01", "start = 3\nend = 3", "must come after"),
        ('"data"', '"data"\nreplicates = 1000000', "less than or equal to 100000"),
        ('"data"', '{ preset = "climat" }', "Did you mean 'climate'"),
        ('"data"', '{ graph = "complete", n = 1000000 }', "past the limit"),
        ('"data"', '{ graph = "hypercube", n = 60 }', "past the limit"),
        ('"data"', '{ graph = "complete", n = "text" }', "must be numbers"),
        ('"data"', '{ graph = "complete", n = nan }', "all finite"),
        ('"data"', '{ graph = "read_gml" }', "no generator"),
        ('"data"', '"data"\nmetrics = ["os.system"]', "no metric called"),
    ],
)
def test_a_mistake_gets_one_message(file, old, new, message):
    file.write_text(TEXT.replace(old, new))
    with pytest.raises(SwaysimError, match=message):
        load_scenario(file)


def test_changes_reach_any_key(file):
    texts = ["bots.count=7", "rule.beta=2", "bots.targets.by=degree", "interventions.0.links=2"]
    scenario = load_scenario(file, dict(map(parse_change, [*texts, "name=a=b"])))
    bots = scenario.interventions[0]
    assert (bots.count, bots.share, bots.targets.by, bots.links) == (7, None, "degree", 2)
    assert (scenario.rule.values, scenario.name) == ({"beta": 2}, "a=b")
    with pytest.raises(SwaysimError, match="Did you mean 'bots'"):
        load_scenario(file, {"bost.share": 0.1})


@pytest.mark.parametrize("name", swaysim.examples())
def test_an_example_fits_the_schema_and_survives_writing(name):
    jsonschema.validate(tomllib.loads(swaysim.examples()[name].read_text("utf-8")), SCHEMA)
    scenario = load_scenario(name)
    assert load_scenario(tomllib.loads(swaysim.to_toml(scenario))) == scenario


SCHEMA = json.loads(swaysim.json_schema())


def test_the_schema_refuses_a_mistyped_key():
    table = tomllib.loads(TEXT.replace("2022-03-01", "2").replace("share", "shar"))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(table, SCHEMA)


@pytest.mark.parametrize("name", swaysim.examples())
def test_an_example_runs(name):
    small = {"dataset.users": 3000} if hasattr(load_scenario(name).dataset, "preset") else {}
    result = swaysim.run(name, changes=small | {"replicates": 4})
    assert result.trajectories["magnetization"].between(-1, 1).all()
    assert result.effects.groupby("arm")["effect"].any().all()
    assert "zero reach" not in " ".join(result.notices)


@pytest.mark.parametrize("arguments", [["--help"], ["run", "starter", "--out=x", "--set=seed=-1"]])
def test_help_and_validation_load_no_heavy_library(arguments):
    call = [sys.executable, "-X", "importtime", "-m", "swaysim", *arguments]
    lines = subprocess.run(call, capture_output=True, text=True, check=False).stderr.splitlines()
    loaded = {line.rpartition("|")[2].strip() for line in lines}
    assert "typer" in loaded and not loaded & {"mesa", "numba", "umap", "solara", "pandas"}


@pytest.mark.parametrize("key", ["bots.share", "bots.bots.share", "bots.interventions.0.share"])
def test_an_arm_may_share_the_name_of_its_intervention(key):
    bots = {"kind": "bot_influx", "name": "bots", "start": 1, "share": 0.1, "spin": 1}
    table = {"dataset": {"preset": "climate"}, "arms": [{"name": "bots", "interventions": [bots]}]}
    assert swaysim.load_scenario(table, {key: 0.3}).treatments["bots"][0].share == 0.3
