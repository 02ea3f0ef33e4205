"""What a store records of its origin, and whether that is the sweep that is wanted now."""

import importlib.metadata
import json
import os
import re
from pathlib import Path
from typing import Any

FORMAT = "wvjax-sweep"
FORMAT_VERSION = 1
# Another release of these could round, or draw, differently.
MUST_MATCH = ("wvjax", "jax", "jaxlib")


def local_folder(path: str | os.PathLike[str]) -> Path:
    """The folder that a user named. A URL is refused, or it would become a folder named `s3:`."""
    folder = Path(path).expanduser()
    if folder.parts and re.fullmatch(r"[A-Za-z][\w+.:-]+:", folder.parts[0]):
        raise ValueError(
            f"{os.fspath(path)} looks like a URL, but a store is a folder on this machine; "
            "name a folder, and if it really has this name, give its absolute path"
        )
    return folder


def attributes(specification: dict[str, Any]) -> dict[str, Any]:
    """What a result records of its origin."""
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "specification": json.dumps(specification),
        "seed": specification["seed"],
        "chunk_size": specification["chunk_size"],
        "versions": json.dumps(versions(*MUST_MATCH, "numpy", "xarray", "zarr")),
        "complete": False,
    }


def versions(*packages: str) -> dict[str, str]:
    def version(package: str) -> str:
        try:
            return importlib.metadata.version(package)
        except importlib.metadata.PackageNotFoundError:
            return "not installed"

    return {package: version(package) for package in packages}


def recorded_in(folder: Path) -> dict[str, Any] | None:
    """A store's attributes, or None if the folder holds no sweep."""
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


def chunk_size_in(folder: Path | None) -> int | None:
    """The chunk size that a store was begun with, which outlives any change of the default."""
    recorded = None if folder is None else recorded_in(folder)
    return None if recorded is None else recorded.get("chunk_size")


def check_same(folder: Path, recorded: dict[str, Any], wanted: dict[str, Any]) -> None:
    """Refuse a store that holds another sweep, or that these versions must not add to."""
    old, new = (_specification(x) for x in (recorded, wanted))
    changed = _differences(old, new)
    # The traced code and the chunks follow from the rest, and from the versions.
    if chosen := [name for name in changed if name not in ("fingerprint", "chunk_shape")]:
        raise _different(folder, ", ".join(chosen))
    if "fingerprint" in new and new["fingerprint"] is None:
        raise ValueError(
            "the function uses a callback, so there is no telling whether it is the one that "
            f"wrote {folder}; choose another folder, or {_how_to_read(folder)}"
        )
    then, now = _changed_versions(recorded, wanted)
    if then and not recorded["complete"]:
        raise ValueError(
            f"{folder} was begun with {then}, and this is {now}, which may round differently; "
            "finish it with the versions that began it, or start again in another folder. "
            f"To see the finished part, {_how_to_read(folder)}"
        )
    if "fingerprint" in changed and then:
        raise ValueError(
            f"{folder} differs in the function, or in the versions that traced it: it was written "
            f"with {then}, and this is {now}. If the function is unchanged, "
            f"{_how_to_read(folder)}; otherwise choose another folder"
        )
    if "fingerprint" in changed:
        # A library that the function calls may have changed, and its version is not recorded.
        raise ValueError(
            f"{folder} holds a different sweep (it differs in the function); choose another "
            "folder. If the function is unchanged, new versions of the packages that it calls "
            f"may trace it differently; then {_how_to_read(folder)}"
        )
    if changed and not recorded["complete"]:
        raise _different(folder, "chunk_shape")


def _specification(recorded: dict[str, Any]) -> Any:
    # Python takes −0.0 for 0.0, and a function need not.
    return json.loads(
        recorded["specification"], parse_float=lambda text: text if text == "-0.0" else float(text)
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


def _changed_versions(recorded: dict[str, Any], wanted: dict[str, Any]) -> tuple[str, str]:
    """The versions that matter and differ, in words, as they were and as they are."""
    old, new = (json.loads(x["versions"]) for x in (recorded, wanted))
    changed = [name for name in MUST_MATCH if old.get(name) != new[name]]
    then, now = (", ".join(f"{name} {x.get(name)}" for name in changed) for x in (old, new))
    return then, now


def _different(folder: Path, what: str) -> ValueError:
    return ValueError(
        f"{folder} holds a different sweep (it differs in {what}); choose another folder"
    )


def _how_to_read(folder: Path) -> str:
    return f"open it with xarray.open_zarr(zarr.storage.LocalStore({str(folder)!r}))"
