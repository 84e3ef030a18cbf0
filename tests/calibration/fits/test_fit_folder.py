import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from swaysim import SwaysimError, calibrate, import_log, load_fit, synth
from swaysim.abm.files.folders import write_manifest


@pytest.fixture(scope="module")
def written(small_climate, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fits") / "it's a fït"
    return calibrate(small_climate, folder, report=False), folder


def test_a_loaded_fit_gives_the_same_rules_and_tables(written):
    fit, loaded = written[0], load_fit(written[1])
    for name in ("dataset_hash", "flips", "k_range", "u_range", "findings", "real_change", "times"):
        assert getattr(loaded, name) == getattr(fit, name)
    for name in fit.models:
        np.testing.assert_equal(vars(loaded.rule(name)), vars(fit.rule(name)))
    for name in ("coefficients", "scores", "drift_diffusion"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(fit, name))


def test_the_files_have_their_columns(written):
    for name, columns in {
        "coefficients": "model,step,parameter,estimate,std_error,n",
        "scores": "model,step,log_loss,n",
        "drift_diffusion": "x,drift,diffusion,n",
    }.items():
        assert (written[1] / f"{name}.csv").read_text().startswith(columns)
    assert {file.stem for file in written[1].glob("*.csv")} >= set(written[0].tables)


def test_loading_is_light(written):
    code = (
        "import sys; from swaysim.calibration.fits.storage import load_fit; "
        "load_fit(sys.argv[1]).rule('M4'); "
        "assert not {'numba', 'pandas', 'matplotlib', 'mesa'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, written[1]], check=True)


def test_an_edited_or_later_fit_is_refused(written, tmp_path):
    folder = shutil.copytree(written[1], tmp_path / "fit")
    (folder / "scores.csv").unlink()
    assert load_fit(folder / "fit.json").flips == written[0].flips
    content = json.loads((folder / "fit.json").read_text())
    (folder / "fit.json").write_text(json.dumps(content | {"format": 2}))
    with pytest.raises(SwaysimError, match="has changed"):
        load_fit(folder)
    write_manifest(folder, "fit")
    with pytest.raises(SwaysimError, match="Upgrade"):
        load_fit(folder)


@pytest.mark.parametrize("name", ["fit.json", "swaysim.json"])
@pytest.mark.parametrize(
    "damage",
    [lambda text: "", lambda text: text[: len(text) // 2], lambda text: re.sub(r"\d", "7", text)],
)
def test_a_scenario_refuses_a_damaged_fit(name, damage, written, small_climate, cli, tmp_path):
    file = shutil.copytree(written[1], tmp_path / 'a "fït"') / name
    file.write_text(damage(file.read_text()))
    small_climate.save(tmp_path / "data")
    scenario = """dataset = "data"\nrule = { model = "M4", fit = 'a "fït"' }"""
    (tmp_path / "scenario.toml").write_text(scenario, "utf-8")
    code, output = cli("run", tmp_path / "scenario.toml", "--out", tmp_path / "run")
    assert code == 1 and 'a "fït"' in output and output.count("\n") <= 1
    assert not (tmp_path / "run").exists()


def test_an_edited_table_changes_no_rule_and_is_not_overwritten(written, small_climate, tmp_path):
    folder = shutil.copytree(written[1], tmp_path / "fit")
    (folder / "coefficients.csv").write_text("model,step,parameter,estimate\nM4,all,beta,99")
    assert load_fit(folder).coefficients.equals(written[0].coefficients)
    with pytest.raises(SwaysimError, match="was edited"):
        calibrate(small_climate, folder)


def test_rules_from_a_log_are_corrected_by_default(written, tmp_path):
    made = synth("frozen", users=6000, steps=30, seed=1)
    dataset = import_log(made.log, made.anchors, min_weight=2)
    calibrate(dataset, tmp_path / "fit", models=["M4", "dmodd"], forecasts=False, report=False)
    fit = load_fit(tmp_path / "fit")
    assert fit.real_change["verdict"] == "not_detected"
    assert "toward their neighbours" not in fit.findings[1] and "noise" in fit.findings[-1]
    assert fit.notices[-1] == fit.real_change["sentence"]
    plain = fit.rule("M4", pooled=True, corrected=False)
    assert fit.rule("M4").values()["lambda_k"] > plain.values()["lambda_k"]
    with pytest.raises(SwaysimError, match="Only heat-bath"):
        fit.rule("dmodd", corrected=True)
    with pytest.raises(SwaysimError, match="no correction"):
        written[0].rule("M4", corrected=True)
