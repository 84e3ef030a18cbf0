"""Who matches a selector at a step, and in what order. Both read only the observed data."""

import numpy as np

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.data.memo import recent_per_dataset
from swaysim.scenarios.interventions.centrality import score
from swaysim.scenarios.interventions.selector import Selector
lazy from swaysim.calibration.reading.stances import read_id_list


def with_ids(selector: Selector) -> Selector:
    """A selector whose file has been read."""
    if not selector.file:
        return selector
    ids = (*(selector.ids or ()), *read_id_list(selector.file).to_pylist())
    return selector.model_copy(update={"ids": ids, "file": None})


def rows_of(ids: tuple[str, ...], dataset: Dataset) -> np.ndarray:
    """The row of each id, or of each `@handle` in any letter case. −1 where there is none."""
    rows = {user: row for row, user in enumerate(dataset.users)}
    handles = () if dataset.handles is None else dataset.handles
    by_handle = {f"@{name.lower().lstrip('@')}": row for row, name in enumerate(handles) if name}
    return np.array([rows.get(user, by_handle.get(user.lower(), -1)) for user in ids], int)


@recent_per_dataset
def _listed(dataset: Dataset, selector: Selector) -> np.ndarray:
    listed = np.zeros(dataset.n_users + 1, bool)
    listed[rows_of(with_ids(selector).ids or (), dataset)] = True
    return listed[:-1]


def matches(selector: Selector, dataset: Dataset, step: int) -> np.ndarray:
    """Whether each user is present at a step and passes the selector's filters."""
    spins = dataset.spins[step]
    passes = spins == selector.camp if selector.camp else spins != 0
    if selector.opinion:
        (low, high), x = selector.opinion, dataset.x[step]
        passes &= (low <= x) & (x <= high)
    if selector.newcomers:
        passes &= dataset.first_seen > max(step - selector.newcomers, -1)
    if selector.ids is not None or selector.file:
        passes &= _listed(dataset, selector)
    return passes


def listed_but_absent(selector: Selector, dataset: Dataset, step: int) -> np.ndarray:
    """Whether each user is named by a selector that is only a list of ids, and absent at a step."""
    filters = selector.sized or selector.camp or selector.opinion or selector.newcomers
    if filters or not (selector.ids or selector.file):
        return np.zeros(dataset.n_users, bool)
    return _listed(dataset, selector) & (dataset.spins[step] == 0)


def first_matches(selector: Selector, dataset: Dataset) -> np.ndarray:
    """The rows that match at the step at which they are first seen. Step 0 has no newcomers."""
    steps = range(bool(selector.newcomers), dataset.n_steps)
    found = np.zeros(dataset.n_users, bool)
    for step in steps:
        found |= (dataset.first_seen == step) & matches(selector, dataset, step)
    return np.flatnonzero(found)


@recent_per_dataset
def ordered(dataset: Dataset, step: int, selector: Selector) -> np.ndarray:
    """The rows that match, highest score first. Equal scores keep the dataset's order."""
    rows = np.flatnonzero(matches(selector, dataset, step))
    if selector.by == "random":
        return rows
    return rows[np.argsort(-score(dataset, step, selector.by)[rows], kind="stable")]
