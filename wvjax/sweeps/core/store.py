"""A sweep on disk: a Zarr group that survives a kill at any moment, and has one writer.

Every file is replaced whole. The root's attributes come first, and make the folder ours; then the
arrays; then the checkpoint, which only ever counts chunks that are already written.
"""

import contextlib
import errno
import os
import re
import shutil
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from wvjax.sweeps.core.checkpoint import PROGRESS, Checkpoint, checkpoint_file, read_checkpoint
from wvjax.sweeps.core.layout import Layout
from wvjax.sweeps.core.origin import check_same, recorded_in

_FILE_BLOCK = 4096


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
    recorded, checkpoint = recorded_in(folder), None
    if recorded:
        check_same(folder, recorded, wanted)
        if recorded["complete"]:
            return Checkpoint(layout.job.tiling.chunks)
        checkpoint = read_checkpoint(folder)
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


def is_complete(folder: Path, wanted: dict[str, Any]) -> bool:
    """Whether the folder holds all of this sweep. It needs no lock: nobody writes there again."""
    recorded = recorded_in(folder)
    if not (recorded and recorded["complete"]):
        return False
    check_same(folder, recorded, wanted)
    return True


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


class Store:
    """The writer's side. Get one from `writing`."""

    def __init__(self, folder: Path, layout: Layout, wanted: dict[str, Any]) -> None:
        import zarr

        checkpoint = check_folder(folder, layout, wanted)
        # Zarr takes a Path, unlike a string, for a plain folder.
        self._folder = folder = folder.resolve()
        recorded = recorded_in(folder)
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
        draft = checkpoint_file(self._folder).with_suffix(".partial")
        with draft.open("wb") as file:
            checkpoint.dump(file)
        draft.replace(checkpoint_file(self._folder))

    def finish(self, closing: dict[str, Any]) -> None:
        import zarr

        # The root's file holds both its attributes and the consolidated metadata, so neither ages.
        with _consolidating():
            zarr.open_group(self._folder, mode="r+").update_attributes(closing)
        shutil.rmtree(self._folder / PROGRESS)

    def _create(self, layout: Layout, wanted: dict[str, Any]) -> None:
        import zarr

        shutil.rmtree(self._folder / PROGRESS, ignore_errors=True)
        if not recorded_in(self._folder):
            labels = [name for name, v in layout.coordinates.items() if list(v.sizes) != [name]]
            extra = {"coordinates": " ".join(labels)} if labels else {}
            zarr.create_group(self._folder, zarr_format=3, attributes=wanted | extra)
        root = zarr.open_group(self._folder, mode="r+", use_consolidated=False)
        self._arrays = {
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
        layout.write_labels(self.write)
        with _consolidating():
            zarr.consolidate_metadata(self._folder)
        zarr.create_group(self._folder / PROGRESS, zarr_format=3)
        self.save(Checkpoint())


@contextlib.contextmanager
def _consolidating() -> Iterator[None]:
    # Without consolidated metadata xarray warns every reader, and with it Zarr warns the writer.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Consolidated metadata is currently not part")
        yield


@contextlib.contextmanager
def writing(folder: Path, layout: Layout, wanted: dict[str, Any]) -> Iterator[Store]:
    """Be the one writer of a store of this very sweep, which is made if it is new."""
    if not folder.is_dir():
        check_folder(folder, layout, wanted)
    try:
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

    made = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ValueError(f"another sweep is writing to {folder}; wait for it to end") from None
        except OSError as problem:
            for path in made:
                with contextlib.suppress(OSError):
                    path.rmdir()
            raise ValueError(
                f"the disk that holds {folder} has no file locks (flock: {problem.strerror}), so "
                "a second writer could not be kept out; write the store to a local disk, and "
                "move it afterwards"
            ) from None
        yield
    finally:
        os.close(descriptor)
