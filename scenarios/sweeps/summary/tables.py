"""From each replicate's last values to a row a cell."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from swaysim.scenarios.effects import spread
from swaysim.scenarios.paired import Row
from swaysim.scenarios.scenario import BASELINE
from swaysim.scenarios.sweeps.design.labels import Label
from swaysim.scenarios.sweeps.design.spec import Cell, Spec
from swaysim.scenarios.sweeps.storage.parts import Parts

_ENDINGS = {"effect": "", "low": "_low", "high": "_high", "mc_error": "_error"}


class Summaries:
    """Each cell's mean, band and Monte Carlo error, for each arm.

    Args:
        parts: The saved results.
        replicates: How many replicates to use, by the cell's number. 0 leaves a cell empty.
        metric: What is analysed besides the magnetization.
    """

    def __init__(self, parts: Parts, replicates: np.ndarray, metric: str) -> None:
        self.replicates, self.metric = replicates, metric
        names = list(dict.fromkeys(["magnetization", metric, f"effect {metric}"]))
        shape = len(replicates), replicates.max(initial=0)
        values: dict[tuple[str, str], np.ndarray] = defaultdict(lambda: np.full(shape, np.nan))
        for table in parts.finals(["cell", "arm", "replicate", *names]):
            cell, replicate = table["cell"].to_numpy(), table["replicate"].to_numpy()
            arms = table["arm"].combine_chunks().dictionary_encode()
            for code, arm in enumerate(arms.dictionary.to_pylist()):
                rows = (arms.indices.to_numpy() == code) & (replicate < replicates[cell])
                for name in set(names) & set(table.column_names):
                    values[arm, name][cell[rows], replicate[rows]] = table[name].to_numpy()[rows]
        self.arms = {arm for arm, _ in values}
        self._rows = {key: self._spread(table) for key, table in values.items()}

    def _spread(self, values: np.ndarray) -> Row:
        row = self._empty()
        for count in np.unique(self.replicates[self.replicates > 0]):
            cells = self.replicates == count
            for name, column in spread(values[cells, :count]).items():
                row[name][cells] = column
        return row

    def _empty(self) -> Row:
        return {name: np.full(len(self.replicates), np.nan) for name in _ENDINGS}

    def of(self, arm: str, name: str) -> Row:
        """What `spread` gives for a metric, or for `effect METRIC`."""
        return self._rows.get((arm, name)) or self._empty()


def _column(labels: Sequence[Label]) -> pd.Series:
    """Labels as they are if all are of one kind, and else as text."""
    mixed = len({(isinstance(name, str), isinstance(name, bool)) for name in labels}) > 1
    return pd.Series(list(map(str, labels)) if mixed else labels)


def outcome_table(
    spec: Spec, cells: Mapping[Cell, int], summaries: Summaries, arm: str
) -> pd.DataFrame:
    """What is analysed, for each cell of the design.

    `value` is the arm's last value, `baseline` the baseline's and `effect` their paired difference.
    """
    numbers, metric = list(cells.values()), summaries.metric
    columns = {
        "replicates": summaries.replicates,
        "baseline": summaries.of(BASELINE, metric)["effect"],
    }
    for prefix, name in (("value", metric), ("effect", f"effect {metric}")):
        columns |= {prefix + _ENDINGS[key]: part for key, part in summaries.of(arm, name).items()}
    keys = dict(zip(spec.keys, map(_column, zip(*cells, strict=True)), strict=True))
    measured = {name: column[numbers] for name, column in columns.items()}
    return pd.DataFrame(keys | {"cell": numbers, "labels": pd.Series(list(cells))} | measured)


def cell_table(
    spec: Spec,
    names: Sequence[str],
    cells: Mapping[Cell, int],
    summaries: Summaries,
    arms: Sequence[str],
    errors: Mapping[int, str],
) -> pd.DataFrame:
    """`cells.csv`: the design's cells, and earlier ones that have results.

    `names` are all cells' names by number, and the first of `arms` is the one that is analysed.
    """
    labels = {number: spec.named(cell) for cell, number in cells.items()}
    earlier = set(np.flatnonzero(summaries.replicates).tolist()) - labels.keys()
    labels |= {number: json.loads(names[number]) for number in earlier}
    numbers = sorted(labels)
    arms = list(dict.fromkeys([*arms, *sorted(summaries.arms)]))
    columns = {"replicates": summaries.replicates}
    for metric in ("magnetization", summaries.metric):
        for arm in dict.fromkeys([BASELINE, *arms]):
            columns[f"{metric}_{arm}"] = summaries.of(arm, metric)["effect"]
    for arm in dict.fromkeys([arms[0], *(arm for arm in arms if arm != BASELINE)]):
        ending = "" if arm == arms[0] else f"_{arm}"
        effects = summaries.of(arm, f"effect {summaries.metric}")
        columns |= {name + ending: column for name, column in effects.items()}
    table = {"cell": numbers} | {k: _column([labels[n][k] for n in numbers]) for k in spec.keys}
    table |= {name: column[numbers] for name, column in columns.items() if name not in table}
    if earlier:
        table["in_design"] = [number not in earlier for number in numbers]
    return pd.DataFrame(table | {"error": pd.Series(map(errors.get, numbers), dtype="string")})
