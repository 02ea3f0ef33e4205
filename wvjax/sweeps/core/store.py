"""A sweep on disk: a Zarr group that survives a kill at any moment, and has one writer.

Every file is replaced whole. The root's attributes come first, and make the folder ours; then the
arrays; then the checkpoint, which only ever counts chunks that are already written.
"""

import contextlib
import errno
import importlib.metadata
import json
import os
import re
import shutil
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from wvjax.sweeps.core.checkpoint import Checkpoint
from wvjax.sweeps.core.layout import Layout

if TYPE_CHECKING:
    import xarray

FORMAT = "wvjax-sweep"
FORMAT_VERSION = 1
# A subgroup, which readers of the root pass over. It goes when the sweep is complete.
_PROGRESS = "__progress"
_FILE_BLOCK = 4096
# Another release of these could round, or draw, differently.
_MUST_MATCH = ("wvjax", "jax", "jaxlib")


def attributes(specification: dict[str, Any]) -> dict[str, Any]:
    """What a result records of its origin."""
    versions = {name: _version(name) for name in (*_MUST_MATCH, "numpy", "xarray", "zarr")}
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "specification": json.dumps(specification),
        "seed": specification["seed"],
        "chunk_size": specification["chunk_size"],
        "versions": json.dumps(versions),
        "complete": False,
    }


def _version(package: str) -> str:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return "not installed"


def open_store(path: str | os.PathLike[str]) -> "xarray.Dataset":
    """A store's dataset, read on demand."""
    import xarray

    folder = Path(path)
    if not folder.exists():
        raise ValueError(f"{folder} does not exist")
    if not (recorded := _recorded(folder)):
        raise ValueError(f"{folder} does not hold a sweep")
    if not (recorded.get("complete") or _checkpoint_file(folder).exists()):
        raise ValueError(f"the sweep in {folder} has no results yet; run it again to resume it")
    dataset: xarray.Dataset = xarray.open_zarr(folder, chunks=None)
    return dataset


def _recorded(folder: Path) -> dict[str, Any] | None:
    try:
        recorded = json.loads((folder / "zarr.json").read_bytes())["attributes"]
        if recorded["format"] != FORMAT:
            return None
        version = recorded["format_version"]
    except (FileNotFoundError, NotADirectoryError, ValueError, LookupError, TypeError):
        return None
    if version != FORMAT_VERSION:
        raise ValueError(
            f"{folder} has format version {version}, and this wvjax knows {FORMAT_VERSION}; "
            "upgrade wvjax"
        )
    return dict(recorded)


def _checkpoint_file(folder: Path) -> Path:
    return folder / _PROGRESS / "tally.npz"


def _is_draft(path: Path) -> bool:
    """Whether this is a file that Zarr had not yet put in place. A user's own must be spared."""
    return bool(re.fullmatch(r"(zarr|c|\d+)\.[0-9a-f]{32}\.partial", path.name))


