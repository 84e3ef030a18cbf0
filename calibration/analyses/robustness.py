"""DM's consistency check: do the results hold under other windows, steps and thresholds?"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import Any

import pandas as pd

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.errors import SwaysimError, Unsupported
from swaysim.abm.limits import check_limit
from swaysim.abm.progress import progress
from swaysim.calibration.analyses.dmodd.fixed_points import fixed_points
from swaysim.calibration.analyses.findings import SOLID_FLIPS, data_notices
from swaysim.calibration.analyses.ising.losses import model_comparison, ranking
from swaysim.calibration.fits.fit import fit_rules
from swaysim.calibration.fits.transitions import transitions
from swaysim.calibration.fits.uncertainty import Z
from swaysim.calibration.importing.log import import_log, split_options
from swaysim.calibration.importing.threshold import MinWeight, check_min_weight
from swaysim.calibration.importing.windows import Length, length_text, parse_lengths
from swaysim.calibration.reading.log import Log, read_log
from swaysim.calibration.reading.sources import Table
from swaysim.calibration.reading.stances import StanceTable
from swaysim.calibration.wording import counted, listed, percent, symbol

MODELS = ("M0", "M1", "M2", "M3", "M4", "M5", "dmodd")
_IMPORT_OPTIONS = ("positive", "min_windows", "directed", "synthetic")


@dataclass(frozen=True, eq=False)
class Robustness:
    """One log, imported and fitted under several settings.

    Attributes:
        settings: A row a setting: its size, flip rate, best rule, M4's pooled coefficients and the
            outer attractors, or in `left_out` the reason why it gave no result.
        drift_diffusion: A(x) and D(x) under each setting.
        findings: What holds and what varies, in plain sentences.
        notices: What every setting's import warned of, and whether the log is synthetic.
    """

    settings: pd.DataFrame
    drift_diffusion: pd.DataFrame
    findings: tuple[str, ...]
    notices: tuple[str, ...]


def _measure(dataset: Dataset) -> tuple[dict[str, Any], pd.DataFrame]:
    fit, rows = fit_rules(dataset, MODELS), transitions(dataset)
    row = {
        "users": dataset.n_users,
        "steps": dataset.n_steps,
        "transitions": fit.transitions,
        "flips": fit.flips,
        "flip_rate": rows.flips / rows.count.sum(),
        "best": None,
        "gain": None,
        "clear_gain": None,
    }
    with suppress(Unsupported):
        best = ranking(model_comparison(dataset, fit)).iloc[0]
        row |= {"best": best.name, "gain": best.gain, "clear_gain": best.low > 0}
    for estimate in fit.coefficients.query("model == 'M4' and step == 'all'").itertuples():
        row[estimate.parameter] = estimate.estimate
        row[f"{estimate.parameter}_error"] = estimate.std_error
        row["flag"] = estimate.flag
    if "dmodd" in fit.models:
        wells = fixed_points(fit).query("stable and significant").x
        row |= {"attractors": len(wells), "lowest": wells.min(), "highest": wells.max()}
    return row, fit.drift_diffusion


def _tally(values: pd.Series) -> str:
    counts = values.value_counts().items()
    return listed(f"{value} in {counted(n, 'setting')}" for value, n in counts)


def _findings(table: pd.DataFrame) -> Iterator[str]:
    done = table[table.left_out == ""]
    thin = (done.flips < SOLID_FLIPS).sum()
    yield f"{len(done)} of the {len(table)} settings gave a result." + (
        f" Fewer than {SOLID_FLIPS} flips lie behind {thin} of them." * bool(thin)
    )
    clear = done.best[done.clear_gain]
    if len(clear):
        yield f"The best rule is {_tally(clear)}."
    if unclear := done.best.count() - len(clear):
        yield f"No rule clearly beats M0 in {counted(unclear, 'setting')}."
    span = f"{percent(done.flip_rate.min())} to {percent(done.flip_rate.max())}"
    sentences = [f"The flip rate runs from {span} a step."]
    firm = done[done.flag == ""] if "flag" in done else done[:0]
    for name in ("beta", "lambda_k") if len(firm) else ():
        positive = (firm[name] > Z * firm[f"{name}_error"]).sum()
        sentences.append(
            f"M4's {symbol(name)} runs from {firm[name].min():.2f} to {firm[name].max():.2f}, "
            f"and is clearly positive in {positive} of the {len(firm)}."
        )
    if "flag" in done and (shrunk := len(done) - len(firm)):
        sentences.append(
            f"M4 is not read in {counted(shrunk, 'setting')}, where it has too few flips or is "
            "separated, so that a prior sets its values."
        )
    yield " ".join(sentences)
    if "attractors" in done:
        yield f"The number of clear attractors of x is {_tally(done.attractors)}."


def _several(values: Any) -> list[Any]:
    return list(dict.fromkeys(values)) if isinstance(values, list | tuple | range) else [values]


def check_robustness(
    log: Log | Table | Sequence[Table],
    anchors: StanceTable,
    windows: Sequence[Length],
    steps: Sequence[Length],
    min_weights: Sequence[MinWeight],
    **options: Any,
) -> Robustness:
    """Read a log once, then import and fit it under every combination of the settings."""
    weights = [check_min_weight(weight) for weight in _several(min_weights)]
    grid = list(product(_several(windows), _several(steps), weights))
    check_limit("cells", len(grid))
    times = {parse_lengths(window, step)[2] for window, step, _ in grid}
    if times not in ({"dates"}, {"numbers"}):
        raise SwaysimError("Give at least one window, step and threshold, and not `--window all`.")
    importing = {name: options.pop(name) for name in _IMPORT_OPTIONS if name in options}
    reading, _ = split_options(options, already_read=isinstance(log, Log))
    importing |= {name: value for name, value in options.items() if name not in reading}
    if not isinstance(log, Log):
        log = read_log(log, times=times.pop(), **reading)

    rows, curves, notices = [], [], []
    with progress("Settings", len(grid), "setting") as bar:
        for window, step, weight in grid:
            setting = {"window": length_text(window), "step": length_text(step)}
            setting["min_weight"] = str(weight)
            try:
                dataset = import_log(
                    log, anchors, window=window, step=step, min_weight=weight, **importing
                )
                row, curve = _measure(dataset)
            except SwaysimError as reason:
                rows.append(setting | {"left_out": str(reason)})
            else:
                rows.append(setting | row | {"left_out": ""})
                curves.append(curve.assign(**setting))
                notices.append(data_notices(dataset))
            bar.update()
    if not curves:
        raise SwaysimError(f"No setting gave a result. {rows[0]['left_out']}")
    table = pd.DataFrame(rows).astype({"clear_gain": "boolean"})
    counts = table.columns.intersection(["users", "steps", "transitions", "flips", "attractors"])
    table = table.astype(dict.fromkeys(counts, "Int64")).assign(left_out=table.pop("left_out"))
    always = tuple(text for text in notices[0] if all(text in others for others in notices))
    drift = pd.concat([curve for curve in curves if len(curve)] or curves, ignore_index=True)
    return Robustness(table, drift, tuple(_findings(table)), always)
