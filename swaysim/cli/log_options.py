"""The options of every command that reads a log. Each is a parameter of `read_log`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

_BY = "by name or position from 1"

Files = Annotated[
    list[Path],
    Argument(
        metavar="FILE", help="CSV, TSV, space-separated, Parquet or JSON Lines, gzipped or not."
    ),
]
Source = Annotated[str | None, Option(metavar="COL", help=f"Who retweets or listens, {_BY}.")]
Target = Annotated[str | None, Option(metavar="COL", help="Whom they retweet or listen to.")]
Time = Annotated[str | None, Option(metavar="COL", help="The column of times.")]
Weight = Annotated[str | None, Option(metavar="COL", help="How many times a row counts.")]
Tweet = Annotated[str | None, Option(metavar="COL", help="The retweet's own id, to find repeats.")]
Dates = Annotated[
    str | None, Option(metavar="ORDER", help="day-first or month-first, for dates like 01/02/2020.")
]
Since = Annotated[str | None, Option("--from", metavar="DATE", help="The first day to keep.")]
Until = Annotated[str | None, Option(metavar="DATE", help="The last day to keep.")]
Exclude = Annotated[Path | None, Option(metavar="FILE", help="Accounts to leave out, one a line.")]
MaxBad = Annotated[float, Option(metavar="SHARE", help="The share of rows that may be unusable.")]
