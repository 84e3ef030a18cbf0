"""The report of a run: the effect in a sentence, then what it rests on."""

from functools import partial
from pathlib import Path

import pandas as pd

from swaysim.scenarios.files import as_table
from swaysim.scenarios.result import Result
from swaysim.scenarios.scenario import BASELINE
from swaysim.scenarios.wording import number, rule_sentence, ties_sentence, when
from swaysim.viz.report.page import write_page
from swaysim.viz.report.section import Plot, Section, Table
from swaysim.viz.run import figures

_BANDS = "Lines are means, and bands hold 95% of the replicates."
_SHOWN = ("kind", "name", "start")  # these keys have columns of their own
_VARIED = {
    "rule": "Rule",
    "causal share": "Causal share c of influence",
    "ties": "Ties",
    "fit": "Fit",
}


def _effect_table(rows: pd.DataFrame, *keys: str) -> pd.DataFrame:
    signed = partial(number, signed=True)
    ends = zip(rows["low"], rows["high"], strict=True)
    return rows[list(keys)].assign(
        **{
            "last effect": rows["effect"].map(signed),
            "95% of replicates": [f"{signed(low)}\xa0to\xa0{signed(high)}" for low, high in ends],
            "Monte Carlo error": rows["mc_error"].map(number),
        }
    )


def _magnetization(result: Result) -> Section:
    panels = [partial(figures.trajectories, result, "magnetization")]
    reading = f"The mean spin of each arm's own humans. {_BANDS}"
    parts: list[Plot | Table] = [Plot("magnetization", reading, panels, columns=1)]
    if result.plan.arms:
        reading = (
            "Each arm less the baseline, on the same noise and on the humans present in both: "
            f"removing someone does not count as persuading them. {_BANDS}"
        )
        panels = [partial(figures.effects, result, "magnetization")]
        parts.append(Plot("effect", reading, panels, columns=1))
        rows = result.summary[result.summary["against"] == BASELINE]
        rows = rows[(rows["peak"] != 0) | (rows["metric"] == "magnetization")]
        table = _effect_table(rows, *["arm"] * (len(result.plan.arms) > 1), "metric")
        table["peak"] = rows["peak"].map(partial(number, signed=True))
        table["steps to recover"] = rows["time_to_recover"]
        caption = (
            "Effects at the last step, where there are any. “composition” is what removals add to "
            "an arm's own magnetization, and “active” is the change in the number of humans. An "
            "effect has recovered once it stays under a tenth of its peak."
        )
        parts.append(Table(caption, table))
    return Section("Magnetization and effects", parts)


def _contrasts(result: Result) -> list[Section]:
    table = result.summary
    rows = table[(table["against"] != BASELINE) & (table["metric"] == "magnetization")]
    caption = "The magnetization in one arm less that in another, on the humans present in both."
    section = Section(
        "Arms against each other", [Table(caption, _effect_table(rows, "arm", "against"))]
    )
    return [section] if len(rows) else []


def _other_metrics(result: Result) -> Section:
    plan = result.plan
    names = ["flip_rate", "mean_x", *(m for m in plan.scenario.metrics if m != "magnetization")]
    names += [f"magnetization[{group.name}]" for group in plan.groups]
    panels = [partial(figures.trajectories, result, name) for name in dict.fromkeys(names)]
    parts = [Plot("metrics", f"Each arm over its own humans. {_BANDS}", panels)]
    if plan.dataset.n_steps > 1:
        flips, entries, exits = (number(v, signed=True) for v in result.turnover().iloc[-1])
        reading = (
            f"Over the baseline, flips change the magnetization by {flips}, entries by {entries} "
            f"and exits by {exits}. Who enters and who leaves is as in the data."
        )
        if result.reference["observed"].isna().any():
            reading += " The change across a step with nobody present is left out."
        parts.append(Plot("turnover", reading, [partial(figures.turnover, result)], columns=1))
    return Section("Other metrics", parts)


def _reach(result: Result) -> Section:
    rows = []
    for (arm, name), reach in result.reach.groupby(["arm", "intervention"], sort=False):
        each = next(each for each in result.plan.interventions(arm) if each.name == name)
        settings = {k: v for k, v in as_table(each).items() if k not in _SHOWN and v != {}}
        started = reach["started"].dropna()
        first = when(result.plan, int(started.min())) if len(started) else "never"
        if each.when and len(started):
            first += f" or later, in {len(started):,} of {len(reach):,} replicates"
        text = ", ".join(f"{key} = {_short(value)}" for key, value in settings.items())
        counts = (round(reach[column].mean()) for column in ("humans", "bots"))
        rows.append((arm, name, f"{each.kind}: {text}", first, *counts))
    table = pd.DataFrame(rows, columns=["arm", "name", "what", "from", "humans", "bots"])
    caption = "The mean number of accounts reached at any step. reached.parquet lists the users."
    return Section("What was done", [Table(caption, table)])


def _short(value: object) -> str:
    """A setting as text, with long lists cut."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_short(part)}" for key, part in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_short, value[:3])) + (", …]" if len(value) > 3 else "]")
    return str(getattr(value, "name", value))


def _sensitivity(result: Result) -> Section:
    table, parts = result.sensitivity, list[str | Plot | Table]()
    settings = table.groupby("varied")["setting"].nunique()
    varied = [(name, label) for name, label in _VARIED.items() if settings.get(name, 0) > 1]
    if varied:
        reading = (
            "The last effect under other assumptions, on the same noise; * marks this run's. Bars "
            "hold 95% of up to 16 replicates. With a causal share c, only that share of a change "
            "in what users hear moves them: like-minded people also choose each other. What a "
            "removal does to their persistence stays."
        )
        panels = [partial(figures.variants, result, *pair) for pair in varied]
        parts.append(Plot("sensitivity", reading, panels))
    errors = result.uncertainty
    if len(errors):
        caption = (
            "Standard deviations of the last effect between replicates: in all, from chance alone "
            "(coefficients held at their estimates), and from the fit's uncertainty. More "
            "replicates shrink only the Monte Carlo error of the mean."
        )
        parts.append(
            Table(caption, errors.apply(lambda c: c if c.name == "arm" else c.map(number)))
        )
    for row in result.extrapolation.itertuples():
        parts.append(
            f"In the arm “{row.arm}”, {row.share_outside:.1%} of treated users, counted at each "
            "step, lie outside the range that the fit saw."
        )
    return Section("How sure is this?", parts, None if parts else "There is nothing to vary.")


def write_report(result: Result, folder: Path) -> None:
    """Write `report.html` and `figures/`."""
    plan, scenario = result.plan, result.plan.scenario
    sections = [_magnetization(result), *_contrasts(result)]
    if plan.arms:
        sections.append(_reach(result))
        if scenario.sensitivity:
            sections.append(_sensitivity(result))
    sections.append(_other_metrics(result))
    about = (
        f"{plan.dataset.n_users:,} users, {plan.steps} steps, {scenario.replicates:,} replicates, "
        f"seed {scenario.seed}. {rule_sentence(plan)} {ties_sentence(plan)}"
    )
    findings = [*result.findings, *(result.doubts if scenario.sensitivity else ())]
    write_page(folder, scenario.name, result.notices, findings, about, sections)
