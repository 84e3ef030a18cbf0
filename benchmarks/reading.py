"""Reading a log and cutting it into thresholded windows, beside pandas.

All logs are synthetic, with 19-digit ids and a year of times.
"""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from scipy.sparse import coo_array
from timing import best_of, compare

from swaysim import synth
from swaysim.calibration.importing.threshold import window_graphs
from swaysim.calibration.importing.windows import cut_windows
from swaysim.data import export, import_panel, read_log, to_frames

START, DAY = 1_546_300_800, 86_400


def make_log(retweets, users, seed):
    """Two camps with heavy-tailed fame. Most retweets repeat one of a user's lasting ties."""
    rng = np.random.default_rng(seed)
    ids = pa.array(10**18 + rng.choice(10**17, users, replace=False))
    source = (users * rng.random(retweets // 8) ** 2).astype(np.int32)
    fame = (users // 2 * rng.random(len(source)) ** 5).astype(np.int32)
    target = 2 * fame + (source + (rng.random(len(source)) < 0.02)) % 2
    tie = (len(source) * rng.random(retweets) ** 2).astype(np.int32)
    times = np.sort(rng.integers(START, START + 365 * DAY, retweets))
    log = pa.table(
        {"source": ids.take(source[tie]), "target": ids.take(target[tie]), "time": times}
    )
    return log, pd.DataFrame({"user": ids[:50].to_pylist(), "stance": ["a", "b"] * 25})


def ours(file):
    graphs, _ = window_graphs(cut_windows(read_log(file)), "median")
    return [graph.nnz // 2 for graph in graphs]


def numbered(log):
    """What both peers start with: ids as codes, pairs in order, and rows sorted by day."""
    codes, users = pd.factorize(pd.concat([log["source"], log["target"]]))
    source, target = codes.reshape(2, -1)
    when = log["time"]
    when = pd.to_datetime(when, utc=True, unit="s" if when.dtype.kind == "i" else None)
    table = pd.DataFrame(
        {
            "low": np.minimum(source, target),
            "high": np.maximum(source, target),
            "day": (when - when.min().normalize()).dt.days.to_numpy(),
        }
    )
    table = table[table["low"] != table["high"]].sort_values("day", kind="stable")
    starts = np.arange(0, table["day"].iloc[-1] - 19, 7)
    bounds = zip(*table["day"].searchsorted([starts, starts + 21]), strict=True)
    return [table.iloc[first:last] for first, last in bounds], len(users)


def with_pandas(read, file):
    """Thresholded edge lists. Unlike ours, they are not yet symmetric matrices."""
    windows, users = numbered(read(file))
    counts = [(rows["low"] * users + rows["high"]).value_counts(sort=False) for rows in windows]
    return [len(ties[ties > ties.median()]) for ties in counts]


def with_scipy(read, file):
    """pandas to read, and sparse matrices to count."""
    windows, users = numbered(read(file))
    sizes = []
    for rows in windows:
        ties = coo_array((np.ones(len(rows)), (rows["low"], rows["high"])), (users, users)).tocsr()
        ties.data[ties.data <= np.median(ties.data)] = 0
        ties.eliminate_zeros()
        sizes.append((ties + ties.T).nnz // 2)
    return sizes


def side_by_side(folder):
    text = {"source": "string[pyarrow]", "target": "string[pyarrow]"}
    plain = partial(pd.read_csv, dtype=text)
    # pandas' own pyarrow engine would read ids as numbers first, and turn 007 into 7.
    options = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(text, pa.string()))

    def arrow(file):
        table = pyarrow.csv.read_csv(file, convert_options=options)
        return table.to_pandas(types_mapper={pa.string(): pd.StringDtype("pyarrow")}.get)

    def run(work, file, *peers, repeats=1):
        expected, took = ours(file), best_of(partial(ours, file), max(2, repeats))
        for name, peer, read, target in peers:
            results = []
            theirs = best_of(lambda: results.append(peer(read, file)), repeats)  # noqa: B023
            assert results[0] == expected
            compare(f"read and window {work}", took, name, theirs, target)

    seed = time.time_ns()
    csv_peers = ("pandas", with_pandas, plain, 3), ("PyArrow, pandas, SciPy", with_scipy, arrow, 2)
    log, _ = make_log(3_200_000, 70_000, seed)
    pyarrow.csv.write_csv(log, folder / "log.csv")
    run("3.2 M retweets, CSV", folder / "log.csv", *csv_peers, repeats=2)

    frame = log.to_pandas().astype(text)
    frame.to_parquet(folder / "log.parquet")
    run("3.2 M, Parquet", folder / "log.parquet", ("pandas", with_pandas, pd.read_parquet, 3))

    log, _ = make_log(1_000_000, 30_000, seed)
    frame = log.to_pandas().astype(text).sample(frac=1)
    frame["time"] = np.datetime_as_string(frame["time"].to_numpy("datetime64[s]"), timezone="UTC")
    frame.to_csv(
        folder / "iso.csv.gz", index=False, compression={"method": "gzip", "compresslevel": 1}
    )
    run("1 M, unsorted, ISO times, gzip", folder / "iso.csv.gz", *csv_peers)

    frame.to_json(folder / "log.jsonl", orient="records", lines=True)
    lines = partial(pd.read_json, lines=True, dtype=text)
    run("1 M, JSON Lines", folder / "log.jsonl", ("pandas", with_pandas, lines, 3))

    pyarrow.csv.write_csv(make_log(60_000, 5_000, seed)[0], folder / "small.csv")
    run("60,000, CSV", folder / "small.csv", csv_peers[0], repeats=10)


def panel_with_pandas(folder):
    ids = dict.fromkeys(["user", "source", "target"], "string[pyarrow]")
    panel = pd.read_csv(folder / "opinions.csv", dtype=ids, usecols=["user", "step", "x"])
    edges = pd.read_csv(folder / "edges.csv", dtype=ids)
    x = panel.pivot(index="step", columns="user", values="x")
    source, target = (x.columns.get_indexer(edges[end]) for end in ("source", "target"))
    graphs = [
        coo_array(
            (rows["weight"], (source[rows.index], target[rows.index])), (x.shape[1],) * 2
        ).tocsr()
        for _, rows in edges[(source >= 0) & (target >= 0)].groupby("step")
    ]
    return x, [graph + graph.T for graph in graphs]


def panels(folder):
    dataset, out = synth("climate", users=50_000).dataset, folder / "export"
    frames = to_frames(dataset)
    size = f"{len(frames.opinions) / 1e6:.1f} M opinions and {len(frames.edges) / 1e6:.1f} M ties"
    theirs = best_of(
        lambda: [table.to_csv(folder / "peer.csv", index=False) for table in frames], 1
    )
    compare(f"export {size}", best_of(partial(export, dataset, out)), "pandas", theirs)
    took = best_of(partial(import_panel, out / "opinions.csv", out / "edges.csv"))
    compare(
        "import them as a panel", took, "pandas, SciPy", best_of(partial(panel_with_pandas, out))
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        side_by_side(Path(scratch))
        panels(Path(scratch))