def disk_bytes(layout: Layout) -> int:
    """The room that a store takes. It is not compressed: the low bits of floats are noise."""
    return sum(
        2 * _FILE_BLOCK + v.pieces * -(-v.piece_bytes // _FILE_BLOCK) * _FILE_BLOCK
        for v in layout.variables.values()
    )


def check_folder(folder: Path, layout: Layout, wanted: dict[str, Any]) -> Checkpoint | None:
    """Refuse a folder that cannot take this sweep, and touch nothing. None means a fresh start."""
    _check_names(layout)
    recorded, checkpoint = _recorded(folder), None
    if recorded:
        _check_same(folder, recorded, wanted)
        if recorded["complete"]:
            return Checkpoint(layout.job.tiling.chunks)
        checkpoint = _read_checkpoint(folder)
    elif folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file; the store needs a new or empty folder")
    elif folder.exists() and not all(map(_is_draft, folder.iterdir())):
        raise ValueError(f"{folder} is not empty and holds no sweep; choose a new or empty folder")
    tiling = layout.job.tiling
    chunks_left = tiling.chunks - (checkpoint.done if checkpoint else 0)
    needed = disk_bytes(layout) * chunks_left // tiling.chunks
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if needed > (free := shutil.disk_usage(nearest).free):
        raise ValueError(
            f"the sweep needs {in_words(needed)} in {folder}, but the disk has {in_words(free)} "
            "free; shorten an axis, or reduce over one"
        )
    return checkpoint


def _check_names(layout: Layout) -> None:
    """Each array is a folder, so n would overwrite N on macOS, or in a copy sent there."""
    seen: dict[str, str] = {}
    for name in layout.variables:
        if (other := seen.setdefault(name.casefold(), name)) != name:
            raise ValueError(
                f"a store cannot hold both {other} and {name}, since some disks ignore case; "
                "rename one"
            )


def in_words(size: int) -> str:
    from rich.filesize import decimal

    return decimal(size)


def _read_checkpoint(folder: Path) -> Checkpoint | None:
    try:
        with _checkpoint_file(folder).open("rb") as file:
            return Checkpoint.load(file)
    except (FileNotFoundError, ValueError, EOFError, KeyError, zipfile.BadZipFile):
        return None  # With no checkpoint to trust, every chunk is computed again.


def _check_same(folder: Path, recorded: dict[str, Any], wanted: dict[str, Any]) -> None:
    old, new = (json.loads(x["specification"]) for x in (recorded, wanted))
    if changed := _differences(old, new):
        changed = [name for name in changed if name != "chunk_shape"] or changed
        named = ", ".join("the function" if name == "fingerprint" else name for name in changed)
        raise ValueError(
            f"{folder} holds a different sweep (it differs in {named}); choose another folder"
        )
    if "fingerprint" in new and new["fingerprint"] is None:
        raise ValueError(
            f"the function uses a callback, so there is no telling whether it is the one that "
            f"wrote {folder}; choose another folder, or read that one with xarray.open_zarr"
        )
    old, new = (json.loads(x["versions"]) for x in (recorded, wanted))
    for name in () if recorded["complete"] else _MUST_MATCH:
        if old[name] != new[name]:
            raise ValueError(
                f"{folder} was begun with {name} {old[name]}, and this is {new[name]}; "
                "resume it with that version, or choose another folder"
            )


def _differences(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    names = []
    for key in old | new:
        before, after = old.get(key), new.get(key)
        if isinstance(before, dict) and isinstance(after, dict) and key in ("axes", "reduce"):
            names += [f"{key}.{name}" for name in _differences(before, after)]
        elif before != after:
            names.append(key)
    return names


class Store:
    """The writer's side. Get one from `writing`."""

    def __init__(self, folder: Path, layout: Layout, wanted: dict[str, Any]) -> None:
        import zarr

        self._folder = folder
        checkpoint = check_folder(folder, layout, wanted)
        recorded = _recorded(folder)
        self.complete = bool(recorded and recorded["complete"])
        self.start = checkpoint or Checkpoint()
        if self.complete:
            return
        for leftover in list(filter(_is_draft, folder.rglob("*.partial"))):
            leftover.unlink()
        with zarr.config.set({"array.write_empty_chunks": True}):  # Looking for them costs a pass.
            if checkpoint is None:
                self._create(layout, wanted)
            self._arrays = {name: zarr.open_array(folder / name) for name in layout.results}

    def write(self, name: str, region: tuple[slice, ...], values: np.ndarray) -> None:
        self._arrays[name][region] = values

    def save(self, checkpoint: Checkpoint) -> None:
        draft = _checkpoint_file(self._folder).with_suffix(".partial")
        with draft.open("wb") as file:
            checkpoint.dump(file)
        draft.replace(_checkpoint_file(self._folder))

    def finish(self, closing: dict[str, Any]) -> None:
        import zarr

        # The root's file holds both its attributes and the consolidated metadata, so neither ages.
        with _consolidating():
            zarr.open_group(self._folder, mode="r+").update_attributes(closing)
        shutil.rmtree(self._folder / _PROGRESS)

    def _create(self, layout: Layout, wanted: dict[str, Any]) -> None:
        import zarr

        shutil.rmtree(self._folder / _PROGRESS, ignore_errors=True)
        if not _recorded(self._folder):
            labels = [name for name, v in layout.coordinates.items() if list(v.sizes) != [name]]
            extra = {"coordinates": " ".join(labels)} if labels else {}
            zarr.create_group(self._folder, zarr_format=3, attributes=wanted | extra)
        root = zarr.open_group(self._folder, mode="r+", use_consolidated=False)
        arrays = {
            name: root.create_array(
                name,
                shape=variable.shape,
                chunks=variable.chunks,
                dtype=str if variable.dtype == object else variable.dtype,
                fill_value=variable.blank,
                dimension_names=list(variable.sizes),
                compressors=None,
                overwrite=True,
            )
            for name, variable in layout.variables.items()
        }
        for name, region, values in layout.labels():
            arrays[name][region] = values
        with _consolidating():
            zarr.consolidate_metadata(self._folder)
        zarr.create_group(self._folder / _PROGRESS, zarr_format=3)
        self.save(Checkpoint())


@contextlib.contextmanager
def _consolidating() -> Iterator[None]:
    # Without consolidated metadata xarray warns every reader, and with it Zarr warns the writer.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Consolidated metadata is currently not part")
        yield


@contextlib.contextmanager
def writing(folder: Path, layout: Layout, wanted: dict[str, Any]) -> Iterator[Store]:
    """Be the one writer of a new, unfinished or complete store of this very sweep."""
    if not folder.is_dir():
        check_folder(folder, layout, wanted)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with _locked(folder):
            yield Store(folder, layout, wanted)
    except OSError as problem:
        if problem.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        advice = "make room and run the sweep again: it resumes where it stopped"
        message = f"the disk is full ({os.strerror(problem.errno)}); {advice}"
        raise OSError(problem.errno, message, str(folder)) from problem


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The lock is on the folder itself: it writes nothing, and ends with its process."""
    if os.name != "posix":
        raise ValueError("writing a store needs POSIX file locks; on Windows, use WSL")
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ValueError(f"another sweep is writing to {folder}; wait for it to end") from None
        yield
    finally:
        os.close(descriptor)
