"""`wvjax examples`"""

from pathlib import Path

from wvjax.cli import output

_FOLDERS = {"examples": "*.csv", "sweeps": "*.toml"}


def examples(folder: Path = Path(), /) -> int:
    """Write the manual's example files: a synthetic table of votes, and sweep specifications.

    A file that exists is left as it is.

    Parameters
    ----------
    folder
        Where to make the folders examples and sweeps.
    """
    package = Path(__file__).parents[1]
    # A wheel holds the files inside the package, and a clone beside it.
    home = package / "shipped" if (package / "shipped").is_dir() else package.parent
    console = output.console()
    for name, pattern in _FOLDERS.items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        for source in sorted((home / name).glob(pattern)):
            target = folder / name / source.name
            if target.exists():
                console.print(f"Kept {target}, which exists.", soft_wrap=True)
            else:
                target.write_bytes(source.read_bytes())
                console.print(f"Wrote {target}.", soft_wrap=True)
    return 0
