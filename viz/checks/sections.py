"""The checks' part of the calibration report."""

from swaysim.abm.data.dataset import Dataset
from swaysim.calibration.checks.results import Checks
from swaysim.viz.checks.change import change_parts, correction_parts, following_parts
from swaysim.viz.checks.forecasts import forecast_parts
from swaysim.viz.report.section import Section


def check_sections(checks: Checks, dataset: Dataset) -> list[Section]:
    """Sections for checks that have just run, and so hold their tables."""
    sections = [Section("Is the change real?", list(change_parts(checks, dataset)))]
    for title, needs, parts in (
        ("Rules that allow for noise", "corrected_coefficients", correction_parts),
        ("Do ties follow opinions?", "tie_following", following_parts),
        ("Forecasts", "forecast_scores", forecast_parts),
    ):
        if needs in checks.tables:
            sections.append(Section(title, list(parts(checks, dataset))))
        elif needs in checks.left_out:
            sections.append(Section(title, left_out=checks.left_out[needs]))
    return sections
