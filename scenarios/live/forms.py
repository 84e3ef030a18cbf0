"""A form for each registered intervention, made from its schema, and how one is read back."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from pydantic import ValidationError

from swaysim.abm.errors import SwaysimError
from swaysim.abm.metrics import METRICS
from swaysim.abm.rules.base import RULES
from swaysim.scenarios.files import parse_change
from swaysim.scenarios.interventions.base import INTERVENTIONS, Intervention
from swaysim.scenarios.values import explain

# The first two name files, which a page must not make the server open. The rest are redundant.
_HIDDEN = ("targets.file", "rule.fit", "kind", "camp")
_REGISTRIES: dict[str, Mapping[str, Any]] = {"rule.model": RULES, "when.metric": METRICS}
_SUGGESTED = {"share": "0.05", "strength": "0.5", "field": "0.5"}
OTHER_KEYS = "values"  # the field for a table's keys that its schema leaves open


class FieldError(SwaysimError):
    """A refused value. `field` is the key of the field to show it beside, or empty."""

    def __init__(self, message: str, field: str = "") -> None:
        super().__init__(message)
        self.field = field


@dataclass(frozen=True)
class Field:
    """One input. A `value` is read as in a scenario file, and a `table` as its `key = value`s."""

    key: str
    help: str
    type: Literal["choice", "flag", "text", "list", "value", "table"]
    choices: tuple[str, ...] = ()
    default: str = ""  # what an empty field stands for
    initial: str = ""
    required: bool = False
    section: Literal["what", "who", "when"] = "what"


def _fields(table: dict, tables: dict, prefix: str = "") -> Iterator[Field]:
    for name, entry in table.get("properties", {}).items():
        key = prefix + name
        options = [each for each in entry.get("anyOf", [entry]) if each.get("type") != "null"]
        only = options[0] if len(options) == 1 else {}
        only = tables[only["$ref"].rpartition("/")[2]] if "$ref" in only else only
        if key in _HIDDEN or "const" in only:
            continue
        if "properties" in only:
            if not prefix:
                yield from _fields(only, tables, f"{key}.")
            continue
        choices = tuple(map(str, only.get("enum", _REGISTRIES.get(key, ()))))
        types: dict[Any, Any] = {"boolean": "flag", "string": "text", "array": "list"}
        default = None if key == "targets.by" else entry.get("default")  # each kind has its own
        yield Field(
            key,
            " ".join(entry.get("description", "").replace("`", "").split()),
            "choice" if choices else types.get(only.get("type"), "value"),
            choices,
            ""
            if default is None
            else str(default).lower()
            if type(default) is bool
            else str(default),
            required=not prefix and name in table.get("required", ()) and name != "start",
        )
    if table.get("additionalProperties"):
        yield Field(prefix + OTHER_KEYS, "Parameters, such as beta = 2, h = 0.1", "table")


def _placed(field: Field, kind: str) -> Field:
    head = field.key.partition(".")[0]
    if head in ("targets", "control"):
        return replace(field, section="who")
    if head in Intervention.model_fields:
        return replace(field, section="when")
    suggested = {"count": "10"} if kind == "hub_removal" else _SUGGESTED
    first_choice = field.choices[0] if field.required and field.choices else ""
    return replace(
        field, initial=first_choice or suggested.get(field.key, "") * (not field.default)
    )


def form(kind: type[Intervention]) -> tuple[Field, ...]:
    """The fields of an intervention. The keys of an inner table are dotted, as in `targets.by`."""
    schema = kind.model_json_schema()
    name = kind.model_fields["kind"].default
    return tuple(_placed(field, name) for field in _fields(schema, schema.get("$defs", {})))


def read_value(text: str) -> Any:
    """Typed text as a scenario file would read it, or else as it is."""
    return parse_change(f"value={text}")[1]


def _read(field: Field, text: str) -> Any:
    if field.type == "text":
        return text
    if field.type == "list":
        return [item for item in re.split(r"[\s,;\[\]\"]+", text) if item]
    if field.type != "table":
        return read_value(text.replace("−", "-"))
    if isinstance(table := read_value(f"{{{text}}}"), dict) and "fit" not in table:
        return table
    raise FieldError("Write each parameter as name = number, with commas between.", field.key)


def read_form(kind: str, texts: Mapping[str, str]) -> dict[str, Any]:
    """What was typed, as an intervention's table. Empty fields keep their defaults."""
    table: dict[str, Any] = {"kind": kind}
    for field in form(INTERVENTIONS[kind]):
        if text := texts.get(field.key, "").strip():
            outer, _, name = field.key.rpartition(".")
            inner, value = table.setdefault(outer, {}) if outer else table, _read(field, text)
            inner |= value if field.type == "table" else {name: value}
    return table


def _suspects(text: str, table: Mapping[str, Any], keys: list[str]) -> Iterator[str]:
    """The keys that a sentence may be about, the likeliest first."""
    words = re.findall(r"\w+", text)
    yield from (key for key in ("start", "end") if text.lstrip("'").startswith(f"{table.get(key)}"))
    yield from (key for word in words for key in keys if key.rpartition(".")[2] == word)
    if "targets" in words and isinstance(table.get("targets"), Mapping):
        yield from (f"targets.{key}" for key in reversed(list(table["targets"])))


def blame(message: str, table: Mapping[str, Any]) -> FieldError:
    """An error for the field that a message starts with, or else for the one that it is about."""
    keys = [field.key for field in form(INTERVENTIONS[table["kind"]])]
    where, _, text = message.partition(": ")
    where = where.partition("[")[0].removesuffix(" is missing.")
    inner = [key for key in keys if key.startswith(f"{where.partition('.')[0]}.")]
    if where in keys:
        field = where
    elif inner:
        field = next(_suspects(text, {}, inner), inner[-1])
    else:
        text = message
        field = next(_suspects(text, table, [key for key in keys if "." not in key]), "")
    return FieldError(text[:1].upper() + text[1:] or "This needs a value.", field)


def checked(table: Mapping[str, Any]) -> Intervention:
    """The intervention that a table stands for."""
    try:
        return INTERVENTIONS[table["kind"]].model_validate(table)
    except ValidationError as error:
        raise blame(explain(error), table) from None
