"""A sweep's folder: whose it is, which cells it has, and the files that a finished sweep shows."""

import errno
import json
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from swaysim.abm.errors import SwaysimError
from swaysim.abm.files.folders import (
    MANIFEST,
    check_format,
    check_writable,
    checksum,
    read_manifest,
    write_manifest,
)
from swaysim.scenarios.sweeps.hashing import digest

FORMAT = 1
HEADER, RESULTS, STATE = "sweep.json", "results", "state"
_REPLACING = f"{STATE}/replacing"  # tells a kill in `publishing` from a user's edit
_SHOWN = re.compile(
    r"(cells|sensitivity|doses)\.csv|report\.html"
    r"|figures/sweep-(response-[123]|map|dose|sensitivity)\.(svg|png)"
)
_FIX = "Put it back as it was, or choose another output folder."


def check_folder(folder: Path) -> None:
    """Refuse a folder that is neither new, empty nor a sweep's, or whose tables were edited."""
    if (folder / HEADER).is_file() and ((folder / STATE).is_dir() or holds_results(folder)):
        read_header(folder)
        if not (folder / _REPLACING).exists():
            _check_unedited(folder)
    elif holds_results(folder):
        raise SwaysimError(f"'{folder / HEADER}' is missing. {_FIX}")
    elif not _barely_begun(folder):
        check_writable(folder, "sweep")


def _shown(folder: Path) -> dict[str, Path]:
    """The tables and figures that each finished sweep writes anew, by name."""
    files = [*folder.glob("*"), *folder.glob("figures/*")]
    named = {file.relative_to(folder).as_posix(): file for file in files}
    return {name: file for name, file in named.items() if _SHOWN.fullmatch(name) and file.is_file()}


def _check_unedited(folder: Path) -> None:
    _, checksums = read_manifest(folder) or ("", {})
    for name, file in _shown(folder).items():
        if checksum(file) != checksums.get(name):
            how = "was edited" if name in checksums else f"is not listed in {MANIFEST}"
            raise SwaysimError(f"'{file}' {how}, and would be lost. Move it elsewhere.")


def holds_results(folder: Path) -> bool:
    """Whether any cell's results are there, in whatever state."""
    patterns = f"{RESULTS}/part-*.parquet", f"{STATE}/ledger-*", f"{STATE}/task-*"
    return any(any(folder.glob(pattern)) for pattern in patterns)


def _barely_begun(folder: Path) -> bool:
    """Whether a folder is empty, but for what a sweep leaves before its first cell."""
    names = {file.name for file in folder.glob("*")}
    inside = {file.name for file in (folder / STATE).glob("*")}
    return folder.is_dir() and names <= {STATE} and inside <= {"lock", "draft"}


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other sweeps out, and say how to go on if the disk fills."""
    (folder / STATE).mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / STATE / "lock", timeout=0):
            yield
    except Timeout:
        raise SwaysimError(f"Another sweep is writing to '{folder}'.") from None
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise SwaysimError(
            f"The disk is full. The results so far are kept in '{folder}': make room, and run the "
            "same command to go on."
        ) from None


@contextmanager
def draft(folder: Path) -> Iterator[Path]:
    """A place to write a file, which is then renamed. What is left there is removed."""
    file = folder / STATE / "draft"
    try:
        yield file
    finally:
        file.unlink(missing_ok=True)


def read_header(folder: Path) -> dict[str, Any] | None:
    """What `write_header` wrote, or None in a new folder."""
    if not (folder / HEADER).is_file():
        return None
    try:
        header = dict(json.loads((folder / HEADER).read_bytes()))
        later = int(header["format"])
    except ValueError, KeyError, TypeError:
        raise SwaysimError(f"'{folder / HEADER}' is damaged. {_FIX}") from None
    check_format(later, FORMAT, folder)
    if header.pop("checksum", None) != digest(json.dumps(header)):
        raise SwaysimError(f"'{folder / HEADER}' has changed since it was written. {_FIX}")
    return header


def write_header(folder: Path, header: dict[str, Any]) -> None:
    """Record what is swept, and each cell under its number."""
    signed = header | {"checksum": digest(json.dumps(header))}
    with draft(folder) as file:
        file.write_text(json.dumps(signed, indent=1), "utf-8")
        file.replace(folder / HEADER)


def _difference(old: Any, new: Any, key: str = "") -> str | None:
    """The first key in which two scenarios differ, in words."""
    if old == new:
        return None
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if isinstance(old, dict) and isinstance(new, dict):
        inner = (_difference(old.get(k), new.get(k), f"{key}.{k}") for k in old | new)
        return next(filter(None, inner), None)
    was, now = ("not set" if v is None else f"{json.dumps(v):.80}" for v in (old, new))
    return f"{key[1:]} was {was}, and is now {now}"


def check_same(folder: Path, old: Mapping[str, Any], new: Mapping[str, Any]) -> None:
    """Refuse to add results that would not belong with those in the folder."""
    changed = [
        what for what, known in old["hashes"].items() if new["hashes"].get(what, known) != known
    ]
    if old["swaysim"] != new["swaysim"]:
        raise SwaysimError(
            f"swaysim {old['swaysim']} ran the sweep in '{folder}', and this is {new['swaysim']}, "
            "whose results may differ. The folder still opens. Go on with that version, or choose "
            "another output folder."
        )
    if "the dataset" in changed and not isinstance(new["scenario"]["dataset"], dict):
        reason = "the dataset has changed"
    elif difference := _difference(old["scenario"], new["scenario"]):
        reason = f"the scenario has changed: {difference}"
    elif changed:
        reason = f"{changed[0]} has changed"
    elif set(old["keys"]) != set(new["keys"]):
        reason = f"it varies {', '.join(old['keys'])}, and this one {', '.join(new['keys'])}"
    elif old["design"] != new["design"]:
        reason = f"its design is {old['design']}, and this one's is {new['design']}"
    else:
        return
    raise SwaysimError(f"'{folder}' holds another sweep: {reason}. {_FIX}")


@contextmanager
def publishing(folder: Path) -> Iterator[Path]:
    """Yield an empty folder to fill. If the block succeeds, its files replace the earlier ones."""
    stage = folder / STATE / "stage"
    shutil.rmtree(stage, ignore_errors=True)
    (stage / STATE).mkdir(parents=True)
    try:
        yield stage
        check_folder(folder)
        (folder / _REPLACING).touch()
        (folder / MANIFEST).unlink(missing_ok=True)
        for file in _shown(folder).values():
            file.unlink()
        for file in [file for file in stage.rglob("*") if file.is_file()]:
            target = folder / file.relative_to(stage)
            target.parent.mkdir(exist_ok=True)
            file.replace(target)
    finally:
        shutil.rmtree(stage, ignore_errors=True)
    write_manifest(folder, "sweep")
    (folder / _REPLACING).unlink()
