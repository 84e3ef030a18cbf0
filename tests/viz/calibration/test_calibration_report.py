import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import swaysim
from swaysim.abm.rules.base import RULES
from swaysim.viz.calibration.ising_data import solid_ends

PLUGIN = """
import numpy as np
from swaysim.abm.rules.heat_bath import BIAS, INFLUENCE, Feature, heat_bath_rule
root = Feature(lambda s, k: s * np.sqrt(k))
heat_bath_rule("_<b>$root$", {"h": BIAS, "beta": INFLUENCE, "r": root})
"""


@pytest.fixture(scope="module")
def synthetic(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report") / "synthetic"
    swaysim.synth("climate", users=1500, steps=14, seed=2, out=folder)
    return folder


def text_of(folder):
    return re.sub(r'src="[^"]*"', "", (folder / "report.html").read_text("utf-8"))


def test_the_command_writes_every_figure_and_keeps_text_as_text(cli, synthetic, tmp_path):
    dataset = swaysim.load_dataset(synthetic / "dataset")
    users = np.array([f"=<script>{user}" for user in dataset.users], object)
    stances = dataset.provenance | {"stances": {"positive": "<script>", "negative": "=1+1"}}
    replace(
        dataset,
        users=users,
        y=dataset.x[:, ::-1],
        warnings=("<i>careful",),
        handles=users,
        provenance=stances,
    ).save(tmp_path / "data")
    (tmp_path / "root.py").write_text(PLUGIN)
    out, periods = (
        tmp_path / 'it\'s a "fït"',
        ["--period", "0..3", "--period", f"{dataset.timeline.label(8)}..99"],
    )
    code, output = cli(
        "calibrate", tmp_path / "data", "--out", out, "--plugin", tmp_path / "root.py", *periods
    )
    RULES.pop("_<b>$root$")
    assert code == 0 and "synthetic" in output and "flips in" in output

    page, verdict = text_of(out), swaysim.load_fit(out).real_change["sentence"][:20]
    assert "Left out." not in page[page.rindex("Which rule predicts") :]
    assert "_&lt;b&gt;$root$" in page
    assert not re.search(r"<(script|b|i)>|https?:", page)
    assert (
        page.index("careful")
        < page.index("synthetic")
        < page.index(verdict)
        < page.index("predicts best")
    )
    named = pd.read_csv(out / "extreme_users.csv")
    assert (named.user == named.handle).all() and named.user.str.startswith("'=").all()
    assert pd.read_csv(out / "turnover.csv")["first"].iloc[-1] == dataset.timeline.label(8)
    figures = sorted((out / "figures").glob("*.svg"))
    assert len(figures) == page.count("<figure>") >= 15
    for figure in figures:
        ElementTree.parse(figure)
        with Image.open(figure.with_suffix(".png")) as image:
            assert image.width >= 2000 and np.asarray(image).std() > 5
    assert "_&lt;b&gt;$root$" in (out / "figures" / "response_curves.svg").read_text("utf-8")


def test_the_un_report_says_that_m4_loses_to_m0(real_data, tmp_path):
    files = (real_data / "un-ideal-points" / name for name in ("panel.csv", "edges.csv"))
    fit = swaysim.calibrate(swaysim.import_panel(*files), tmp_path / "fit", forecasts=False)
    assert "Forecasts were not asked for" in text_of(tmp_path / "fit")
    assert "M4 loses to M0" in text_of(tmp_path / "fit")
    assert "Another -0.15 came across steps" in text_of(tmp_path / "fit")  # 1964 is missing
    assert "one attractor" in fit.findings[-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model", "M4,dmod"], "Did you mean 'dmodd'"),
        (["--model", "voter"], "not fitted from data"),
        (["--period", "0..3"], "two periods"),
        (["--period", "0-3", "--period", "5-9"], "FIRST..LAST"),
        (["--period", "0..3", "--period", "soon..9"], "not a step number"),
        (["--bin-width", "-1"], "positive number"),
        (["--replicates", "999999999"], "past the limit"),
        (["--seed", "-1"], "seed must be a whole number"),
        (["--plugin", "absent.py"], "no Python file"),
    ],
)
def test_bad_options_give_one_message(options, message, cli, synthetic, tmp_path):
    code, output = cli("calibrate", synthetic / "dataset", "--out", tmp_path / "fit", *options)
    assert code == 1 and message in output
    assert not list(tmp_path.iterdir())


def test_a_folder_of_the_users_is_not_overwritten(cli, synthetic, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    code, output = cli("calibrate", synthetic / "dataset", "--out", tmp_path)
    assert code == 1 and "did not write" in output


def test_robustness_compares_settings_and_gives_reasons(cli, synthetic, tmp_path):
    log, anchors, out = synthetic / "log.csv", synthetic / "anchors.csv", tmp_path / "check"
    grid = "--window", "14d,21d", "--window", "900d", "--step", "7d", "--min-weight", "2"
    code, output = cli("robustness", log, "--anchors", anchors, "--out", out, *grid)
    assert code == 0 and "2 of the 3 settings" in output and "synthetic" in output
    table = pd.read_csv(out / "settings.csv").set_index("window")
    alone = swaysim.analysis.fit_rules(swaysim.import_log(log, anchors, min_weight=2), ["M4"])
    assert table.beta["21d"] == pytest.approx(alone.rule("M4", pooled=True).values()["beta"])
    assert "shorter than one window" in table.left_out["900d"]
    assert "shorter than one window" in text_of(out)
    with pytest.raises(swaysim.SwaysimError, match="No setting gave a result"):
        swaysim.analysis.robustness(log, anchors, windows="900d")


def test_robustness_reads_nothing_into_a_setting_with_one_flip(real_data):
    files = (real_data / "conover-2010" / name for name in ("retweets.csv", "anchors.csv"))
    result = swaysim.analysis.robustness(*files, windows="7d", steps="7d")
    assert result.settings.flips.tolist() == [142, 1]
    assert result.findings[1:3] == (
        "The best rule is M4 in 1 setting.",
        "No rule clearly beats M0 in 1 setting.",
    )
    assert "β runs from 2.66 to 2.66, and is clearly positive in 1 of the 1" in result.findings[3]


def test_a_caption_quotes_no_bin_of_a_few_transitions():
    bins = pd.DataFrame({"u": [-1, 0.6, 0.8, 1], "n": [1, 150, 900, 8000]})
    assert solid_ends(bins).u.tolist() == [0.6, 1]
