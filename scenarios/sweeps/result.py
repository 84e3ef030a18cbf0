"""A finished sweep, as its folder holds it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from swaysim.abm.errors import SwaysimError
from swaysim.abm.files.folders import Location, read_manifest, verify
from swaysim.abm.files.tables import write_csv
from swaysim.scenarios.sweeps.storage.folder import RESULTS, STATE, read_header
from swaysim.scenarios.sweeps.storage.parts import PART
from swaysim.scenarios.sweeps.storage.records import joined

_TABLES = ("cells", "sensitivity", "doses")
_SENTENCES = f"{STATE}/sentences.json"


@dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    """A finished sweep.

    Attributes:
        folder: Where it is.
        cells: A row a cell, as in `cells.csv`.
        sensitivity: How much each key matters. Empty for a search, and for a grid of one key.
        doses: The smallest doses that a search found. Empty for other designs.
        notices: What to know before reading the results.
        findings: The main results in plain sentences.
    """

    folder: Path
    cells: pd.DataFrame
    sensitivity: pd.DataFrame
    doses: pd.DataFrame
    notices: list[str]
    findings: list[str]

    def __repr__(self) -> str:
        return "\n".join([f"<Sweep of {len(self.cells):,} cells>", *self.notices, *self.findings])

    @property
    def failed(self) -> pd.DataFrame:
        """The cells that failed, each with its `error`."""
        return self.cells[self.cells["error"].notna()]

    def trajectories(self, cells: int | Iterable[int] | None = None) -> pd.DataFrame:
        """What `run` gives as `trajectories`, with `cell`: for these cells, or for all of them."""
        _, checksums = read_manifest(self.folder) or ("", {})
        files = [
            n for n in checksums if Path(n).parent == Path(RESULTS) and PART.fullmatch(Path(n).name)
        ]
        verify(self.folder, "sweep", files)
        chosen = self.cells.set_index("cell")["replicates"]
        if cells is not None:
            wanted = list(dict.fromkeys(cells if isinstance(cells, Iterable) else [cells]))
            if unknown := [cell for cell in wanted if cell not in chosen.index]:
                raise SwaysimError(f"The sweep has no cell {unknown[0]!r}. See `.cells`.")
            chosen = chosen.loc[wanted]
        filters = [("cell", "in", pa.array(chosen.index, pa.int64()))]
        tables = [pq.read_table(self.folder / name, filters=filters) for name in files]
        if not tables:
            return pd.DataFrame(columns=["cell", "arm", "replicate", "step"])
        table = joined(tables).to_pandas()
        table = table[table["replicate"] < table["cell"].map(chosen)]
        # Batches finish in any order, but each keeps its cell's arms in theirs.
        order = table.groupby(["cell", "arm"], sort=False).ngroup()
        table = table.assign(order=order).sort_values(["cell", "order", "replicate", "step"])
        return table.drop(columns="order").reset_index(drop=True)


def write_tables(sweep: Sweep, folder: Path) -> None:
    """Write the CSV files, and the copies with types that `load_sweep` reads."""
    for name in _TABLES:
        table = getattr(sweep, name)
        table.to_parquet(folder / STATE / f"{name}.parquet", index=False)
        if len(table.columns):
            write_csv(table, folder / f"{name}.csv")
    sentences = {"notices": sweep.notices, "findings": sweep.findings}
    (folder / _SENTENCES).write_text(json.dumps(sentences, indent=1), "utf-8")


def load_sweep(path: Location) -> Sweep:
    """Open the folder of a sweep, as it was when it last finished."""
    folder = Path(path).absolute()
    if read_header(folder) and not read_manifest(folder):
        raise SwaysimError(f"The sweep in '{folder}' has not finished. Run it again to go on.")
    files = {name: f"{STATE}/{name}.parquet" for name in _TABLES}
    verify(folder, "sweep", [*files.values(), _SENTENCES])
    tables = {name: pd.read_parquet(folder / file) for name, file in files.items()}
    return Sweep(folder, **tables, **json.loads((folder / _SENTENCES).read_bytes()))
