"""Scenario files: reading, changing a key, writing, and the shipped examples."""

import json
import re
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any, Union

import tomli_w
from pydantic import BaseModel, TypeAdapter, ValidationError

from swaysim.abm.errors import SwaysimError, suggest
from swaysim.abm.registry import load_installed_plugins
from swaysim.abm.rules.base import RULES
from swaysim.scenarios.interventions.base import INTERVENTIONS
from swaysim.scenarios.scenario import Scenario
from swaysim.scenarios.values import explain

EXAMPLES = Path(str(files("swaysim.scenarios") / "examples"))
PATH_KEYS = ("dataset", "fit", "file")
MAX_BYTES = 20_000_000

ScenarioLike = Scenario | Mapping[str, Any] | str | PathLike[str]


def examples() -> dict[str, Path]:
    """The shipped scenario files, by name."""
    return {file.stem: file for file in sorted(EXAMPLES.glob("*.toml"))}


def _read(source: str | PathLike[str]) -> tuple[dict[str, Any], Path]:
    file = Path(source)
    if not file.is_file():
        if str(source) not in examples():
            nearby = [str(other) for other in file.parent.glob("*.toml")]
            hint = suggest(source, [*nearby, *examples()])
            raise SwaysimError(f"'{source}' is neither a scenario file nor an example. {hint}")
        file = examples()[str(source)]
    if file.stat().st_size > MAX_BYTES:
        raise SwaysimError(f"'{file}' is over {MAX_BYTES:,} bytes, so it is not a scenario file.")
    try:
        text = file.read_text("utf-8-sig")
        return {"name": file.stem} | tomllib.loads(text), file.parent
    except UnicodeDecodeError:
        raise SwaysimError(f"'{file}' is not UTF-8 text. Save it as UTF-8.") from None
    except ValueError as error:
        # Escapes show what is hard to see, such as a no-break space or curly quotes.
        lines = (text.split("\n")[int(n) - 1] for n in re.findall(r"at line (\d+)", str(error)))
        shown = "".join(f" That line is {line[:100]!a}." for line in lines)
        raise SwaysimError(f"'{file}' is not valid TOML: {error}.{shown}") from None


def load_scenario(source: ScenarioLike, changes: Mapping[str, Any] | None = None) -> Scenario:
    """A checked scenario from a file, an example's name, a dictionary or another scenario.

    Args:
        source: Paths in a file are relative to it, and all others to the working directory.
        changes: New values by dotted key, such as `{"rule.beta": 2, "bots.share": 0.1}`. A key can
            start with the name of an intervention, arm or group.
    """
    if isinstance(source, Scenario) and not changes:
        return source
    table, folder = (
        _read(source) if isinstance(source, str | PathLike) else (as_table(source), Path())
    )
    for key, value in (changes or {}).items():
        is_path = isinstance(value, str) and key.rpartition(".")[2] in PATH_KEYS
        # A path that is typed beside the working directory means that one, if it is there.
        key = re.sub(r"\[(\d+)\]", r".\1", key)  # as messages spell it: interventions[0].share
        _set(table, key, str(Path(value).absolute()) if is_path and Path(value).exists() else value)
    try:
        return Scenario.model_validate(table, context={"folder": folder})
    except ValidationError as error:
        where = f"In '{source}': " if isinstance(source, str | PathLike) else ""
        raise SwaysimError(where + explain(error)) from None


def as_table(value: Any) -> Any:
    """The keys that were set, as new dictionaries and lists. Python objects stay as they are."""
    if isinstance(value, BaseModel):
        kept = value.model_fields_set | {"kind"}
        return {key: as_table(part) for key, part in value if key in kept and part is not None}
    if isinstance(value, Mapping):
        return {key: as_table(part) for key, part in value.items()}
    return [as_table(part) for part in value] if isinstance(value, list | tuple) else value


