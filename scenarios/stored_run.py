"""Opening a run's folder."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from swaysim.abm.errors import SwaysimError
from swaysim.abm.files.folders import Location, check_format, verify
from swaysim.abm.files.tables import read_csv

FORMAT = 1
TABLES = ("effects", "contrasts", "summary", "reach")
RERUNS = ("sensitivity", "uncertainty", "extrapolation")  # left out by `sensitivity = false`
_TEXT = ("arm", "against", "metric", "intervention", "varied", "setting")
_COUNTS = {"started": "Int64", "time_to_recover": "Int64"}


@dataclass(frozen=True, eq=False, repr=False)
class StoredRun:
    """A run as its folder holds it. The tables are those of `Result`, or None if not written.

    Attributes:
        folder: Where it is.
        about: What `run.json` holds: the scenario, seed, dataset hash, times and versions.
    """

    folder: Path
    about: dict[str, Any]
    notices: list[str]
    findings: list[str]
    trajectories: pd.DataFrame
    reached: pd.DataFrame
    effects: pd.DataFrame
    contrasts: pd.DataFrame
    summary: pd.DataFrame
    reach: pd.DataFrame
    sensitivity: pd.DataFrame | None = None
    uncertainty: pd.DataFrame | None = None
    extrapolation: pd.DataFrame | None = None

    def __repr__(self) -> str:
        title = f"<Stored run of '{self.about['scenario']['name']}'>"
        return "\n".join([title, *self.notices, *self.findings])

    def users(self) -> pd.DataFrame:
        """Each user's opinion by arm, replicate and step, if `user_trajectories` saved them."""
        if not self.about["scenario"]["user_trajectories"]:
            raise SwaysimError("This run saved no users. Run it again with user_trajectories = 1.")
        verify(self.folder, "run", ["users.parquet"])
        return pd.read_parquet(self.folder / "users.parquet")


def load_run(path: Location) -> StoredRun:
    """Open a folder that `run` wrote. Files are checked against their checksums."""
    folder = Path(path).absolute()  # PyArrow would take `run:1` for a web address
    verify(folder, "run", ["run.json"])
    about = json.loads((folder / "run.json").read_bytes())
    check_format(about["format"], FORMAT, folder)
    csv = {name: f"{name}.csv" for name in TABLES + RERUNS * about["scenario"]["sensitivity"]}
    parquet = {name: f"{name}.parquet" for name in ("trajectories", "reached")}
    verify(folder, "run", (csv | parquet).values())
    tables = {name: read_csv(folder / file, _TEXT, _COUNTS) for name, file in csv.items()}
    tables |= {name: pd.read_parquet(folder / file) for name, file in parquet.items()}
    return StoredRun(folder, about, about.pop("notices"), about.pop("findings"), **tables)
