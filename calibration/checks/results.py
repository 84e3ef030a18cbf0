"""What the checks found, as plain values. Importing this loads neither pandas nor Numba."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import numpy as np
lazy import pandas as pd

from swaysim.abm.rules.heat_bath import PERSISTENCE, HeatBath
from swaysim.calibration.fits.uncertainty import Z

ADDED = "lambda"  # the persistence that a rule with none of its own gains


@dataclass(frozen=True)
class RealChange:
    """Whether opinions changed, or only their readings. A rate is None if it cannot be measured.

    Attributes:
        verdict: `real`, `not_detected`, or `undetermined`.
        sentence: The verdict and its grounds in plain words.
        independent: Whether the opinions were measured without the network.
        lasting_rate: The share of covered users who change sides for good in a step.
        low: The lower end of its 95% interval, clustered by user.
        high: The upper end.
        observed_flip_rate: The share of the same users who are seen to flip in a step.
        covered: The share of users, counted at each step, who retweet in both halves.
    """

    verdict: Literal["real", "not_detected", "undetermined"]
    sentence: str
    independent: bool = False
    lasting_rate: float | None = None
    low: float | None = None
    high: float | None = None
    observed_flip_rate: float | None = None
    covered: float | None = None

    @property
    def about_people(self) -> bool:
        """Whether an effect may be worded as a finding, and not as a property of the model."""
        return self.verdict == "real" or self.independent


@dataclass(frozen=True)
class Correction:
    """More persistence for one rule.

    Attributes:
        shift: What is added to each coefficient.
        relative_error: The standard error of the whole shift, as a share of it.
    """

    shift: Mapping[str, float]
    relative_error: float

    def apply(self, pooled: HeatBath) -> HeatBath:
        """The corrected rule, from the plain pooled one."""
        added = {ADDED: PERSISTENCE} if self.shift.keys() - pooled.features.keys() else {}
        features = {**pooled.features, **added}
        shift = np.array([self.shift[name] for name in features])
        more = (0, len(added))
        coefficients = np.pad(pooled.coefficients, ((0, 0), more)) + shift
        covariance, leeway = pooled.covariance, None
        if covariance is not None:
            covariance = np.pad(covariance, ((0, 0), more, more))
            # Bounded, since flips grow exponentially as the shift shrinks: a draw from the far
            # tail would undo the correction, and then make persistence negative.
            leeway = Z * self.relative_error * shift
        return HeatBath(pooled.name, features, coefficients, covariance, pooled.shapes, leeway)


@dataclass(frozen=True, eq=False)
class Checks:
    """The verdict, and the defaults that follow from it.

    Attributes:
        real_change: The verdict.
        corrections: For each heat-bath rule, where the tie split gave a rate.
        use_corrected: Whether corrected rules are the default.
        follow_rate: The chance a step that a convert's ties follow, if it could be measured.
        follow: Whether ties that follow are the default.
        tables: The tables behind all this, if the checks have just run.
        left_out: Why a table is missing, by its name.
    """

    real_change: RealChange
    corrections: Mapping[str, Correction]
    use_corrected: bool
    follow_rate: float | None
    follow: bool
    # Quoted, or the dataclass would load pandas.
    tables: Mapping[str, "pd.DataFrame"] = field(default_factory=dict)  # noqa: UP037
    left_out: Mapping[str, str] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        """The keys `real_change`, `corrected` and `ties` of `fit.json`."""
        rules = {name: asdict(correction) for name, correction in self.corrections.items()}
        return {
            "real_change": asdict(self.real_change),
            "corrected": {"default": self.use_corrected, "rules": rules},
            "ties": {"default": "follow" if self.follow else "recorded", "rate": self.follow_rate},
        }

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> Checks:
        """What `to_json` wrote."""
        corrected, ties = content["corrected"], content["ties"]
        return cls(
            RealChange(**content["real_change"]),
            {name: Correction(**values) for name, values in corrected["rules"].items()},
            corrected["default"],
            ties["rate"],
            ties["default"] == "follow",
        )
