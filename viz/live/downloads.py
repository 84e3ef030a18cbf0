"""The files that the page can ask for."""

from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.data.memo import once_per_dataset
from swaysim.abm.errors import SwaysimError
from swaysim.abm.files.tables import write_csv
from swaysim.scenarios.live.session import LiveSession
lazy from swaysim.calibration.analyses.calibrate import calibrate_dataset
lazy from swaysim.viz.calibration.report import write_report


@once_per_dataset
def _fresh_report(dataset: Dataset) -> str:
    with TemporaryDirectory() as folder:
        write_report(dataset, calibrate_dataset(dataset), Path(folder))
        return Path(folder, "report.html").read_text("utf-8")


def calibration_report(session: LiveSession) -> str:
    """The report in the rule's fit folder. Without one, the dataset is calibrated now."""
    fit = getattr(session.scenario.rule, "fit", None)
    if isinstance(fit, str) and (saved := Path(fit, "report.html")).is_file():
        return saved.read_text("utf-8")
    if session.scene.dataset.n_steps < 2:
        raise SwaysimError("The dataset has one step, so there is no change to calibrate on.")
    return _fresh_report(session.scene.dataset)


def download(session: LiveSession, name: str) -> str:
    """The text of `scenario.toml`, `effects.csv`, `trajectories.csv` or `report.html`."""
    if name == "scenario.toml":
        return session.to_toml()
    if name == "report.html":
        return calibration_report(session)
    tables = {"effects.csv": session.effects, "trajectories.csv": session.trajectories}
    write_csv(tables[name](), text := StringIO())
    return text.getvalue()
