"""Fitting a set of rules, each by its own method, on threads."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from operator import call
from typing import Any

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.errors import SwaysimError, Unsupported
from swaysim.abm.registry import load_installed_plugins
from swaysim.abm.rules.base import RULES, RuleKind
from swaysim.abm.rules.heat_bath import HeatBathKind
from swaysim.abm.threads import thread_map
from swaysim.calibration.fits import langevin
from swaysim.calibration.fits.heat_bath import fit_heat_bath
from swaysim.calibration.fits.threads import threads_for
from swaysim.calibration.fits.transitions import fitted_transitions

_CONTINUOUS: dict[str, Callable[[langevin.BinnedMoves], Any]] = {
    "dmodd": langevin.fit_drift_diffusion,
    "dmodd_eq4": langevin.fit_drift_diffusion,
    "dmodd_coupled": langevin.fit_coupled,
    "dmodd_kernel": langevin.fit_resampling,
}


def _attempt(work: Callable[[], Any]) -> Any:
    """The result of some work, or the `Unsupported` that says why there is none."""
    try:
        return work()
    except Unsupported as reason:
        return reason


def _kinds(models: Iterable[str] | None) -> list[RuleKind]:
    if models is None:
        load_installed_plugins()
        return [kind for kind in RULES.values() if _can_fit(kind)]
    kinds = [RULES[name] for name in ([models] if isinstance(models, str) else models)]
    if not kinds:
        raise SwaysimError("Name at least one rule to fit.")
    for kind in kinds:
        if not _can_fit(kind):
            raise SwaysimError(f"Rule {kind.name} is not fitted from data: give its values.")
    return list(dict.fromkeys(kinds))


def _can_fit(kind: RuleKind) -> bool:
    return isinstance(kind, HeatBathKind) or kind.name in _CONTINUOUS


def _fit_continuous(dataset: Dataset, names: list[str], bin_width: float | None) -> dict[str, Any]:
    binned = _attempt(lambda: langevin.BinnedMoves(dataset, bin_width)) if names else None
    if isinstance(binned, Unsupported):
        return dict.fromkeys(names, binned)
    by_method = cache(lambda method: _attempt(partial(method, binned)))
    return {name: by_method(_CONTINUOUS[name]) for name in names}


def fit_models(
    dataset: Dataset, models: Iterable[str] | None, bin_width: float | None
) -> dict[str, Any]:
    """The fields of a `Fit`. It is an error if no rule at all can be fitted."""
    kinds = _kinds(models)
    rows = fitted_transitions(dataset)

    def spin_job(kind: HeatBathKind) -> dict[str, Any]:
        return {kind.name: _attempt(partial(fit_heat_bath, kind, rows))}

    continuous = [kind.name for kind in kinds if kind.name in _CONTINUOUS]
    jobs = [partial(_fit_continuous, dataset, continuous, bin_width)]
    jobs += [partial(spin_job, kind) for kind in kinds if isinstance(kind, HeatBathKind)]
    with threads_for(dataset):
        done = {name: result for part in thread_map(call, jobs) for name, result in part.items()}
    results = {kind.name: done[kind.name] for kind in kinds}
    left_out = {name: str(why) for name, why in results.items() if isinstance(why, Unsupported)}
    if len(left_out) == len(results):
        raise Unsupported(f"Rule {kinds[0].name} could not be fitted. {left_out[kinds[0].name]}")
    return {
        "dataset_hash": dataset.hash,
        "synthetic": dataset.synthetic,
        "times": tuple(map(dataset.timeline.label, range(dataset.n_steps))),
        "transitions": int(rows.count.sum()),
        "flips": rows.flips,
        "k_range": (float(rows.k.min()), float(rows.k.max())),
        "u_range": (float(rows.u.min()), float(rows.u.max())),
        "models": {name: model for name, model in results.items() if name not in left_out},
        "left_out": left_out,
    }
