"""What a statement's formulas mean, on one piece of its domain.

The formulas are a list of nodes, each a list [operation, operand, …] whose operands are the places
of earlier nodes. A value is a truth, an exact quotient, or ±∞. Only the live branch of a `where`
is built, so the other may be undefined.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from .algebra import Quotient, RefusedError, is_index, is_list, need, read_fraction
from .calculus import ZERO, Calculus, Cell

Node: TypeAlias = Sequence[Any]
MOST_NODES = 5000

# The types of each operation's operands, and then of its result: r is real, and t a truth.
_TYPES = {
    **dict.fromkeys(("pi", "inf", "nan"), "r"),
    **dict.fromkeys(("true", "false"), "t"),
    **dict.fromkeys(("neg", "exp", "log", "sqrt", "erfc", "cosh", "sinh", "tanh"), "rr"),
    **dict.fromkeys(("add", "sub", "mul", "div", "pow"), "rrr"),
    **dict.fromkeys(("less", "at_most", "equal"), "rrt"),
    **dict.fromkeys(("and", "or"), "ttt"),
    "not": "tt",
    "where": "trrr",
}
# These hold one datum in place of operands.
LEAVES = ("number", "rounded", "variable")
# The signs of (right − left) for which each comparison is true.
_COMPARISONS = {"less": {1}, "at_most": {0, 1}, "equal": {0}}


def types_of(nodes: Any, variables: int) -> str:
    """The type of each node, if all are well formed."""
    need(is_list(nodes) and len(nodes) <= MOST_NODES, "the formulas are malformed or too long")
    types = ""
    for node in nodes:
        need(is_list(node) and node and isinstance(node[0], str), "a node is malformed")
        operation, *operands = node
        if operation in LEAVES:
            need(len(operands) == 1, "a node has the wrong number of operands")
            if operation == "variable":
                need(is_index(operands[0], variables), "a variable is unknown")
            else:
                read_fraction(operands[0])
            types += "r"
            continue
        need(operation in _TYPES, "an operation is unknown")
        need(all(is_index(i, len(types)) for i in operands), "an operand is not an earlier node")
        given = "".join(types[i] for i in operands)
        need(given == _TYPES[operation][:-1], "a node has the wrong operands")
        types += _TYPES[operation][-1]
    return types


class Rounded(NamedTuple):
    """A finite number that depends on a constant whose true value is not known."""

    constant: float


class RoundedError(RefusedError):
    def __init__(self, constant: float) -> None:
        super().__init__(f"the constant {constant!r} looks rounded")
        self.constant = constant


class UndefinedError(RefusedError):
    """On the whole piece a formula divides by zero, or is 0 · ∞ or ∞ − ∞."""


class OpenComparisonError(RefusedError):
    """A comparison was not proved to have one truth value on the whole piece."""

    def __init__(self, place: int, difference: Quotient | Rounded) -> None:
        super().__init__("a comparison is not settled")
        self.place, self.difference = place, difference


class Evaluation:
    """The values of nodes on a cell, with the comparisons in `assumed` taken as given."""

    def __init__(
        self,
        calculus: Calculus,
        nodes: Sequence[Node],
        variables: Mapping[int, Quotient],
        cell: Cell,
        assumed: Mapping[int, bool],
    ) -> None:
        self._calculus, self._nodes, self._variables, self._cell = calculus, nodes, variables, cell
        self._values: dict[int, Any] = dict(assumed)

    def value(self, place: int) -> Any:
        waiting = [place]
        while waiting:
            top = waiting.pop()
            if top in self._values:
                continue
            live = self._live_operands(self._nodes[top])
            if missing := [i for i in live if i not in self._values]:
                waiting += [top, missing[0]]
            else:
                self._values[top] = self._compute(top, [self._values[i] for i in live])
        return self._values[place]

    def _live_operands(self, node: Node) -> Sequence[int]:
        operation, *operands = node
        if operation in LEAVES:
            return []
        if operation not in ("where", "and", "or"):
            return operands
        first = self._values.get(operands[0])
        if first is None:
            return operands[:1]
        if operation == "where":
            return [operands[1] if first else operands[2]]
        settled = first if operation == "or" else not first
        return operands[:1] if settled else operands[1:]

    def _compute(self, place: int, operands: list[Any]) -> Any:
        operation = self._nodes[place][0]
        if operation in ("where", "and", "or"):
            return operands[0]
        if not operands:
            return self._leaf(*self._nodes[place])
        if operation == "not":
            return not operands[0]
        if operation in _COMPARISONS:
            return self._compare(place, *operands)
        if any(isinstance(operand, Rounded) for operand in operands):
            return _with_rounded(operation, operands)
        if any(isinstance(operand, float) for operand in operands):
            return self._with_infinity(operation, operands)
        return self._exactly(operation, *operands)

    def _leaf(self, operation: str, datum: Any = None) -> Any:
        need(operation != "nan", "a side is not a number")
        if operation == "number":
            return self._calculus.of(read_fraction(datum))
        if operation == "rounded":
            return Rounded(float(read_fraction(datum)))
        if operation == "variable":
            need(datum in self._variables, "a variable is used outside its scope")
            return self._variables[datum]
        if operation == "pi":
            return self._calculus.apply("pi", self._calculus.of(0), ())
        return {"inf": math.inf, "true": True, "false": False}[operation]

    def _compare(self, place: int, left: Any, right: Any) -> bool:
        gap = difference(self._calculus, left, right)
        if not isinstance(gap, Rounded):
            true_for = _COMPARISONS[self._nodes[place][0]]
            truths = {sign in true_for for sign in self._calculus.signs(gap, self._cell)}
            if len(truths) == 1:
                return truths.pop()
        raise OpenComparisonError(place, gap)

    def _exactly(self, operation: str, u: Quotient, v: Any = None) -> Any:
        calculus, cell = self._calculus, self._cell
        if operation == "neg":
            return -u
        if operation in ("add", "sub"):
            return u + (v if operation == "add" else -v)
        if operation == "mul":
            return u * v
        if operation == "div":
            if calculus.signs(v, cell) == ZERO:
                raise UndefinedError("a side divides by zero")
            return calculus.divide(u, v, cell)
        if operation == "pow":
            return self._power(u, v)
        if operation in ("cosh", "sinh", "tanh"):
            up, down, two = calculus.exp(u), calculus.exp(-u), calculus.of(2)
            if operation == "cosh":
                return (up + down) / two
            return (up - down) / (two if operation == "sinh" else up + down)
        if operation == "log" and u.is_zero():
            return -math.inf
        return calculus.apply(operation, u, cell)

    def _power(self, base: Quotient, exponent: Quotient) -> Any:
        calculus, cell = self._calculus, self._cell
        rational = exponent.rational()
        if rational is not None and rational.q == 1 and abs(rational) <= 2000:
            power = base ** abs(int(rational.p))
            return power if rational >= 0 else self._exactly("div", calculus.of(1), power)
        if not base.is_zero():
            return calculus.exp(exponent * calculus.log(base, cell))
        if calculus.strict_sign(exponent, cell) == -1:
            raise UndefinedError("a side divides by zero")
        return base

    def _with_infinity(self, operation: str, operands: list[Any]) -> Any:
        """Only the sign of a finite operand matters here, and floats know the rest."""
        if operation in ("mul", "div"):
            a, b = map(self._sign_or_infinity, operands)
            result = a * b if operation == "mul" else a / (b or math.nan)
        elif operation in ("add", "sub"):
            a, b = (x if isinstance(x, float) else 0.0 for x in operands)
            result = a + b if operation == "add" else a - b
        elif operation == "pow":
            base, exponent = operands
            whole = None if isinstance(exponent, float) else exponent.rational()
            if whole is None or (base < 0 and whole.q != 1):
                raise RefusedError("a power involves infinity")
            result = base ** (int(whole.p) if abs(whole.p) < 2**53 else math.nan)
        elif operation == "neg":
            result = -operands[0]
        else:
            defined = operands[0] > 0 or operation not in ("log", "sqrt")
            need(defined, "it takes the log or a root of a negative number")
            result = getattr(math, operation)(operands[0])
        if math.isnan(result):
            raise UndefinedError("a side is 0 · ∞, ∞ − ∞ or the like")
        return result if math.isinf(result) else self._calculus.of(int(result))  # −1, 0, 1 or 2

    def _sign_or_infinity(self, value: Any) -> float:
        if isinstance(value, float):
            return value
        return 0.0 if value.is_zero() else float(self._calculus.strict_sign(value, self._cell))


def _with_rounded(operation: str, operands: list[Any]) -> Any:
    """A rounded constant does no harm if it ends up multiplied by an exact zero."""
    rounded = next(operand for operand in operands if isinstance(operand, Rounded))
    finite = not any(isinstance(operand, float) for operand in operands)
    if not (finite and operation in ("neg", "add", "sub", "mul")):
        raise RoundedError(rounded.constant)
    zeros = [operand for operand in operands if isinstance(operand, Quotient) and operand.is_zero()]
    return zeros[0] if operation == "mul" and zeros else rounded


def difference(calculus: Calculus, left: Any, right: Any) -> Quotient | Rounded:
    """Something with the sign of right − left. An infinity equals itself."""
    if isinstance(left, float) or isinstance(right, float):
        a, b = (side if isinstance(side, float) else 0.0 for side in (left, right))
        return calculus.of(int(b > a) - int(b < a))
    for side in (left, right):
        if isinstance(side, Rounded):
            return side
    gap: Quotient = right - left
    return gap
