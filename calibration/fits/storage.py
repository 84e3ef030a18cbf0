"""The fit folder: `fit.json`, which is all that a scenario loads, and a CSV file a table."""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from swaysim.abm.files.folders import Location, check_format, verify
from swaysim.abm.rules.langevin import Resampling
from swaysim.calibration.checks.results import Checks
from swaysim.calibration.fits.fit import Fit
from swaysim.calibration.fits.results import Estimates, HeatBathFit, Moments
lazy from swaysim.abm.files.tables import write_csv

FORMAT = 1
_PARTS = {
    "heat_bath": HeatBathFit,
    "estimates": Estimates,
    "moments": Moments,
    "resampling": Resampling,
}


def _encode(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    kind = next(name for name, part in _PARTS.items() if isinstance(value, part))
    return {"part": kind, **vars(value)}


def _decode(content: dict[str, Any]) -> Any:
    part = _PARTS[content.pop("part")]
    readers: dict[Any, Any] = {np.ndarray: np.array, Estimates: _decode}
    for name, kind in part.__annotations__.items():
        if kind in readers:
            content[name] = readers[kind](content[name])
    return part(**content)


def write_fit(fit: Fit, folder: Path) -> None:
    """Write `fit.json` and the tables into a folder that `output_folder` gave."""
    own = {name: value for name, value in vars(fit).items() if name not in ("checks", "tables")}
    checks = fit.checks.to_json() if fit.checks else {"real_change": None}
    content = {"format": FORMAT, "swaysim": version("swaysim"), **checks, **own}
    content["models"] = content.pop("models")  # the long part goes last
    text = json.dumps(content, default=_encode, allow_nan=False)  # its own indenting is slow
    (folder / "fit.json").write_text(msgspec.json.format(text, indent=1), "utf-8")
    core = {name: getattr(fit, name) for name in ("coefficients", "scores", "drift_diffusion")}
    for name, table in (core | dict(fit.tables)).items():
        write_csv(table, folder / f"{name}.csv")


def load_fit(path: Location) -> Fit:
    """Open a fit folder that `calibrate` wrote."""
    folder = Path(path)
    if folder.name == "fit.json" and folder.is_file():
        folder = folder.parent
    verify(folder, "fit", ["fit.json"])
    content = json.loads((folder / "fit.json").read_bytes())
    check_format(content["format"], FORMAT, folder)
    content["models"] = {name: _decode(part) for name, part in content["models"].items()}
    own = {name: content[name] for name in Fit.__annotations__ if name in content}
    own |= {name: tuple(value) for name, value in own.items() if isinstance(value, list)}
    return Fit(**own, checks=Checks.from_json(content) if content["real_change"] else None)


def as_fit(source: Fit | Location) -> Fit:
    """A fit as it is, or opened from its folder."""
    return source if isinstance(source, Fit) else load_fit(source)
