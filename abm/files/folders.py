"""Output folders that appear whole or not at all, and never replace what a user put there."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from hashlib import file_digest
from os import PathLike
from pathlib import Path

from filelock import FileLock, Timeout
from xxhash import xxh3_128

from swaysim.abm.errors import SwaysimError

MANIFEST = "swaysim.json"
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}
_EDITABLE = {".csv", ".toml", ".html", ".svg", ".png"}

Location = str | PathLike[str]


def checksum(file: Path) -> str:
    """A hash of a file's bytes."""
    with file.open("rb") as stream:
        return file_digest(stream, xxh3_128).hexdigest()


def _files(folder: Path) -> list[str]:
    return sorted(
        file.relative_to(folder).as_posix()
        for file in folder.rglob("*")
        if not file.is_dir() and file.name not in _LITTER and file != folder / MANIFEST
    )


def write_manifest(folder: Path, kind: str) -> None:
    """Mark a finished folder as swaysim's, with a checksum for each file."""
    files = {name: checksum(folder / name) for name in _files(folder)}
    (folder / MANIFEST).write_text(json.dumps({"kind": kind, "files": files}, indent=1), "utf-8")


def read_manifest(folder: Path) -> tuple[str, dict[str, str]] | None:
    """A folder's kind and checksums, or None if it has no readable manifest."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        return manifest["kind"], dict(manifest["files"])
    except OSError, ValueError, KeyError, TypeError:
        return None


def verify(folder: Path, kind: str, names: Iterable[str]) -> None:
    """Check that `folder` is of this kind, and that the named files are as they were written."""
    if not folder.is_dir():
        raise SwaysimError(f"There is no {kind} folder at '{folder}'.")
    manifest = read_manifest(folder)
    if manifest is None:
        raise SwaysimError(f"'{folder}' is not a {kind} folder: it has no readable {MANIFEST}.")
    found, checksums = manifest
    if found != kind:
        inside = f" Try '{folder / kind}'." if (folder / kind).is_dir() else ""
        raise SwaysimError(f"'{folder}' is not a {kind} folder: its kind is '{found}'.{inside}")
    for name in names:
        if not (folder / name).is_file() or checksum(folder / name) != checksums.get(name):
            raise SwaysimError(
                f"'{folder / name}' is missing, or has changed since it was written. "
                f"Restore it, or make the {kind} again."
            )


def check_format(found: int, known: int, folder: Path) -> None:
    """Refuse a folder that a later release wrote."""
    if found > known:
        raise SwaysimError(
            f"'{folder}' has format version {found}, and this swaysim reads up to {known}. "
            "Upgrade swaysim."
        )


def check_writable(out: Location, kind: str) -> None:
    """Refuse `out` unless it is new, empty, or an untouched earlier output of the same kind.

    Call this before long work, so that the refusal comes at once.
    """
    folder, fix = Path(out), "Choose another output folder."
    nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    if not nearest.is_dir():
        raise SwaysimError(f"'{nearest}' is a file. {fix}")
    # The new folder is made beside the old one, so the parent must take it too.
    parent = folder.resolve().parent if nearest is folder else nearest
    if not os.access(parent, os.W_OK):
        raise SwaysimError(f"You may not write in '{parent}'. {fix}")
    if nearest is not folder:
        return
    if Path.cwd().is_relative_to(folder.resolve()):
        raise SwaysimError(f"'{folder}' is or holds the working directory. {fix}")
    manifest = read_manifest(folder)
    if manifest is None:
        if any(entry.name not in _LITTER for entry in folder.iterdir()):
            raise SwaysimError(f"'{folder}' holds files that swaysim did not write. {fix}")
        return
    found, checksums = manifest
    if found != kind:
        raise SwaysimError(f"'{folder}' holds output of another kind, '{found}'. {fix}")
    for name in _files(folder):
        if name not in checksums:
            raise SwaysimError(f"'{folder}' holds '{name}', which is not part of the {kind}. {fix}")
        if Path(name).suffix in _EDITABLE and checksum(folder / name) != checksums[name]:
            raise SwaysimError(f"'{folder / name}' was edited, and would be lost. {fix}")


@contextmanager
def output_folder(out: Location, kind: str) -> Iterator[Path]:
    """Yield an empty folder to fill. It takes the place of `out` only if the block succeeds."""
    check_writable(out, kind)
    folder = Path(out).resolve()
    work = folder.with_name(f".{folder.name}.swaysim-work")
    new, old = work / "new", work / "old"
    work.mkdir(parents=True, exist_ok=True)
    lock = FileLock(work / "lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise SwaysimError(f"Another swaysim command is writing to '{out}'.") from None
    try:
        _restore(old, folder)
        for leftover in (new, old):
            shutil.rmtree(leftover, ignore_errors=True)
        new.mkdir()
        yield new
        write_manifest(new, kind)
        check_writable(out, kind)
        if folder.exists():
            folder.rename(old)
        new.rename(folder)
    finally:
        _restore(old, folder)
        lock.release()
        shutil.rmtree(work, ignore_errors=True)


def _restore(old: Path, folder: Path) -> None:
    """Put the earlier output back if a command stopped between the two renames."""
    if old.exists() and not folder.exists():
        old.rename(folder)
