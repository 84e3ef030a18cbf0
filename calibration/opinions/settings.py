"""How opinions are read. This module loads no numerical library."""

from dataclasses import asdict, dataclass, field, fields
from math import ceil
from numbers import Integral, Real
from typing import Any

from swaysim.abm.errors import SwaysimError, suggest

_ENOUGH = 2000  # Visits for each tie, past which more change neither accuracy nor seed noise.


def _choice(text: str, *choices: str) -> Any:
    """A setting that is one of some words. The first is the default."""
    return field(default=choices[0], metadata={"help": text, "choices": choices})


def _number(text: str, default: float, low: float, high: float) -> Any:
    """A setting within a range. It is a whole number if its default is."""
    return field(default=default, metadata={"help": text, "range": (low, high)})


@dataclass(frozen=True, kw_only=True)
class ReadoutSettings:
    """A readout method and its settings. Each field's metadata holds its `help` and its range.

    `propagation` has nothing to set, and draws nothing: the other fields are for `node2vec`.
    """

    method: str = _choice("How opinions are read from a graph.", "propagation", "node2vec")
    seed: int = _number("Seed of the walks, skip-gram and UMAP.", 0, 0, 2**63 - 1)
    backend: str = _choice("What runs the walks and skip-gram.", "numba", "node2vec")
    dimensions: int = _number("Length of each user's vector.", 32, 2, 512)
    walks: int = _number("Walks from each user.", 10, 1, 10_000)
    min_visits: int = _number(
        "A small graph gets more walks, until they hold up to this many visits.",
        1_500_000,
        0,
        10**10,
    )
    walk_length: int = _number("Users in a walk.", 20, 2, 10_000)
    context: int = _number("Skip-gram's window: how far apart a pair may be.", 5, 1, 100)
    p: float = _number("Return parameter: above 1, walks seldom step back.", 1.0, 0.01, 100)
    q: float = _number("In-out parameter: above 1, walks stay close.", 1.0, 0.01, 100)
    negatives: int = _number("Negative samples for each pair.", 5, 1, 100)
    subsample: float = _number(
        "Visits to users above this share are thinned. 0 for none.", 1e-3, 0, 1
    )
    epochs: int = _number("Passes over the walks.", 1, 1, 1000)
    learning_rate: float = _number("Skip-gram's first step size.", 0.025, 1e-4, 0.25)
    guide: float = _number(
        "Weight of the camps' axis in UMAP's input. 0 as in the papers.", 1.0, 0, 100
    )
    umap_fit: str = _choice("Whom UMAP is fitted on.", "anchors", "everyone")
    umap_neighbors: int = _number("UMAP's n_neighbors, at most.", 15, 2, 1000)
    umap_min_dist: float = _number("UMAP's min_dist.", 0.1, 0, 1)
    umap_metric: str = _choice("UMAP's metric.", "cosine", "euclidean")
    umap_target_weight: float = _number("How far UMAP follows the stances.", 0.5, 0, 1)
    umap_epochs: int = _number("UMAP's n_epochs.", 100, 11, 10_000)
    coordinate: str = _choice(
        "The opinion: along the axis through the barycentres, or the papers' first coordinate.",
        "axis",
        "first",
    )
    seed_check_every: int = _number(
        "Read every Nth window with a second seed, to measure seed noise. 0 for none.", 1, 0, 10_000
    )

    def __post_init__(self) -> None:
        for setting in fields(self):
            name, value = setting.name, getattr(self, setting.name)
            if choices := setting.metadata.get("choices"):
                if value not in choices:
                    raise SwaysimError(f"There is no {name} '{value}'. {suggest(value, choices)}")
                continue
            low, high = setting.metadata["range"]
            whole = isinstance(setting.default, int)
            if not (isinstance(value, Integral if whole else Real) and low <= value <= high):
                kind = "whole number" if whole else "number"
                raise SwaysimError(
                    f"{name} must be a {kind} from {low:,} to {high:,}, not {value}."
                )
            plain: Any = int if whole else float  # not a NumPy number, which JSON refuses
            object.__setattr__(self, name, plain(getattr(self, name)))

    def walks_each(self, users: int, ties: int) -> int:
        """How many walks start from each user of a graph this large."""
        visits = min(self.min_visits, _ENOUGH * max(ties, 150))  # a tiny graph's are mostly thinned
        return max(self.walks, ceil(visits / (users * self.walk_length)))

    def record(self) -> dict[str, Any]:
        """The settings that the method uses, as JSON values."""
        return asdict(self) if self.method == "node2vec" else {"method": self.method}
