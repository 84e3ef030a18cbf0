"""The dataset folder: `dataset.json`, `users.json` and one `.npy` file an array. No pickle."""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from swaysim.abm.data.dataset import Dataset
from swaysim.abm.data.network import Network, Retweets
from swaysim.abm.data.timeline import Timeline
from swaysim.abm.files.folders import Location, check_format, output_folder, verify

FORMAT = 1


def save_dataset(dataset: Dataset, out: Location) -> None:
    """Write a dataset folder, whole or not at all."""
    parts = {"network": dataset.network, "timeline": dataset.timeline, "retweets": dataset.retweets}
    content = {name: getattr(dataset, name) for name in ("users", "handles", "x", "y", "anchors")}
    for prefix, part in parts.items():
        if part is not None:
            content |= {f"{prefix}.{name}": value for name, value in vars(part).items()}
    arrays = {name: value for name, value in content.items() if isinstance(value, np.ndarray)}
    texts = {name: arrays.pop(name).tolist() for name in [*arrays] if arrays[name].dtype == object}
    header = {
        "format": FORMAT,
        "swaysim": version("swaysim"),
        "hash": dataset.hash,
        "users": dataset.n_users,
        "steps": dataset.n_steps,
        "arrays": list(arrays),
        "directed": dataset.directed,
        "synthetic": dataset.synthetic,
        "warnings": dataset.warnings,
        "provenance": dataset.provenance,
    }
    with output_folder(out, "dataset") as folder:
        for name, array in arrays.items():
            np.save(folder / f"{name}.npy", array, allow_pickle=False)
        (folder / "users.json").write_text(json.dumps(texts), "utf-8")
        (folder / "dataset.json").write_text(json.dumps(header, indent=1), "utf-8")


def load_dataset(path: Location) -> Dataset:
    """Open a dataset folder. Files are checked against their checksums, then memory-mapped."""
    folder = Path(path)
    verify(folder, "dataset", ["dataset.json", "users.json"])
    header = json.loads((folder / "dataset.json").read_bytes())
    check_format(header["format"], FORMAT, folder)
    files = {name: f"{Path(name).name}.npy" for name in header["arrays"]}
    verify(folder, "dataset", files.values())
    content: dict[str, Any] = {
        name: np.asarray(np.load(folder / file, mmap_mode="r")) for name, file in files.items()
    }
    for name, texts in json.loads((folder / "users.json").read_bytes()).items():
        content[name] = np.array(texts, dtype=object)

    def part(prefix: str) -> dict[str, Any]:
        names = [name for name in content if name.startswith(prefix)]
        return {name.removeprefix(prefix): content.pop(name) for name in names}

    network, timeline = Network(**part("network.")), Timeline(**part("timeline."))
    if counts := part("retweets."):
        content["retweets"] = Retweets(header["users"] + len(counts["others"]), **counts)
    dataset = Dataset(
        network=network,
        timeline=timeline,
        directed=header["directed"],
        synthetic=header["synthetic"],
        warnings=tuple(header["warnings"]),
        provenance=header["provenance"],
        **content,
    )
    vars(dataset)["hash"] = header["hash"]  # the checksums vouch for it
    return dataset


def as_dataset(source: Dataset | Location) -> Dataset:
    """A dataset as it is, or opened from its folder."""
    return source if isinstance(source, Dataset) else load_dataset(source)
