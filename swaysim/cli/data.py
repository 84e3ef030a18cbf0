"""The `import`, `info`, `export` and `fetch` commands."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from swaysim.abm.errors import SwaysimError
from swaysim.calibration.reading import MAX_BAD
from swaysim.cli import log_options as log
lazy from swaysim import data

app = typer.Typer()
importing = typer.Typer(help="Make a dataset from a log or a panel.", no_args_is_help=True)
app.add_typer(importing, name="import")

Folder = Annotated[Path, Argument(metavar="DATASET", help="A dataset folder.")]
Out = Annotated[Path, Option(metavar="DATASET", help="The dataset folder to write.")]
Positive = Annotated[
    str | None,
    Option(metavar="STANCE", help="The side that is +1. Default: the larger, or the later word."),
]
Directed = Annotated[
    bool, Option("--directed", help="The source listens to the target, but not the other way.")
]


@importing.command("log")
@log.with_readout_options
@log.with_reading_options
def import_log(
    files: log.Files,
    out: Out,
    anchors: Annotated[
        Path | None, Option(metavar="FILE", help="Users of known stance: user,stance.  [required]")
    ] = None,
    positive: Positive = None,
    window: Annotated[
        str, Option(metavar="LENGTH", help="Such as 21d or 12h, a plain number, or all.")
    ] = "21d",
    step: Annotated[str, Option(metavar="LENGTH", help="From one window to the next.")] = "7d",
    min_weight: Annotated[
        str, Option(metavar="N|median", help="Keep ties of at least N, or above the median.")
    ] = "median",
    min_windows: Annotated[int, Option(help="Keep users with a tie in this many windows.")] = 5,
    directed: Directed = False,
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="Outside labels to compare the opinions with.")
    ] = None,
    **options: Any,
) -> None:
    """Cut a retweet log into windows, and read each user's opinion in each."""
    if anchors is None:
        raise SwaysimError(
            "--anchors is missing: a file of user,stance for some users of each camp. "
            "`swaysim anchors FILE...` lists accounts to label."
        )
    dataset = data.import_log(
        files,
        anchors,
        out,
        positive=positive,
        window=window,
        step=step,
        min_weight=min_weight,
        min_windows=min_windows,
        directed=directed,
        labels=labels,
        **options,
    )
    typer.echo(f"{data.info(dataset)}\n\nWrote {out}.")


@importing.command("panel")
def import_panel(
    file: Annotated[Path, Argument(metavar="FILE", help="A row for each user and time.")],
    out: Out,
    edges: Annotated[
        Path | None,
        Option(metavar="FILE", help="Ties: source, target, optionally time and weight."),
    ] = None,
    user: Annotated[
        str | None, Option(metavar="COL", help="The column of users, by name or position from 1.")
    ] = None,
    time: log.Time = None,
    opinion: Annotated[str | None, Option(metavar="COL", help="Numbers, or two words.")] = None,
    neutral: Annotated[
        str | None, Option(metavar="VALUE", help="The middle of the scale, which is subtracted.")
    ] = None,
    positive: Positive = None,
    source: log.Source = None,
    target: log.Target = None,
    edge_time: Annotated[
        str | None, Option(metavar="COL", help="The edges' column of times.")
    ] = None,
    weight: log.Weight = None,
    anchors: Annotated[
        Path | None, Option(metavar="FILE", help="Users who hold their stance: user,stance.")
    ] = None,
    directed: Directed = False,
    dates: log.Dates = None,
    max_bad: log.MaxBad = MAX_BAD,
) -> None:
    """Make a dataset from opinions that were measured elsewhere."""
    dataset = data.import_panel(
        file,
        edges,
        out,
        user=user,
        time=time,
        opinion=opinion,
        neutral=neutral,
        positive=positive,
        source=source,
        target=target,
        edge_time=edge_time,
        weight=weight,
        anchors=anchors,
        directed=directed,
        dates=dates,
        max_bad=max_bad,
    )
    typer.echo(f"{data.info(dataset)}\n\nWrote {out}.")


@app.command()
def info(dataset: Folder) -> None:
    """Show what a dataset holds, how it was made, and how far its opinions can be trusted."""
    typer.echo(data.info(dataset))


@app.command()
def export(
    dataset: Folder, out: Annotated[Path, Option(metavar="DIR", help="The folder to write.")]
) -> None:
    """Write a dataset's opinions and edges as CSV."""
    files = sorted(file.name for file in data.export(dataset, out).glob("*.csv"))
    typer.echo(f"Wrote {', '.join(files)} to {out}.")


@app.command()
def fetch(
    name: Annotated[str, Argument(metavar="NAME", help="conover-2010")],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The folder to write. Default: NAME.")
    ] = None,
    url: Annotated[
        str | None, Option("--url", metavar="URL", help="A mirror of the source's folder.")
    ] = None,
) -> None:
    """Download a public retweet log, check it, and write it with anchors."""
    fetched = data.fetch(name, out, url=url)
    typer.echo(
        f"{fetched.credit}\n\nWrote {fetched.log}, {fetched.anchors} and {fetched.labels}. The "
        "papers' defaults are too strict for a log this small. Import it with --window 7d "
        "--min-weight 1 --min-windows 1."
    )
