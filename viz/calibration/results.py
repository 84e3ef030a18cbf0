"""What the sections of the report read, and how one is left out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from swaysim.abm.data.dataset import Dataset
from swaysim.calibration.analyses.findings import BUILT_IN, leading_rule
from swaysim.calibration.checks.results import Checks
from swaysim.calibration.fits.fit import Fit
from swaysim.viz.report.marks import rule_colours
from swaysim.viz.report.section import Plot, Section, Table

Parts = Iterator[str | Plot | Table]
ALWAYS_DRAWN = ("M0", "M1", "M2", "M3", "M4")


@dataclass(frozen=True)
class Results:
    """A dataset and its fresh calibration. `results["name"]` is the table of an analysis."""

    dataset: Dataset
    fit: Fit

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self.fit.tables[name]

    def __contains__(self, name: str) -> bool:
        return name in self.fit.tables

    @property
    def checks(self) -> Checks:
        """The fit's checks."""
        assert self.fit.checks is not None
        return self.fit.checks

    @cached_property
    def best(self) -> str:
        """The heat-bath rule that the findings describe."""
        return leading_rule(self.fit)

    @cached_property
    def drawn(self) -> dict[str, str]:
        """The rules that figures show, with colours: M0 to M4, the best, and the user's own."""
        wanted = (*ALWAYS_DRAWN, self.best)
        return rule_colours([n for n in self.fit.heat_baths if n in wanted or n not in BUILT_IN])

    def section(self, title: str, needs: str, parts: Callable[[Results], Parts]) -> Section:
        """A section, or the reason why the analysis that it needs was left out."""
        if reason := self.fit.left_out.get(needs):
            return Section(title, left_out=reason)
        return Section(title, list(parts(self)))

    def omitted(self, what: str, name: str) -> str:
        """A sentence for one part of a section that is left out."""
        return f"{what} is left out. {self.fit.left_out[name]}"
