"""From a `[rule]` table to a runnable rule, fitting it if need be."""

from dataclasses import replace
from typing import NamedTuple

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.data.memo import once_per_dataset
from swaysim.abm.errors import SwaysimError
from swaysim.abm.rules.base import RULES, Rule
from swaysim.calibration.fits.fit import Fit, fit_rules
from swaysim.calibration.fits.storage import as_fit
from swaysim.scenarios.rule_choice import RuleChoice, as_choice
from swaysim.scenarios.scenario import Scenario
lazy from swaysim.abm.data.following import default_rate, measured_rate
lazy from swaysim.calibration.checks.run import run_checks


class Resolved(NamedTuple):
    """A rule, the fit that it came from, if any, and whether it is corrected for readout noise."""

    rule: Rule
    fit: Fit | None = None
    corrected: bool = False


@once_per_dataset
def _fit_of(dataset: Dataset, model: str) -> Fit:
    return fit_rules(dataset, [model])


@once_per_dataset
def _checked(dataset: Dataset, fit: Fit) -> Fit:
    """A bare fit, with the verdict and the defaults that `calibrate` would give."""
    return replace(fit, checks=run_checks(dataset, fit, forecasts=False))


def resolve(choice: RuleChoice | Rule, dataset: Dataset) -> Resolved:
    """The rule that a table stands for."""
    if isinstance(choice := as_choice(choice), Rule):
        return Resolved(choice)
    kind = RULES[choice.model or ""]
    if choice.fit is None and not choice.needs_fit:
        return Resolved(kind(**choice.values))
    fit = _fit_of(dataset, kind.name) if choice.fit is None else as_fit(choice.fit)
    if not fit.checks and fit.dataset_hash == dataset.hash:
        fit = _checked(dataset, fit)
    # Another dataset's steps are not these steps, so only the pooled estimate carries over.
    pooled = choice.pooled or fit.dataset_hash != dataset.hash
    advised = fit.checks and fit.checks.use_corrected and kind.name in fit.checks.corrections
    corrected = bool(advised) if choice.corrected is None else choice.corrected
    rule = fit.rule(kind.name, pooled, corrected).with_values(**choice.values)
    return Resolved(rule if choice.draws else rule.certain(), fit, corrected)


def follow_rate(scenario: Scenario, dataset: Dataset, fit: Fit | None) -> float:
    """The rate at which ties follow in a scenario. By default they do on data from a log."""
    if scenario.ties == "recorded":
        return 0.0
    if scenario.follow_rate is not None:
        return scenario.follow_rate
    if scenario.ties is None and dataset.retweets is None:
        return 0.0
    checks = fit.checks if fit and fit.dataset_hash == dataset.hash else None
    if checks and checks.follow_rate is not None:
        return checks.follow_rate
    rate = default_rate(dataset) if scenario.ties is None else measured_rate(dataset)
    if isinstance(rate, str):
        raise SwaysimError(f'ties = "follow" needs a follow_rate here. {rate}')
    return rate
