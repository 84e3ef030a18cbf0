"""A dataset as CSV files, which `import panel` reads back."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.data.exchange import ID_COLUMNS, Columns, anchor_frame, edge_rows, opinion_rows
from swaysim.abm.data.storage import as_dataset
from swaysim.abm.files.folders import Location, output_folder
from swaysim.abm.files.tables import escape, write_csv
from swaysim.abm.progress import progress
from swaysim.calibration.importing.info import step_table
from swaysim.calibration.reading import SYNTHETIC_NOTE
from swaysim.calibration.reading.cells import matches, to_arrow


def export(dataset: Dataset | Location, out: Location) -> Path:
    """Write `opinions.csv`, `edges.csv`, `anchors.csv`, `steps.csv` and any `handles.csv`."""
    dataset = as_dataset(dataset)
    ids = to_arrow(escape(pd.Series(dataset.users))).cast(pa.string())
    with output_folder(out, "export") as folder:
        for name, rows_of in (("opinions", opinion_rows), ("edges", edge_rows)):
            _write_steps(partial(rows_of, dataset), dataset.n_steps, ids, folder / f"{name}.csv")
        write_csv(anchor_frame(dataset), folder / "anchors.csv")
        write_csv(step_table(dataset), folder / "steps.csv")
        if dataset.handles is not None:
            handles = pd.DataFrame({"user": dataset.users, "handle": dataset.handles})
            write_csv(handles, folder / "handles.csv")
        if dataset.synthetic:
            (folder / SYNTHETIC_NOTE).write_text("This data is synthetic.\n", "utf-8")
    return Path(out)


def _write_steps(rows_of: Callable[[int], Columns], steps: int, ids: pa.Array, file: Path) -> None:
    """A step at a time through Arrow: `write_csv` would hold and escape every row."""
    quoting = "needed" if matches(ids, '[,"\r\n]').any() else "none"
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style=quoting)
    with file.open("wb") as stream, progress(f"Writing {file.name}", steps) as bar:
        for step in range(steps):
            rows = rows_of(step)
            if not step:
                stream.write(f"{','.join(rows)}\n".encode())
            table = pa.table(
                rows | {name: ids.take(rows[name]) for name in rows.keys() & ID_COLUMNS}
            )
            pyarrow.csv.write_csv(table, stream, options)
            bar.update()
