"""Write reference.md from the docstrings of the public names: `python docs/make_reference.py`.

The page is plain Markdown, so that it reads on a git host as it does on the site.
"""

import inspect
import re
import textwrap
import typing
from pathlib import Path

import wvjax

PACKAGES = {
    wvjax: "Errors and weights, claims and the verbs that check them, sweeps, and real votes.",
    wvjax.bounds: "The sources' bounds, and ours, as functions.",
    wvjax.pacbayes: "Certificates for the weighted vote of an ensemble.",
    wvjax.numerics: "Tools for writing a bound of your own.",
}
IMPORTS = """import math
from fractions import Fraction

import jax
import jax.numpy as jnp
import numpy as np
import wvjax
from wvjax import *"""
INTRODUCTION = f"""# Reference

Every public name, from its docstring. `help(wvjax.error)` shows the same text. The examples assume
these imports. Those of a subpackage also assume its names, as after `from wvjax.bounds import *`.

```python
{IMPORTS}
```

An expert's competence p is their chance of being right, q is 1 − p, and w is the optimal weight
log(p/q). Φ is the [potential](#potential). A number such as (8) or Theorem 1 is that of Berend and
Kontorovich (2015), "the paper". The [glossary](glossary.md) has the other terms.

<!-- Written by make_reference.py. Change the docstring, and run that again. -->
"""
# A constant has no docstring.
DESCRIBED = {
    "wvjax.pacbayes.METHODS": f"The names of the bounds: `{'`, `'.join(wvjax.pacbayes.METHODS)}`.",
    "wvjax.numerics.exact": (
        "The switch under which a claim is traced for a proof. While `exact.value` is true, a "
        "quantity must trace to its mathematical definition, with no tolerance or truncated series."
    ),
}
# The classes that users are given, and do not make. Their methods are public.
RECORDS = {
    *("Result", "Tightest", "Certification", "GapCertification", "Proof", "GapProof", "Verdicts"),
    *("Maximum", "Assessment", "EnsembleAssessment", "FittedRule", "Certificate", "Statistics"),
}
SECTION = re.compile(r"(Args|Returns|Attributes|Raises):\n")


def signature(value):
    """The parameters that a user may give, and their defaults, without annotations."""
    found = inspect.signature(value)
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for name, parameter in found.parameters.items()
        if name != "self" and not name.startswith("_") and parameter.annotation is not typing.Never
    ]
    return str(found.replace(parameters=parameters, return_annotation=found.empty))


def prose(text):
    """Escape what Markdown would take for a table, emphasis or HTML, outside code."""
    pieces = re.split(r"(`[^`]*`)", text)
    pieces[::2] = [re.sub(r"([*|$]|<(?=\w)|\](?=\())", r"\\\1", piece) for piece in pieces[::2]]
    return "".join(pieces)


def section(title, body):
    body = textwrap.dedent(body)
    if title == "Returns":
        return f"**Returns:** {prose(body)}"
    entries = (" ".join(entry.split()).partition(": ") for entry in re.split(r"\n(?=\S)", body))
    lines = (f"- `{names}`: {prose(meaning)}" for names, _, meaning in entries)
    return "\n".join([f"**{'Arguments' if title == 'Args' else title}**\n", *lines])


def markdown(docstring):
    """A docstring with Google's sections and `>>>` examples."""
    blocks = []
    for block in re.split(r"\n\n(?=\S)", docstring):
        if block.startswith(">>>"):
            blocks.append(f"```python\n{block}\n```")
        elif heading := SECTION.match(block):
            blocks.append(section(heading[1], block[heading.end() :]))
        else:
            text, *displayed = block.split("\n\n", 1)
            blocks += [prose(text), *displayed]
    return "\n\n".join(blocks)


def methods(record):
    for name, member in inspect.getmembers(record):
        is_ours = str(getattr(getattr(member, "fget", member), "__module__", "")).startswith(
            "wvjax"
        )
        if is_ours and name[0] != "_" and (docstring := inspect.getdoc(member)):
            call = "" if isinstance(member, property) else signature(member)
            yield f"**`.{name}{call}`**\n\n{markdown(docstring)}"


def docstring_of(value):
    """An assessment's fields are listed here, since the summary that it extends is not public."""
    docstring = inspect.getdoc(value)
    for base in getattr(value, "__bases__", ()):
        if base.__name__.endswith("Summary"):
            (fields,) = (x for x in inspect.getdoc(base).split("\n\n") if SECTION.match(x))
            docstring = docstring.replace(f"Its fields are those of `{base.__name__}`.", fields)
    return docstring


def entry(package, name):
    value, full_name = getattr(package, name), f"{package.__name__}.{name}"
    parts = [f"### {full_name.removeprefix('wvjax.')}"]
    if typing.get_origin(value) is typing.Annotated:
        allowed = value.__metadata__[0]
        text = f"The annotation for an argument whose entries must each be {allowed.wanted}."
        return [*parts, f"{text} Its last axis counts the experts." if allowed.per_expert else text]
    if not (inspect.isclass(value) or inspect.isfunction(value)):
        return [*parts, DESCRIBED[full_name]]
    if name not in RECORDS:
        call = "\n    ".join(textwrap.wrap(full_name + signature(value), 84))
        parts.append(f"```python\n{call}\n```")
    parts.append(markdown(docstring_of(value)))
    return [*parts, *methods(value)] if name in RECORDS else parts


def page():
    parts = [INTRODUCTION.rstrip()]
    for package, purpose in PACKAGES.items():
        names = [name for name in package.__all__ if not inspect.ismodule(getattr(package, name))]
        parts += [f"## The package {package.__name__}", purpose]
        parts += [part for name in sorted(names, key=str.lower) for part in entry(package, name)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(page(), "utf-8")
