"""The `synth` command."""

from pathlib import Path
from typing import Annotated

import typer

from swaysim.calibration.synthetic.recipes import PRESETS, Recipe
lazy from swaysim.calibration.synthetic import presets
lazy from swaysim.calibration.wording import counted

app = typer.Typer()


@app.command()
def synth(
    preset: Annotated[str, typer.Argument(help=f"One of: {', '.join(PRESETS)}.")],
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    users: Annotated[int, typer.Option(help="Users over all steps.")] = Recipe.users,
    steps: Annotated[int, typer.Option(help="Three-week windows, a week apart.")] = Recipe.steps,
    seed: Annotated[int, typer.Option(help="The same seed gives the same data.")] = Recipe.seed,
) -> None:
    """Generate a synthetic retweet log, its anchors, and a dataset of the true opinions."""
    made = presets.synth(preset, users, steps, seed, out)
    retweets = sum(int(week.times.sum()) for week in made.weeks)
    anchors = int(abs(made.dataset.anchors).sum())
    typer.echo(
        f"Wrote {retweets:,} synthetic retweets among {users:,} users to {out / 'log.csv'}, "
        f"{anchors} anchors to {out / 'anchors.csv'}, and the true opinions of "
        f"{counted(steps, 'step')} to {out / 'dataset'}."
    )
