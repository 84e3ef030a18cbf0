"""A dataset as CSV files, which `import panel` reads back."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.data.exchange import ID_COLUMNS, Columns, anchor_frame, edge_rows, opinion_rows
from swaysim.abm.data.storage import as_dataset
from swaysim.abm.files.folders import Location, output_folder
from swaysim.abm.files.tables import escape, write_csv
from swaysim.abm.progress import progress
from swaysim.abm.threads import thread_map
from swaysim.calibration.importing.info import info
from swaysim.calibration.reading import SYNTHETIC_NOTE
from swaysim.calibration.reading.cells import matches, to_arrow

_CELLS_FOR_THREADS = 1_000_000


def export(dataset: Dataset | Location, out: Location) -> Path:
    """Write `opinions.csv`, `edges.csv`, `anchors.csv`, `steps.csv` and any `handles.csv`."""
    dataset = as_dataset(dataset)
    ids = to_arrow(escape(pd.Series(dataset.users))).cast(pa.string())
    with output_folder(out, "export") as folder:
        for name, rows_of in (("opinions", opinion_rows), ("edges", edge_rows)):
            _write_steps(dataset, rows_of, ids, folder / f"{name}.csv")
        write_csv(anchor_frame(dataset), folder / "anchors.csv")
        write_csv(info(dataset).steps, folder / "steps.csv")
        if dataset.handles is not None:
            handles = pd.DataFrame({"user": dataset.users, "handle": dataset.handles})
            write_csv(handles, folder / "handles.csv")
        if dataset.synthetic:
            (folder / SYNTHETIC_NOTE).write_text("This data is synthetic.\n", "utf-8")
    return Path(out)


def _write_steps(
    dataset: Dataset, rows_of: Callable[[Dataset, int], Columns], ids: pa.Array, file: Path
) -> None:
    """A step at a time through Arrow: `write_csv` would hold and escape every row."""
    quoting = "needed" if matches(ids, '[,"\r\n]').any() else "none"
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style=quoting, batch_size=8192)

    def text_of(step: int) -> pa.Buffer:
        rows, text = rows_of(dataset, step), pa.BufferOutputStream()
        if not step:
            text.write(f"{','.join(rows)}\n".encode())
        named = {name: ids.take(rows[name]) for name in rows.keys() & ID_COLUMNS}
        if "weight" in rows and np.array_equal(
            counts := rows["weight"].astype(int), rows["weight"]
        ):
            rows["weight"] = counts  # integers are far quicker to spell
        pyarrow.csv.write_csv(pa.table(rows | named), text, options)
        return text.getvalue()

    each = partial(thread_map, streaming=True) if dataset.x.size > _CELLS_FOR_THREADS else map
    with file.open("wb") as stream, progress(f"Writing {file.name}", dataset.n_steps) as bar:
        for text in each(text_of, range(dataset.n_steps)):
            stream.write(text)
            bar.update()
