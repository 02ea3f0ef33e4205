"""Open a store, so that whatever is read from it later still comes from that very sweep."""

import os
from pathlib import Path
from typing import Any

import xarray
from zarr.storage import LocalStore

from wvjax.sweeps.core.checkpoint import checkpoint_file
from wvjax.sweeps.core.origin import local_folder, recorded_in


def open_store(path: str | os.PathLike[str]) -> xarray.Dataset:
    """A store's dataset, read on demand."""
    folder = local_folder(path)
    if not folder.exists():
        raise ValueError(f"{folder} does not exist")
    if not (recorded := recorded_in(folder)):
        raise ValueError(f"{folder} does not hold a sweep")
    if not (recorded.get("complete") or checkpoint_file(folder).exists()):
        raise ValueError(f"the sweep in {folder} has no results yet; run it again to resume it")
    # xarray turns a path into a string, and Zarr reads that as a URL, in which run#2 means run.
    # The path is resolved, since the working folder or a link may change before a value is read.
    source = _OneSweep(folder.resolve(), read_only=True)
    dataset: xarray.Dataset = xarray.open_zarr(source, chunks=None)
    return dataset


class _OneSweep(LocalStore):
    """A folder that refuses to be read once its sweep has been removed or replaced."""

    def __init__(self, root: Path, *, read_only: bool = False) -> None:
        super().__init__(root, read_only=read_only)
        self._identity = self._identity_now()

    async def get(self, *arguments: Any, **options: Any) -> Any:
        return self._checked(await super().get(*arguments, **options))

    def get_sync(self, *arguments: Any, **options: Any) -> Any:
        """Newer releases of Zarr may read through this."""
        parent: Any = super()
        return self._checked(parent.get_sync(*arguments, **options))

    def _checked(self, data: Any) -> Any:
        if self._identity_now() != self._identity:
            raise ValueError(
                f"{self.root} no longer holds the sweep that this result reads on demand; "
                "call .load() on a result before its folder is removed or used again"
            )
        return data

    def _identity_now(self) -> tuple[str, int] | None:
        if not (recorded := recorded_in(self.root)):
            return None
        specification = recorded["specification"]
        # Callbacks have no fingerprint, so only the time of writing tells their sweeps apart.
        is_nameless = '"fingerprint": null' in specification
        return specification, (self.root / "zarr.json").stat().st_mtime_ns if is_nameless else 0
