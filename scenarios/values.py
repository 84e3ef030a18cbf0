"""Frozen, validated values, and plain messages for what they refuse."""

import re
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from swaysim.abm.errors import SwaysimError, suggest

if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass
else:  # so that nothing breaks if Pydantic moves it
    ModelMetaclass = type(BaseModel)


def _no_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"must be a number, not {str(value).lower()}")
    return value


def _spin(value: Any) -> Any:
    return int(value) if value in ("-1", "1", "+1") else value


def _when(value: Any) -> Any:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, str):
        return value
    if isinstance(value, bool) or not hasattr(value, "__int__") or not 0 <= value == value // 1:
        raise ValueError(f"must be a step, counted from 0, or a date, not {value!r}")
    return int(value)


def beside_file(path: str, info: ValidationInfo) -> str:
    """A path in a scenario file is relative to that file."""
    return str(Path((info.context or {}).get("folder", ""), Path(path).expanduser()).absolute())


NUMERIC = BeforeValidator(_no_boolean)  # goes last, so that a range before it reaches the schema
Number = Annotated[float, NUMERIC]
Whole = Annotated[int, NUMERIC]
Share = Annotated[float, Field(ge=0, le=1), NUMERIC]
Count = Annotated[int, Field(ge=0, le=10**9), NUMERIC]
Steps = Annotated[int, Field(ge=1, le=10**6), NUMERIC]
Spin = Annotated[Literal[-1, 1], BeforeValidator(_spin)]
When = Annotated[int | str, BeforeValidator(_when)]
Location = Annotated[
    str,
    BeforeValidator(lambda v: str(v) if isinstance(v, Path) else v),
    AfterValidator(beside_file),
]
Name = Annotated[str, Field(min_length=1, max_length=200)]


class _Refusing(ModelMetaclass):
    """Makes a value that is built in Python fail as one in a file does."""

    def __call__(cls, /, **keys: Any) -> Any:
        try:
            return super().__call__(**keys)
        except ValidationError as error:
            raise SwaysimError(f"{cls.__name__}: {explain(error)}") from None


class Value(BaseModel, metaclass=_Refusing):
    """A frozen table of a scenario file. A key that it does not know is refused with a hint."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and cls.model_config["extra"] == "forbid":
            for key in given:
                if key not in cls.model_fields:
                    raise ValueError(f"there is no key '{key}'. {suggest(key, cls.model_fields)}")
        return given


def explain(error: ValidationError) -> str:
    """The first thing that is wrong, as one sentence that starts with its key."""
    problem = error.errors()[0]
    key = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in problem["loc"]).lstrip(".")
    given, expected = problem["input"], problem.get("ctx", {}).get("expected", "")
    if problem["type"] == "missing":
        return f"{key} is missing."
    if problem["type"] == "value_error":
        text = str(problem["ctx"]["error"])
    elif problem["type"] == "literal_error" and isinstance(given, str) and "'" in expected:
        choices = re.findall(r"'(.*?)'", expected)
        text = f"'{given}' is not a choice. {suggest(given, choices)}"
    elif problem["type"] == "tuple_type" and isinstance(given, Mapping):
        text = f"must be a list of tables: write [[{problem['loc'][-1]}]], with two brackets"
    elif problem["type"] == "tuple_type":
        text = f"must be a list in brackets, such as [{given!r}]"
    elif problem["type"] == "model_type":
        text = f"must be a table, such as {{ key = value }}, not {given!r}"
    else:
        text = f"{problem['msg'].replace('Input should', 'must')}, not {given!r}"
    text = text if text.endswith((".", "?")) else f"{text}."
    return f"{key}: {text}" if key else text
