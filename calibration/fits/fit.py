"""The fitted rules of one dataset."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakKeyDictionary

lazy import pandas as pd

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.errors import SwaysimError, Unsupported
from swaysim.abm.rules.base import RULES, Rule
from swaysim.abm.rules.langevin import Resampling
from swaysim.calibration.checks.results import Checks
from swaysim.calibration.fits.results import HeatBathFit, Moments
lazy from swaysim.calibration.fits.fitting import fit_models
lazy from swaysim.calibration.fits.tables import coefficients, drift_diffusion, scores

# How each rule that a fit handed out was asked for, so that a run can show that fit's verdict.
ORIGINS: WeakKeyDictionary[Rule, dict[str, Any]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """Rules fitted to a dataset. It is immutable, and `rule` gives any of them ready to run.

    Attributes:
        dataset_hash: The hash of the dataset that was fitted.
        synthetic: Whether that dataset was generated.
        times: The start of each of its steps, as text.
        transitions: How many transitions the heat-bath rules rest on.
        flips: How many of those are flips.
        k_range: The lowest and highest k among them.
        u_range: The lowest and highest u among them.
        models: What was fitted, by the rule's name.
        left_out: Why a rule could not be fitted, or an analysis not made, by its name.
        checks: Whether change is real, and the corrections for noise, if `calibrate` made this.
        notices: What to know before any result, if `calibrate` made this.
        findings: The main results in plain sentences, if `calibrate` made this.
        tables: Every analysis by name, if `calibrate` has just made this. In a fit folder they
            are the CSV files.
    """

    dataset_hash: str
    synthetic: bool
    times: tuple[str, ...]
    transitions: int
    flips: int
    k_range: tuple[float, float]
    u_range: tuple[float, float]
    models: Mapping[str, HeatBathFit | Moments | Resampling]
    left_out: Mapping[str, str]
    checks: Checks | None = None
    notices: tuple[str, ...] = ()
    findings: tuple[str, ...] = ()
    # Quoted, or the dataclass would load pandas.
    tables: Mapping[str, "pd.DataFrame"] = field(default_factory=dict)  # noqa: UP037

    def __repr__(self) -> str:
        return f"<Fit of {', '.join(self.models)}: {self.flips:,} flips>"

    @property
    def real_change(self) -> Mapping[str, Any] | None:
        """The verdict on whether opinions really changed, as `fit.json` holds it."""
        return self.checks.to_json()["real_change"] if self.checks else None

    @property
    def heat_baths(self) -> dict[str, HeatBathFit]:
        """The fitted heat-bath rules, by name."""
        return {
            name: model for name, model in self.models.items() if isinstance(model, HeatBathFit)
        }

    @property
    def moments(self) -> Moments | None:
        """D-MODD's A(x) and D(x), if they were fitted."""
        model = self.models.get("dmodd") or self.models.get("dmodd_eq4")
        return model if isinstance(model, Moments) else None

    def check_made_from(self, dataset: Dataset) -> None:
        """Refuse another dataset, whose steps and transitions are not this fit's."""
        if self.dataset_hash != dataset.hash:
            raise SwaysimError("This fit was made from another dataset.")

    def model(self, name: str) -> HeatBathFit | Moments | Resampling:
        """What was fitted for a rule, or an error with the reason why nothing was."""
        name = name if name in self.models else RULES[name].name
        if name in self.models:
            return self.models[name]
        if name in self.left_out:
            raise Unsupported(f"Rule {name} could not be fitted. {self.left_out[name]}")
        if not RULES[name].fitted:
            raise SwaysimError(f"Rule {name} is not fitted from data: give its values.")
        raise Unsupported(
            f"This fit holds {', '.join(self.models)}, but not {name}. Calibrate again with it."
        )

    def rule(self, name: str, pooled: bool = False, corrected: bool | None = None) -> Rule:
        """A runnable rule, such as `fit.rule("M4")`.

        Args:
            name: The rule's name.
            pooled: Give a heat-bath rule the pooled coefficients, and not each step's own.
                The D-MODD rules are always pooled.
            corrected: Allow for readout noise, so that the rule makes only as much lasting change
                as the tie split found. Such a rule is pooled. It is the default for a heat-bath
                rule wherever the checks reached a verdict.
        """
        model, name = self.model(name), RULES[name].name
        correction = self.checks.corrections.get(name) if self.checks else None
        asked = {"model": name, "fit": self, "pooled": pooled, "corrected": corrected}
        if corrected is None:
            corrected = bool(correction and self.checks and self.checks.use_corrected)
        if not isinstance(model, HeatBathFit):
            if corrected:
                raise SwaysimError(f"Only heat-bath rules can be corrected for noise, not {name}.")
            rule: Rule = model.rule(name) if isinstance(model, Moments) else replace(model)
        elif not corrected:
            rule = model.rule(pooled)
        elif correction:
            rule = correction.apply(model.rule(pooled=True))
        else:
            why = self.checks.real_change.sentence if self.checks else "Run calibrate to get one."
            raise SwaysimError(f"This fit has no correction for noise. {why}")
        ORIGINS[rule] = asked
        return rule

    @property
    def coefficients(self) -> pd.DataFrame:
        """Estimates and errors by model, step and parameter. The pooled step is `all`."""
        return coefficients(self.models, self.times)

    @property
    def scores(self) -> pd.DataFrame:
        """The in-sample log-loss in nats, by model and step."""
        return scores(self.heat_baths, self.times)

    @property
    def drift_diffusion(self) -> pd.DataFrame:
        """D-MODD's A(x) and D(x) with errors, a row a bin. It is empty if D-MODD is left out."""
        return drift_diffusion(self.moments)


def fit_rules(
    dataset: Dataset, models: Iterable[str] | None = None, bin_width: float | None = None
) -> Fit:
    """Fit rules, with no analysis or check. A rule that the data cannot support is left out.

    A scenario that uses this fit on the same dataset makes the checks first.

    Args:
        dataset: The data.
        models: The rules' names. By default, every registered rule that can be fitted.
        bin_width: The width of D-MODD's bins of x. By default it follows the data.
    """
    return Fit(**fit_models(dataset, models, bin_width))
