"""From a log and anchors to a dataset: windows, threshold, readout, then the filter on users."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import fields
from inspect import signature
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.data.network import Network
from swaysim.abm.errors import SwaysimError, suggest
from swaysim.abm.files.folders import Location, check_writable
from swaysim.calibration.importing.anchoring import (
    doubt_anchors,
    match_anchors,
    match_labels,
)
from swaysim.calibration.importing.losses import check_losses, check_transitions
from swaysim.calibration.importing.threshold import (
    MinWeight,
    among,
    check_min_weight,
    has_tie,
    one_way,
    window_graphs,
)
from swaysim.calibration.importing.windows import (
    Length,
    Windows,
    cut_windows,
    length_text,
    parse_lengths,
    spread,
)
from swaysim.calibration.opinions.readout import read_opinions
from swaysim.calibration.opinions.settings import ReadoutSettings
from swaysim.calibration.reading import MAX_BAD
from swaysim.calibration.reading.direction import check_anchors
from swaysim.calibration.reading.log import Log, read_log
from swaysim.calibration.reading.sources import Table, name_of
from swaysim.calibration.reading.stances import StanceTable, read_stances


def import_log(
    log: Log | Table | Sequence[Table],
    anchors: StanceTable,
    out: Location | None = None,
    *,
    positive: object = None,
    window: Length = "21d",
    step: Length = "7d",
    min_weight: MinWeight = "median",
    min_windows: int = 5,
    directed: bool = False,
    labels: StanceTable | None = None,
    synthetic: bool = False,
    **options: Any,
) -> Dataset:
    """Cut a log into windows, and read each user's opinion from each window's graph.

    Args:
        log: A file or a DataFrame, several of them, or what `read_log` returned.
        anchors: Users of known stance: a file or DataFrame of `user,stance`, or a mapping.
        out: A folder to save the dataset to. With one, an interrupted `node2vec` readout resumes.
        positive: The stance that counts as +1. By default the larger number or the later word.
        window: A window's length, such as `21d`, a plain number, or `all` for a single window.
        step: How far each window starts after the one before.
        min_weight: Keep ties of at least this weight, or with `median` those above the median.
        min_windows: Keep users who have a tie in at least this many windows, and all anchors.
        directed: Let a retweeter listen to the author only, and not the other way too.
        labels: Outside labels to compare the opinions with, shaped like `anchors`.
        synthetic: Mark the data as generated. A log from `synth` is marked without this.
        **options: The options of `read_log`, such as `source` or `since`, and the fields of
            `ReadoutSettings`, such as `method` or `seed`.
    """
    reading, readout = split_options(options, already_read=isinstance(log, Log))
    times, min_weight = parse_lengths(window, step)[2], check_min_weight(min_weight)
    if not isinstance(min_windows, Integral) or min_windows < 1:
        raise SwaysimError(f"--min-windows must be a whole number from 1 up, not {min_windows}.")
    if out is not None:
        check_writable(out, "dataset")
    max_bad = reading.get("max_bad", MAX_BAD)
    stances = read_stances(anchors, "anchors", max_bad)
    sides = stances.sides(positive)
    outside = None if labels is None else read_stances(labels, "labels", max_bad)
    if not isinstance(log, Log):
        log = read_log(log, times=times, **reading)
    anchoring = match_anchors(stances, sides, log.accounts)
    if log.unsure:
        check_anchors(log.source, log.target, anchoring.spins, log.unsure)
    labelled, unlabelled = match_labels(outside, anchoring, log.accounts) if outside else (None, [])

    windows = cut_windows(log, window, step)
    self_retweets, retweets = int(np.count_nonzero(log.source == log.target)), len(log)
    log = log.without_rows()
    graphs, sizes = window_graphs(windows, min_weight)
    min_windows = 1 if times == "none" else int(min_windows)
    presence = np.zeros(windows.accounts, np.int16)
    for tied in map(has_tie, graphs):
        presence += tied
    kept = (presence >= min_windows) | (anchoring.spins != 0)
    settings = {
        "window": length_text(window),
        "step": length_text(step),
        "min_weight": min_weight,
        "min_windows": min_windows,
        "directed": bool(directed),
        "positive": sides.positive,
        "anchors": name_of(anchors),
        "labels": None if labels is None else name_of(labels),
    }
    unwindowed = {"in a last, partial window": windows.late, "between windows": windows.between}
    dropped = {
        "rows": log.dropped | unwindowed,
        "self_retweets": self_retweets,
        "ties": sum(size["ties_before"] - size["ties"] for size in sizes),
        "accounts_without_tie": int(np.count_nonzero(~kept & (presence == 0))),
        "accounts_in_few_windows": int(np.count_nonzero(~kept & (presence > 0))),
    }
    record = {
        "source": "log",
        "settings": settings | log.settings | readout.record(),
        **anchoring.record(),
        "retweets": retweets,
        "accounts": windows.accounts,
        "dropped": dropped,
        "windows": sizes,
    }
    losses = check_losses(record, others=np.count_nonzero(kept & (anchoring.spins == 0)))

    resume = None if out is None else _resume_folder(out)
    opinions = read_opinions(graphs, anchoring.spins, readout, labels=labelled, resume=resume)
    x = opinions.x.compress(kept, axis=1)
    y = None if opinions.y is None else opinions.y.compress(kept, axis=1)
    record["quality"] = json.loads(opinions.quality.to_json(orient="records", double_precision=15))
    check_transitions(x, anchoring.spins[kept], opinions.warnings)
    warnings = [*opinions.warnings, *doubt_anchors(opinions.doubtful, log.accounts)]
    warnings += [*losses, *anchoring.warnings, *log.warnings, *unlabelled]
    del opinions

    dataset = Dataset(
        users=log.users[kept],
        x=x,
        y=y,
        network=_network(windows, graphs, kept, directed),
        timeline=windows.timeline,
        anchors=anchoring.spins[kept],
        handles=None if log.handles is None else log.handles[kept],
        retweets=windows.retweets(np.argsort(~kept, kind="stable"), log.users[~kept]),
        directed=bool(directed),
        synthetic=bool(synthetic or log.synthetic),
        warnings=tuple(warnings),
        provenance=record,
    )
    if out is not None:
        dataset.save(out)
        shutil.rmtree(_resume_folder(out), ignore_errors=True)
    return dataset


def _network(
    windows: Windows, graphs: list[csr_array], kept: np.ndarray, directed: bool
) -> Network:
    """The graphs among the kept accounts. This empties `graphs`, lest they be held twice."""
    waiting = dict(enumerate(graphs))
    graphs.clear()

    def among_kept(step: int) -> csr_array:
        graph = waiting.pop(step)
        return among(one_way(windows.counts(step), graph) if directed else graph, kept)

    return Network.of(spread(among_kept, len(windows), windows.events.sum()))


def split_options(
    options: dict[str, Any], already_read: bool
) -> tuple[dict[str, Any], ReadoutSettings]:
    """Sort `import_log`'s further options into those of `read_log` and those of the readout."""
    for_reading = signature(read_log).parameters.keys() - {"files", "times"}
    for_readout = {setting.name for setting in fields(ReadoutSettings)}
    for name in options.keys() - for_reading - for_readout:
        known = [*signature(import_log).parameters, *for_reading, *for_readout]
        raise SwaysimError(f"import_log has no option '{name}'. {suggest(name, known)}")
    reading = {name: options[name] for name in options.keys() & for_reading}
    if already_read and reading:
        raise SwaysimError(f"This log is already read. Give '{min(reading)}' to read_log.")
    return reading, ReadoutSettings(
        **{name: options[name] for name in options.keys() & for_readout}
    )


def _resume_folder(out: Location) -> Path:
    folder = Path(out).resolve()
    return folder.with_name(f".{folder.name}.swaysim-resume")
