"""How commands print their findings."""

from collections.abc import Iterable
from textwrap import fill

import typer


def say(paragraphs: Iterable[str], *last: str) -> None:
    """Print wrapped paragraphs, then the last lines as they are, since those hold paths."""
    typer.echo("\n\n".join([*(fill(text, 100) for text in paragraphs), "\n".join(last)]))
