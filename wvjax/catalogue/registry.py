"""Find the catalogue's claims by name."""

import difflib
import functools
import importlib

from wvjax.catalogue import MODULES, SOURCES
from wvjax.engine.claims.definition import Claim


@functools.cache
def all_claims() -> dict[str, Claim]:
    modules = [importlib.import_module(f"wvjax.catalogue.{name}") for name in MODULES]
    values = [value for module in modules for value in vars(module).values()]
    return {value.name: value for value in values if isinstance(value, Claim)}


def section_of(claim: Claim) -> tuple[str, str]:
    """The titles of the source and of the section in which one of our claims stands."""
    for source, sections in SOURCES.items():
        for module, section in sections.items():
            if claim.function.__module__ == f"wvjax.catalogue.{module}":
                return source, section
    raise ValueError(f"{claim.name} is not a claim of the catalogue")


def find_claim(wanted: Claim | str) -> Claim:
    if isinstance(wanted, Claim):
        return wanted
    if not isinstance(wanted, str):
        raise ValueError(f"{wanted!r} is not a claim; decorate the function with @claim(…)")
    if wanted not in all_claims():
        close = difflib.get_close_matches(wanted.lower(), all_claims())
        hint = f"did you mean {' or '.join(close)}?" if close else "`wvjax verify --list` names all"
        raise ValueError(f"no claim is named {wanted!r}; {hint}")
    return all_claims()[wanted]
