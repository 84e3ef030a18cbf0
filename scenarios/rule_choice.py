"""The `[rule]` table: a rule by name, with a fit, values, or both."""

from typing import Annotated, Any, Self

from pydantic import (
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationInfo,
    model_validator,
)

from swaysim.abm.errors import suggest
from swaysim.abm.rules.base import RULES, Rule
from swaysim.scenarios.values import Number, Value, beside_file
lazy from swaysim.calibration.fits.fit import ORIGINS


def described(value: Any) -> Any:
    """A value as JSON. An object that was given from Python can only be named."""
    if isinstance(value, Value):
        return value.model_dump(mode="json", exclude_none=True)
    if isinstance(value, Rule):
        return {"model": value.name, **value.values()}
    return value if value is None or isinstance(value, str) else repr(value)


def _fit(value: Any, info: ValidationInfo) -> Any:
    if isinstance(value, str) or hasattr(value, "__fspath__"):
        return beside_file(value, info)
    if value is None or hasattr(value, "dataset_hash"):
        return value
    raise ValueError(f"must be the path of a fit folder, not {value!r}")


class RuleChoice(Value):
    """A rule. Any other key is one of its parameters, and overrides the fit at every step."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Number] = Field(init=False)

    model: str | None = None
    """The rule's name. In `rule_change`, leave it out to change only the values."""
    fit: Annotated[
        Any, PlainValidator(_fit, json_schema_input_type=str | None), PlainSerializer(described)
    ] = None
    """A fit folder. With neither this nor a value for each parameter, the rule is fitted."""
    pooled: bool = False
    """Use the pooled coefficients, and not each step's own."""
    corrected: bool | None = None
    """Use the fit that allows for readout noise. By default, as the fit advises."""
    draws: bool = True
    """Draw each replicate's coefficients from the fit's uncertainty."""

    @property
    def values(self) -> dict[str, float]:
        """The parameters that are set."""
        return {key.removesuffix("_"): value for key, value in (self.model_extra or {}).items()}

    @property
    def needs_fit(self) -> bool:
        """Whether the values alone leave the rule open, and data can fill it in."""
        kind = RULES[self.model or ""]
        return kind.fitted and (kind.build is None or bool(kind.missing(self.values)))

    @model_validator(mode="before")
    @classmethod
    def _known_parameters(cls, given: Any) -> Any:
        if isinstance(given, dict):
            name = given.get("model")
            kinds = [RULES[name]] if isinstance(name, str) else RULES.values()
            known = [*cls.model_fields, *{key: 0 for kind in kinds for key in kind.parameters}]
            for key in given:
                if key.removesuffix("_") not in known:
                    owner = f"rule {name} has" if name else "there is"
                    raise ValueError(f"{owner} no key '{key}'. {suggest(key, known)}")
            if isinstance(name, str):
                return given | {"model": RULES[name].name}
        return given

    @model_validator(mode="after")
    def _values_in_range(self) -> Self:
        if self.model is not None:
            RULES[self.model].check(self.values)
            if self.fit is not None and not RULES[self.model].fitted:
                raise ValueError(f"rule {self.model} is not fitted from data, so it takes no fit")
        return self


def as_choice(rule: RuleChoice | Rule) -> RuleChoice | Rule:
    """A rule that a fit handed out, as the table that asks that fit for it."""
    if isinstance(rule, RuleChoice):
        return rule
    return RuleChoice(**ORIGINS[rule]) if rule in ORIGINS else rule


def _rule(value: Any, info: ValidationInfo) -> Any:
    if isinstance(value, Rule):
        return value
    table = {"model": value} if isinstance(value, str) else value
    return RuleChoice.model_validate(table, context=info.context)


def _as_given(rule: RuleChoice | Rule) -> Any:
    """With no defaults filled in, since a key that is left out is the main rule's."""
    if isinstance(rule, Rule):
        return described(rule)
    return rule.model_dump(mode="json", exclude_none=True, exclude_unset=True)


AnyRule = Annotated[
    RuleChoice | Rule,
    PlainValidator(_rule, json_schema_input_type=RuleChoice),
    PlainSerializer(_as_given),
]
