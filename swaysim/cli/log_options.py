"""The options of every command that reads a log, or opinions from one."""

from collections.abc import Callable
from dataclasses import Field, fields
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from swaysim.calibration.opinions.settings import ReadoutSettings
from swaysim.calibration.reading import MAX_BAD

Command = Callable[..., None]

Files = Annotated[
    list[Path],
    Argument(
        metavar="FILE", help="CSV, TSV, space-separated, Parquet or JSON Lines, compressed or not."
    ),
]
Source = Annotated[
    str | None, Option(metavar="COL", help="Who retweets or listens, by name or position from 1.")
]
Target = Annotated[str | None, Option(metavar="COL", help="Whom they retweet or listen to.")]
Time = Annotated[str | None, Option(metavar="COL", help="The column of times.")]
Weight = Annotated[str | None, Option(metavar="COL", help="How many times a row counts, or none.")]
Tweet = Annotated[str | None, Option(metavar="COL", help="The retweet's own id, to find repeats.")]
Type = Annotated[
    str | None, Option(metavar="COL", help="Tells retweets from mentions, replies and quotes.")
]
KeepTypes = Annotated[
    str | None, Option(metavar="A,B", help="The types of rows to keep. Default: retweets.")
]
Dates = Annotated[
    str | None, Option(metavar="ORDER", help="day-first or month-first, for dates like 01/02/2020.")
]
Since = Annotated[str | None, Option("--from", metavar="DATE", help="The first day to keep.")]
Until = Annotated[str | None, Option(metavar="DATE", help="The last day to keep.")]
Exclude = Annotated[Path | None, Option(metavar="FILE", help="Accounts to leave out, one a line.")]
MaxBad = Annotated[float, Option(metavar="SHARE", help="The share of rows that may be unusable.")]


def _adding(*options: tuple[str, Any, Any]) -> Callable[[Command], Command]:
    """Give a command's `**options` flags, each as a name, a type and a default."""

    def add(command: Command) -> Command:
        own = [p for p in signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]
        added = [
            Parameter(name, Parameter.KEYWORD_ONLY, annotation=kind, default=default)
            for name, kind, default in options
        ]
        vars(command)["__signature__"] = signature(command).replace(parameters=own + added)
        command.__annotations__ = {p.name: p.annotation for p in own + added}
        return command

    return add


def _readout_flag(setting: Field) -> tuple[str, Any, Any]:
    choices = "|".join(setting.metadata.get("choices", ())) or None
    option = Option(setting.default, help=setting.metadata["help"], metavar=choices)
    return setting.name, setting.type, option


with_readout_options = _adding(*map(_readout_flag, fields(ReadoutSettings)))
with_reading_options = _adding(
    ("source", Source, None),
    ("target", Target, None),
    ("time", Time, None),
    ("weight", Weight, None),
    ("tweet", Tweet, None),
    ("type", Type, None),
    ("keep_types", KeepTypes, None),
    ("dates", Dates, None),
    ("since", Since, None),
    ("until", Until, None),
    ("exclude", Exclude, None),
    ("max_bad", MaxBad, MAX_BAD),
)