def _named(table: dict[str, Any]) -> dict[str, list[dict[str, Any]]]:
    """The tables that a key can start with: interventions, arms and groups, at any depth."""
    found: dict[str, list[dict[str, Any]]] = {}
    for section in ("interventions", "arms", "groups"):
        for part in table.get(section, []) if isinstance(table.get(section), list) else []:
            if isinstance(part, dict):
                found.setdefault(str(part.get("name", part.get("kind"))), []).append(part)
                for name, inner in _named(part).items():
                    found.setdefault(name, []).extend(inner)
    return found


def _set(table: Any, key: str, value: Any, top: bool = True) -> None:
    head, _, rest = key.partition(".")
    if isinstance(table, list):
        if not (head.isdigit() and int(head) < len(table) and rest):
            raise SwaysimError(f"'{key}' needs a position from 0 to {len(table) - 1}, then a key.")
        return _set(table[int(head)], rest, value, top=False)
    named = _named(table)
    for name in sorted(named, key=len, reverse=True):
        if key.startswith(f"{name}.") and not (top and name in Scenario.model_fields):
            inner, parts = key.removeprefix(f"{name}."), named[name]
            # An arm is often named after its one intervention, whose keys it does not have.
            own = inner.partition(".")[0] in ("extends", "interventions", name)
            for part in [part for part in parts if ("kind" in part) != own] or parts:
                _set(part, inner, value, top=False)
            return None
    if top and head not in Scenario.model_fields:
        hint = suggest(head, [*Scenario.model_fields, *named])
        raise SwaysimError(f"The scenario has no key or intervention '{head}'. {hint}")
    if not rest:
        table.pop({"share": "count", "count": "share"}.get(head), None)  # one dose, not two
        table[head] = value
        return None
    if head == "rule" and isinstance(table.get(head, "M4" if top else None), str):
        table[head] = {"model": table.get(head, "M4")}
    if not isinstance(table.setdefault(head, {}), dict | list):
        raise SwaysimError(f"'{head}' is not a table here, so it has no key '{rest}'.")
    return _set(table[head], rest, value, top=False)


def parse_change(text: str) -> tuple[str, Any]:
    """`KEY=VALUE` from the command line. The value is TOML, or else plain text."""
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise SwaysimError(f"--set takes KEY=VALUE, such as bots.share=0.1, not '{text}'.")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except ValueError:
        return key.strip(), value.strip()


def to_toml(scenario: Scenario) -> str:
    """A scenario as the text of a file that gives the same run."""
    try:
        return tomli_w.dumps(as_table(scenario))
    except TypeError:
        raise SwaysimError(
            "This scenario holds a Python object. Save the dataset or fit, and give its folder."
        ) from None


def new_scenario(file: str | PathLike[str], example: str = "starter") -> None:
    """Copy a shipped example to start from, and never over an existing file."""
    path = Path(file)
    if example not in examples():
        raise SwaysimError(f"There is no example '{example}'. {suggest(example, examples())}")
    if path.exists():
        raise SwaysimError(f"'{file}' exists already. Choose another name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as stream:
        stream.write(examples()[example].read_bytes())


def json_schema() -> str:
    """The JSON Schema of scenario files, with every registered rule and intervention."""
    load_installed_plugins()
    kinds: Any = Union[tuple(INTERVENTIONS.values())]  # noqa: UP007
    schema, any_kind = Scenario.model_json_schema(), TypeAdapter(kinds).json_schema()
    tables = schema["$defs"]
    tables |= any_kind.pop("$defs")
    for owner in (schema, tables["Arm"]):
        owner["properties"]["interventions"]["items"] = any_kind
    for kind in INTERVENTIONS.values():
        required = set(tables[kind.__name__]["required"]) - {"start"} | {"kind"}
        needs_start = [{"required": ["start"]}, {"required": ["when"]}]
        tables[kind.__name__] |= {"required": sorted(required), "anyOf": needs_start}
    tables["RuleChoice"]["properties"]["model"]["examples"] = list(RULES)
    draft = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(draft | schema, indent=1, ensure_ascii=False) + "\n"
