"""Candidates for anchors: the most retweeted accounts of each community in a log."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, triu
lazy import networkit

from swaysim.abm.errors import SwaysimError
from swaysim.calibration.importing.threshold import tie_graph
from swaysim.calibration.reading.log import Log, read_log
from swaysim.calibration.reading.sources import Table


def suggest_anchors(
    log: Log | Table | Sequence[Table], *, communities: int = 6, top: int = 15, **options: Any
) -> pd.DataFrame:
    """List the most retweeted accounts of a log's largest communities, for a person to label.

    Args:
        log: A file or a DataFrame, several of them, or what `read_log` returned.
        communities: How many communities to list, at most.
        top: How many accounts to list from each, at most.
        **options: The options of `read_log`, such as `source` or `since`.

    Returns:
        A row for each account, with an empty `stance`. Once that is filled in for some, the table
        serves as anchors. `inside` is the share of the account's retweets that came from its own
        community, and `size` is how many accounts the community has.
    """
    for name, value in (("communities", communities), ("top", top)):
        if not isinstance(value, Integral) or value < 1:
            raise SwaysimError(f"--{name} must be a whole number from 1 up, not {value}.")
    if not isinstance(log, Log):
        log = read_log(log, **{"times": "none", **options})
    elif options:
        raise SwaysimError(f"This log is already read. Give '{min(options)}' to read_log.")
    counts = log.counts()
    community = find_communities(tie_graph(counts, 0))

    pairs = counts.tocoo()
    weight, users = pairs.data * (pairs.row != pairs.col), len(community)
    retweets = np.bincount(pairs.col, weight, users)
    inside = np.bincount(pairs.col, weight * (community[pairs.row] == community[pairs.col]), users)
    listed = np.flatnonzero((community < communities) & (retweets > 0))
    if not listed.size:
        raise SwaysimError("Nobody in this log retweets another account.")
    listed = listed[np.lexsort((-retweets[listed], community[listed]))]
    listed = pd.Series(listed).groupby(community[listed]).head(top).to_numpy()
    handles = {} if log.handles is None else {"handle": log.handles[listed]}
    return pd.DataFrame(
        {
            "user": log.users[listed],
            "stance": "",
            **handles,
            "community": community[listed] + 1,
            "size": np.bincount(community)[community[listed]],
            "retweets": pd.to_numeric(retweets[listed], downcast="integer"),
            "inside": (inside[listed] / retweets[listed]).round(3),
        }
    )


def find_communities(graph: csr_array) -> np.ndarray:
    """Each account's Louvain community, numbered from the largest down."""
    ties = triu(graph, format="coo")
    ends = ties.row.astype(np.uint64), ties.col.astype(np.uint64)
    network = networkit.GraphFromCoo((ties.data, ends), n=graph.shape[0], weighted=True)
    # In turn, not in parallel, so that the same log gives the same list.
    louvain = networkit.community.PLM(network, refine=True, par="none").run()
    _, first, found, sizes = np.unique(
        louvain.getPartition().getVector(),
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    return np.argsort(np.lexsort((first, -sizes)))[found]
