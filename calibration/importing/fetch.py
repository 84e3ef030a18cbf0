"""Downloading a public retweet log. Nothing is written unless its hash is right."""

import gzip
import hashlib
import zlib
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

import pandas as pd

from swaysim.abm.errors import SwaysimError, suggest
from swaysim.abm.files.folders import Location, check_writable, output_folder
from swaysim.abm.files.tables import write_csv

NAME = "conover-2010"
URL = (
    "https://raw.githubusercontent.com/CambridgeUniversityPress/FirstCourseNetworkScience/"
    "de9b42e3953ed90616940a801f64489067c1b888/datasets/icwsm_polarization"
)
CREDIT = (
    "Political retweets before the 2010 US midterms, from Conover, Ratkiewicz, Francisco, "
    'Gonçalves, Flammini and Menczer, "Political Polarization on Twitter", ICWSM 2011. Licence: '
    "CC BY-SA 3.0. Reformatted by swaysim. The labels are the authors' clusters of this same "
    "graph, and the anchors are each side's 25 most retweeted accounts."
)
# Of the rows that are used, so that a mirror may compress them in its own way.
SHA256 = "feab99e34a8530a548416b3eb9ea4e5c812f4255033d6ade6e0052b02acc9e4a"
ANCHORS_A_SIDE = 25
_MOST_BYTES = 50_000_000


@dataclass(frozen=True)
class Fetched:
    """The files that `fetch` wrote, and whom to credit for them."""

    log: Path
    anchors: Path
    labels: Path
    credit: str


def fetch(name: str = NAME, out: Location | None = None, *, url: str | None = None) -> Fetched:
    """Download a public log, check its hash, and write `log.csv`, `anchors.csv` and `labels.csv`.

    Args:
        name: `conover-2010`.
        out: The folder to write. By default, `name`.
        url: A mirror of the folder that holds `retweet.edges.gz` and `retweet.nodes.gz`.
    """
    if name != NAME:
        raise SwaysimError(f"There is no public log '{name}'. {suggest(name, [NAME])}")
    out, url = Path(out or name), (url or URL).rstrip("/")
    check_writable(out, "download")
    log = _download(f"{url}/retweet.edges.gz", {"retweeter": 1, "author": 0, "time": 4})
    labels = _download(f"{url}/retweet.nodes.gz", {"user": 0, "stance": 1})
    if (found := content_hash(log, labels)) != SHA256:
        raise SwaysimError(
            f"What {url} sent is not {name}: its SHA-256 is {found}, not {SHA256}. "
            "Nothing was written."
        )
    log = log.astype(int).sort_values("time", kind="stable")
    labels = labels.astype({"user": int}).sort_values("user")
    retweeted = labels["user"].map(log["author"].value_counts())
    ranked = labels.loc[retweeted.sort_values(ascending=False, kind="stable").index]
    camps = ranked[ranked["stance"].isin(["left", "right"])]
    tables = {"log": log, "anchors": camps.groupby("stance").head(ANCHORS_A_SIDE), "labels": labels}
    with output_folder(out, "download") as folder:
        for file, table in tables.items():
            write_csv(table, folder / f"{file}.csv")
        (folder / "CREDIT.txt").write_text(f"{CREDIT}\nSource: {URL}\n", "utf-8")
    return Fetched(out / "log.csv", out / "anchors.csv", out / "labels.csv", CREDIT)


def content_hash(*tables: pd.DataFrame) -> str:
    """The SHA-256 of tables' rows, in whatever order they come."""
    rows = (sorted(table.to_csv(index=False, header=False).splitlines()) for table in tables)
    return hashlib.sha256("\n\n".join(map("\n".join, rows)).encode()).hexdigest()


def _download(url: str, columns: dict[str, int]) -> pd.DataFrame:
    """Some columns of a gzipped table with tabs, ragged rows and numbers for ids."""
    try:
        with urlopen(url, timeout=60) as response, gzip.open(response) as stream:
            data = stream.read(_MOST_BYTES)
    except (OSError, EOFError, ValueError, HTTPException, zlib.error) as error:
        raise SwaysimError(f"Could not download {url}: {error}.") from None
    rows = [line.split() for line in data.decode(errors="replace").split("\n")]
    rows = [row for row in rows if len(row) > max(columns.values()) and row[0].isdecimal()]
    return pd.DataFrame([[row[at] for at in columns.values()] for row in rows], columns=[*columns])
