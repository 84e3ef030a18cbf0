"""From a `[rule]` table to a runnable rule, fitting it if need be."""

from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.errors import SwaysimError
from swaysim.abm.rules.base import RULES, Rule
from swaysim.calibration.fits.fit import Fit, fit_rules
from swaysim.calibration.fits.results import Unsupported
from swaysim.calibration.fits.storage import as_fit
from swaysim.scenarios.rule_choice import RuleChoice
from swaysim.scenarios.scenario import Scenario

# What has been worked out for a dataset, for as long as that dataset lives.
_fits: WeakKeyDictionary[Dataset, dict[str, Fit]] = WeakKeyDictionary()
_follow_rates: WeakKeyDictionary[Dataset, float] = WeakKeyDictionary()


class Resolved(NamedTuple):
    """A rule, the fit that it came from, if any, and whether it is corrected for readout noise."""

    rule: Rule
    fit: Fit | None = None
    corrected: bool = False


def _fit_of(dataset: Dataset, model: str) -> Fit:
    """One rule's fit, with the verdict and the defaults that `calibrate` would give."""
    from swaysim.calibration.checks.run import run_checks

    known = _fits.setdefault(dataset, {})
    if model not in known:
        fit = fit_rules(dataset, [model])
        known[model] = replace(fit, checks=run_checks(dataset, fit, forecasts=False))
    return known[model]


def resolve(choice: RuleChoice | Rule, dataset: Dataset) -> Resolved:
    """The rule that a table stands for."""
    if isinstance(choice, Rule):
        return Resolved(choice)
    kind = RULES[choice.model or ""]
    if choice.fit is None and not choice.needs_fit:
        return Resolved(kind(**choice.values))
    fit = _fit_of(dataset, kind.name) if choice.fit is None else as_fit(choice.fit)
    # Another dataset's steps are not these steps, so only the pooled estimate carries over.
    pooled = choice.pooled or fit.dataset_hash != dataset.hash
    advised = fit.checks and fit.checks.use_corrected and kind.name in fit.checks.corrections
    corrected = bool(advised) if choice.corrected is None else choice.corrected
    rule = fit.rule(kind.name, pooled, corrected).with_values(**choice.values)
    return Resolved(rule if choice.draws else rule.certain(), fit, corrected)


def _measured_follow_rate(dataset: Dataset, fit: Fit | None) -> float:
    if (
        fit
        and fit.checks
        and fit.checks.follow_rate is not None
        and fit.dataset_hash == dataset.hash
    ):
        return fit.checks.follow_rate
    if dataset not in _follow_rates:
        from swaysim.calibration.checks import following

        _follow_rates[dataset] = following.follow_rate(following.following_curve(dataset))
    return _follow_rates[dataset]


def follow_rate(scenario: Scenario, dataset: Dataset, fit: Fit | None) -> float:
    """The rate at which ties follow in a scenario. By default they do on data from a log."""
    if scenario.ties == "recorded":
        return 0.0
    if scenario.follow_rate is not None:
        return scenario.follow_rate
    if scenario.ties is None and dataset.retweets is None:
        return 0.0
    try:
        return _measured_follow_rate(dataset, fit)
    except Unsupported as reason:
        if scenario.ties is None:
            return 0.0
        raise SwaysimError(f'ties = "follow" needs a follow_rate here. {reason}') from None
