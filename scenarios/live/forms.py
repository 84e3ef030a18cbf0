"""A form for each registered intervention, made from its schema, and how one is read back."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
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

FieldType = Literal["choice", "flag", "text", "list", "value", "table"]
Section = Literal["what", "who", "when"]
_TYPES: dict[str, FieldType] = {"boolean": "flag", "string": "text", "array": "list"}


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
    type: FieldType
    choices: tuple[str, ...] = ()
    default: str = ""  # what an empty field stands for
    initial: str = ""
    required: bool = False
    section: Section = "what"


def _schema_of(entry: dict, tables: dict) -> dict:
    """What a key's value must be, apart from null. It is empty if there are several forms."""
    options = [each for each in entry.get("anyOf", [entry]) if each.get("type") != "null"]
    schema = options[0] if len(options) == 1 else {}
    return tables[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema


def _field(kind: str, key: str, entry: dict, schema: dict, required: bool) -> Field:
    choices = tuple(map(str, schema.get("enum", _REGISTRIES.get(key, ()))))
    value = None if key == "targets.by" else entry.get("default")  # each kind has its own
    default = "" if value is None else str(value).lower() if type(value) is bool else str(value)
    section, initial = _section(key), ""
    if section == "what" and not default:
        suggested = {"count": "10"} if kind == "hub_removal" else _SUGGESTED
        initial = choices[0] if required and choices else suggested.get(key, "")
    about = " ".join(entry.get("description", "").replace("`", "").split())
    read_as = "choice" if choices else _TYPES.get(schema.get("type", ""), "value")
    return Field(key, about, read_as, choices, default, initial, required, section)


def _section(key: str) -> Section:
    head = key.partition(".")[0]
    if head in ("targets", "control"):
        return "who"
    return "when" if head in Intervention.model_fields else "what"


@cache
def form(kind: type[Intervention]) -> tuple[Field, ...]:
    """The fields of an intervention. The keys of an inner table are dotted, as in `targets.by`."""
    whole, name = kind.model_json_schema(), kind.model_fields["kind"].default
    required = set(whole.get("required", ())) - {"start"}

    def fields(table: dict, prefix: str) -> Iterator[Field]:
        for own, entry in table.get("properties", {}).items():
            key, schema = prefix + own, _schema_of(entry, whole.get("$defs", {}))
            if key in _HIDDEN or "const" in schema:
                continue
            if "properties" not in schema:
                yield _field(name, key, entry, schema, key in required)
            elif not prefix:
                yield from fields(schema, f"{key}.")
        if table.get("additionalProperties"):
            yield Field(f"{prefix}values", "Parameters, such as beta = 2, h = 0.1", "table")

    return tuple(fields(whole, ""))


def read_value(text: str) -> Any:
    """Typed text as a scenario file would read it, or else as it is."""
    return parse_change("value=" + text.replace("−", "-"))[1]  # the page itself writes −


def _read(field: Field, text: str) -> Any:
    if field.type == "text":
        return text
    if field.type == "list":
        return [item for item in re.split(r"[\s,;\[\]\"]+", text) if item]
    if field.type != "table":
        return read_value(text)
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
