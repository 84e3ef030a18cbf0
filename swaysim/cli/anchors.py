"""The `anchors` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from swaysim.abm.errors import SwaysimError
from swaysim.cli import log_options as log
lazy from swaysim.abm.files.tables import write_csv
lazy from swaysim.calibration.opinions.communities import suggest_anchors

app = typer.Typer()


@app.command()
@log.with_reading_options
def anchors(
    files: log.Files,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A new CSV file to fill the stances into.")
    ] = None,
    communities: Annotated[int, typer.Option(help="How many communities to list.")] = 6,
    top: Annotated[int, typer.Option(help="How many accounts to list from each.")] = 15,
    **options: Any,
) -> None:
    """List each community's most retweeted accounts, to label as anchors."""
    if out is not None and out.exists():
        raise SwaysimError(f"'{out}' exists, and may hold your labels. Choose another --out.")
    table = suggest_anchors(files, communities=communities, top=top, **options)
    for (community, size), rows in table.groupby(["community", "size"]):
        shown = rows.drop(columns=["stance", "community", "size"])
        print(f"Community {community}: {size:,} accounts")
        print(shown.to_string(index=False, formatters={"inside": "{:.0%}".format}), end="\n\n")
    if out is None:
        print("Add --out FILE to save this list as an anchors file to fill in.")
        return
    out.parent.mkdir(parents=True, exist_ok=True)
    partial = out.with_name(f".{out.name}.swaysim-work")
    try:
        write_csv(table, partial)
        partial.replace(out)
    finally:
        partial.unlink(missing_ok=True)
    print(f"Fill in the stances that you know in '{out}', then give it to `import log --anchors`.")
