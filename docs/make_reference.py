"""Writes the JSON Schema of scenario files, and the reference that is made from it."""

import json
from pathlib import Path

import swaysim
from swaysim.abm.limits import LIMITS
from swaysim.abm.metrics import CORE, METRICS
from swaysim.abm.rules.base import RULES
from swaysim.scenarios.interventions.base import INTERVENTIONS, Intervention

INTRODUCTION = """# Scenario reference

Every key of a scenario file. [Scenarios](scenarios.md) explains how they work together, and
[Sweeps](sweeps.md) covers `[sweep]`. `make reference` writes this page from the declarations.

For completion in an editor with TOML schema support, run `swaysim schema > scenario.schema.json`
and start the file with the line `#:schema ./scenario.schema.json`. The same
[schema](scenario.schema.json) is here.
"""
WORDS = {"integer": "whole number", "string": "text", "boolean": "true or false", "object": "table"}


def describe(schema):
    """A JSON Schema type in a few words."""
    if "anyOf" in schema:
        options = (describe(option) for option in schema["anyOf"] if option.get("type") != "null")
        return " or ".join(dict.fromkeys(options))
    if values := schema.get("enum") or ("const" in schema and [schema["const"]]):
        return ", ".join(f"`{json.dumps(value)}`" for value in values)
    kind = {"array": "list"}.get(schema.get("type"), schema.get("type", "object"))
    low, high = schema.get("minimum"), schema.get("maximum")
    if low is None or low < -1000:
        return WORDS.get(kind, kind)
    return WORDS.get(kind, kind) + (
        f", {low:g} to {high:,g}" if high and high <= 1e5 else f" ≥ {low:g}"
    )


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    cells = ((" ".join(str(cell).split()).replace("|", "\\|") for cell in line) for line in lines)
    return "".join(f"| {' | '.join(line)} |\n" for line in cells)


def keys(title, schema, skip=(), summary=None):
    rows = []
    for key, entry in schema["properties"].items():
        if key not in skip:
            default = entry.get("default")
            shown = (
                ""
                if default in (None, "", []) or isinstance(default, dict)
                else f"`{json.dumps(default)}`"
            )
            shown = "required" if key in schema.get("required", ()) else shown
            rows.append([f"`{key}`", describe(entry), shown, entry.get("description", "")])
    summary = summary or schema["description"]
    return f"{title}\n\n{summary}\n\n{table(['key', 'type', 'default', 'meaning'], rows)}"


def parameters(kind):
    return ", ".join(
        f"`{name}`" + ("" if entry.default is None else f" = {entry.default:g}")
        for name, entry in kind.parameters.items()
    )


def reference(schema):
    tables, shared = schema["$defs"], list(Intervention.model_fields)
    rules = [[f"`{k.name}`", k.summary, parameters(k), "yes" * k.fitted] for k in RULES.values()]
    metrics = [[f"`{m.name}`", m.summary, "yes" * (m.name in CORE)] for m in METRICS.values()]
    parts = [
        INTRODUCTION,
        keys("## Top level", schema),
        keys("## `dataset` as a preset", tables["Preset"]),
        keys("## `dataset` as a graph", tables["Graph"]),
        keys("## `[rule]`", tables["RuleChoice"]),
        table(["model", "what it does", "parameters", "can be fitted"], rules),
        keys("## `[[interventions]]`", Intervention.model_json_schema()),
        *(
            keys(f"### `{name}`", tables[kind.__name__], shared)
            for name, kind in INTERVENTIONS.items()
        ),
        keys("## `targets`", tables["Selector"]),
        keys("## `when`", tables["Trigger"]),
        keys("## `[[arms]]`", tables["Arm"]),
        keys("## `[[groups]]`", tables["Group"]),
        "## Metrics\n\n" + table(["metric", "meaning", "always recorded"], metrics),
        "## Limits\n\nPast these, swaysim refuses at once.\n\n"
        + table(["what", "at most"], [[what, f"{most:,}"] for what, most in LIMITS.items()]),
    ]
    return "\n".join(parts)


if __name__ == "__main__":
    text, folder = swaysim.json_schema(), Path(__file__).parent
    (folder / "scenario.schema.json").write_text(text, "utf-8")
    (folder / "reference.md").write_text(reference(json.loads(text)), "utf-8")
