"""An ensemble's arrays, from an .npz file."""

import os
import zipfile
import zlib

import numpy as np

from wvjax.tables.reading.sheets import check_size, listing

MAX_UNPACKED_BYTES = 2_000_000_000
_NEEDED = ("predictions", "labels")
_OPTIONAL = ("mask", "test_predictions", "test_labels")


def is_archive(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and os.fspath(source).lower().endswith(".npz")


def read_arrays(source: str | os.PathLike[str]) -> tuple[dict[str, np.ndarray], list[str]]:
    """The arrays that are of use, and the names of the others. Nothing is ever unpickled."""
    path = os.fspath(source)
    try:
        with zipfile.ZipFile(path) as archive:
            members = {info.filename.removesuffix(".npy"): info for info in archive.infolist()}
            wanted = {name: members[name] for name in _NEEDED + _OPTIONAL if name in members}
            _check_names(path, list(members))
            unpacked = sum(info.file_size for info in wanted.values())
            check_size(path, unpacked, MAX_UNPACKED_BYTES, "bytes when unpacked")
            arrays = {name: _array(archive, info, path) for name, info in wanted.items()}
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        raise ValueError(f"{path} is damaged, or was not written by numpy.savez") from None
    return arrays, [name for name in members if name not in wanted]


def _check_names(path: str, names: list[str]) -> None:
    needed = _NEEDED + (_OPTIONAL[1:] if set(_OPTIONAL[1:]) & set(names) else ())
    if missing := [name for name in needed if name not in names]:
        raise ValueError(
            f"{path} has no array named {missing[0]!r}, only {listing(names) or 'nothing'}; save "
            "it with numpy.savez(path, predictions=…, labels=…)"
        )


def _array(archive: zipfile.ZipFile, member: zipfile.ZipInfo, path: str) -> np.ndarray:
    with archive.open(member) as file:
        try:
            return np.lib.format.read_array(file, allow_pickle=False)
        except (ValueError, MemoryError) as problem:
            fault = (
                "holds Python objects, which are never unpickled; save it as numbers, or with "
                ".astype(str)"
                if "pickle" in str(problem)
                else "is damaged, or is not an array"
            )
            raise ValueError(f"{path}: {member.filename.removesuffix('.npy')} {fault}") from None
