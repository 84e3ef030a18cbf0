"""The calibration report: the findings, the checks, then both papers redone on one dataset."""

from pathlib import Path

from swaysim.abm.data.dataset import Dataset
from swaysim.calibration.fits.fit import Fit
from swaysim.calibration.wording import counted
from swaysim.viz.calibration import (
    change,
    dmodd_drift,
    dmodd_kernels,
    forecasts,
    ising_data,
    ising_replays,
    ising_rules,
)
from swaysim.viz.calibration.results import Results
from swaysim.viz.report.page import write_page

# A section's title, the analysis that it needs, and what writes it.
CHECKS = (
    ("Is the change real?", "lag_curve", change.change_section),
    ("Rules that allow for noise", "corrected_coefficients", change.correction_section),
    ("Do ties follow opinions?", "tie_following", change.following_section),
    ("Forecasts", "forecast_scores", forecasts.forecast_section),
)
PAPERS = (
    ("Which rule predicts best (KI Table 2)", "model_comparison", ising_rules.loss_section),
    ("Coefficients (KI Fig. 4)", "coefficients", ising_rules.coefficient_section),
    ("The data over time (KI Fig. 1)", "opinion_observables", ising_data.over_time_section),
    ("Turnover (KI Table 1)", "turnover", ising_data.turnover_section),
    ("Flips by degree (KI Fig. 2)", "flips_by_degree", ising_data.degree_section),
    ("Flips against the network (KI Fig. 3)", "flip_correlations", ising_data.network_section),
    (
        "Coefficients and network (KI Tables 3, 4)",
        "persistence_correlations",
        ising_rules.topology_section,
    ),
    ("Replays (KI Figs. 5 and 6)", "replays", ising_replays.replay_section),
    ("The drift of a spin (KI Eqs. 10 to 14)", "implied_drift", ising_rules.drift_section),
    ("The opinion plane (DM Figs. 1 and 2)", "opinion_landscape", dmodd_drift.landscape_section),
    ("Drift and diffusion (DM Fig. 4)", "drift_curves", dmodd_drift.drift_section),
    ("Kernels and spectra (DM Fig. 5)", "kernels", dmodd_kernels.kernel_section),
    ("Is x a Markov process?", "chapman_kolmogorov", dmodd_kernels.markov_section),
    ("Steady and volatile users (DM Fig. 7)", "volatility", dmodd_kernels.volatility_section),
)


def write_report(dataset: Dataset, fit: Fit, folder: Path) -> None:
    """Write `report.html` and `figures/` for a fit that `calibrate` has just made."""
    results = Results(dataset, fit)
    sections = [results.section(*entry) for entry in CHECKS + PAPERS]
    stances = dataset.provenance.get("stances") or {}
    camps = "".join(f"The {camp} camp is “{stance}”. " for camp, stance in stances.items())
    about = (
        f"{counted(dataset.n_users, 'user')} over {dataset.n_steps} steps, which start from "
        f"{fit.times[0]} to {fit.times[-1]}. {camps}KI is the kinetic Ising paper and DM the "
        "D-MODD paper, whose analyses are redone here on this dataset. Each table is also a CSV "
        "file beside this page, and each figure is in figures/ as SVG and PNG."
    )
    write_page(folder, "Calibration report", fit.notices, fit.findings, about, sections)
