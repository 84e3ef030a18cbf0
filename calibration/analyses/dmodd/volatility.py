"""DM Fig. 7: σ_x, each user's standard deviation over time."""

import numpy as np
import pandas as pd

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.errors import Unsupported
from swaysim.abm.metrics import ratio
from swaysim.calibration.analyses.frames import CAMPS, stacked
from swaysim.calibration.fits.moves import moves

MIN_STEPS = 5
BINS = 40


def volatility(dataset: Dataset, min_steps: int = MIN_STEPS) -> pd.DataFrame:
    """Each user's mean x and sample standard deviation σ_x, the steadiest first.

    It covers the users, anchors aside, with an opinion at `min_steps` steps or more. The camp is
    the sign of the mean, and `neutral` where that is 0.
    """
    moves(dataset)  # refuses opinions that are only spins
    steps, total, squares = np.zeros((3, dataset.n_users))
    top = np.fmax.reduce(dataset.x)  # sums are taken from here, so a still user gets exactly 0
    for x in dataset.x:
        below = np.fmax(top - x, 0)  # 0 where x is unknown
        steps += ~np.isnan(x)
        total += below
        squares += below**2
    who = np.flatnonzero((steps >= max(min_steps, 2)) & (dataset.anchors == 0))
    if not len(who):
        raise Unsupported(f"No user, anchors aside, has an opinion at {min_steps} steps.")
    mean = top - ratio(total, steps)
    sigma = np.sqrt((squares[who] - total[who] ** 2 / steps[who]) / (steps[who] - 1))
    order = np.lexsort((-steps[who], sigma))
    who = who[order]
    names = {"user": dataset.users, "handle": dataset.handles}
    return pd.DataFrame(
        {name: values[who] for name, values in names.items() if values is not None}
        | {
            "camp": pd.Categorical.from_codes(
                (mean[who] < 0) + 2 * (mean[who] == 0), [*CAMPS, "neutral"]
            ),
            "mean_x": mean[who],
            "sigma_x": sigma[order],
            "steps": steps[who].astype(int),
        }
    )


def volatility_tables(dataset: Dataset, listed: int = 30) -> dict[str, pd.DataFrame]:
    """σ_x summed up by camp, its histogram, and the steadiest and most volatile users."""
    users = volatility(dataset)
    edges, hundredth = np.histogram_bin_edges(users.sigma_x, BINS), -(-len(users) // 100)
    camps, histograms = [], []
    for camp, sigma in users.groupby("camp", observed=True).sigma_x:
        ends = (sigma.index < hundredth).sum(), (sigma.index >= len(users) - hundredth).sum()
        camps.append((camp, len(sigma), *sigma.quantile([0.25, 0.5, 0.75]), *ends))
        counts = np.histogram(sigma, edges)[0]
        histograms.append({"camp": camp, "left": edges[:-1], "right": edges[1:], "users": counts})
    columns = ["camp", "users", "lower_quartile", "median", "upper_quartile"]
    extremes = {"steadiest": users.head(listed), "most volatile": users[::-1].head(listed)}
    return {
        "volatility_by_camp": pd.DataFrame(
            camps, columns=[*columns, "in_steadiest_percent", "in_most_volatile_percent"]
        ),
        "volatility_histogram": pd.concat(map(pd.DataFrame, histograms), ignore_index=True),
        "extreme_users": stacked(extremes, "group"),
    }
