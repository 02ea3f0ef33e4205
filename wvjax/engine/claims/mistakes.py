"""Say why a user's function cannot be traced: the line, and what to write in its place."""

import re
import sysconfig
import traceback
from pathlib import Path

import jax

_SIZES = (
    "a size, a slice or a range cannot depend on a traced variable. Give that variable the domain "
    "Each(…), or take the largest size and mask the rest: jnp.where(jnp.arange(100) < n, x, 0)"
)
_TRUTHS = (
    "Python cannot branch on a traced variable. Write jnp.where(test, a, b) for `if`, & | ~ for "
    "`and`, `or` and `not`, (a < x) & (x < b) for a < x < b, and jnp.minimum or jnp.maximum for "
    "min or max; a hypothesis goes in AtMost(…, given=test)"
)
_MASKS = "a traced mask cannot select entries. Write jnp.where(mask, x, 0) for x[mask]"
_NUMBERS = (
    "a traced variable has no Python value. Use jax.numpy, and write x.astype(float) for float(x) "
    "and jnp.floor(x) for int(x)"
)
_ARRAYS = "NumPy and SciPy cannot take a traced variable. Use jax.numpy and jax.scipy"
_TABLES = "; to look a traced index up, write jnp.asarray(table)[n]"
# What takes the place of a function of `math` or NumPy, where jax.numpy lacks the name.
_SPECIAL = {
    **{name: f"jax.scipy.special.{name}" for name in ("erf", "erfc", "factorial", "gamma")},
    "lgamma": "jax.scipy.special.gammaln",
    **dict.fromkeys(("comb", "perm"), "jnp.exp of a sum of jax.scipy.special.gammaln"),
}
_LIBRARIES = (
    Path(__file__).parents[2],
    *(Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")),
)


def explain(problem: BaseException) -> str:
    """The cause of a failure to trace, then the user's line on a line of its own if it is known."""
    frames = traceback.extract_tb(problem.__traceback__)
    frame = next((frame for frame in reversed(frames) if _is_the_users(frame.filename)), None)
    cause = _remedy(problem, (frame and frame.line) or "")
    if frame is None:
        return cause
    place = f"{Path(frame.filename).name}, line {frame.lineno}"
    return f"{cause}\n  {place}: {frame.line}" if frame.line else f"{cause}\n  {place}"


def _is_the_users(filename: str) -> bool:
    libraries = (*_LIBRARIES, Path(jax.__file__).parent)
    return not any(Path(filename).is_relative_to(library) for library in libraries)


def _remedy(problem: BaseException, line: str) -> str:
    errors, text = jax.errors, str(problem).strip()
    if isinstance(problem, errors.TracerBoolConversionError):
        return _TRUTHS
    if isinstance(problem, errors.NonConcreteBooleanIndexError):
        return _MASKS
    if isinstance(problem, errors.TracerArrayConversionError):
        arrays = _in_place_of(r"np|numpy", line) or _ARRAYS
        return arrays + _TABLES if "[" in line else arrays
    if isinstance(problem, errors.TracerIntegerConversionError):
        sizes = _in_place_of("math", line, "factorial|comb|perm") or _SIZES
        return sizes + _TABLES if "[" in line else sizes
    if isinstance(problem, errors.ConcretizationTypeError) and re.search("`(float|int)` f", text):
        return _in_place_of("math", line) or _NUMBERS
    is_about_sizes = re.search("(?i)concrete values|slice (indices|entries) must", text)
    if isinstance(problem, errors.ConcretizationTypeError) or is_about_sizes:
        return _SIZES
    first = text.split("\n")[0]
    return first if isinstance(problem, ValueError) else f"{type(problem).__name__}: {first}"


def _in_place_of(module: str, line: str, names: str = r"\w+") -> str:
    """The remedy for the calls to a module that the line makes, if it makes any."""
    calls = dict.fromkeys(re.findall(rf"(?<![\w.])({module})\.({names})\(", line))
    swaps = [
        f"{_SPECIAL.get(name, f'jnp.{name}')} for {alias}.{name}"
        for alias, name in calls
        if name in _SPECIAL or hasattr(jax.numpy, name)
    ]
    if not swaps:
        return ""
    library = "the math module" if module == "math" else "NumPy"
    return f"{library} cannot take a traced variable. Use jax.numpy: write {', '.join(swaps)}"
