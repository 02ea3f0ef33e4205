"""Write a goal, a piece or a quotient, as plain text or as LaTeX."""

import collections
import json
import math
import re
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

from .algebra import Polynomial, Quotient, need
from .cover import Goal, Piece
from .formulas import LEAVES, Node

TEXT, LATEX = 0, 1  # The columns of the tables below.
_OR, _AND, _COMPARISON, _SUM, _PRODUCT, _POWER, _CLOSED = range(7)

# How tightly each operation binds, how tightly each operand must, and its two templates.
_FORMS: dict[str, tuple[int, tuple[int, ...], str, str]] = {
    "add": (_SUM, (_SUM, _SUM), "{} + {}", "{} + {}"),
    "sub": (_SUM, (_SUM, _PRODUCT), "{} − {}", "{} - {}"),
    "neg": (_SUM, (_PRODUCT,), "−{}", "-{}"),
    "mul": (_PRODUCT, (_PRODUCT, _POWER), "{}·{}", r"{} \cdot {}"),
    "div": (_PRODUCT, (_PRODUCT, _POWER), "{}/{}", r"\frac{{{}}}{{{}}}"),
    "pow": (_POWER, (_CLOSED, _CLOSED), "{}^{}", "{{{}}}^{{{}}}"),
    "sqrt": (_CLOSED, (_OR,), "sqrt({})", r"\sqrt{{{}}}"),
    "abs": (_CLOSED, (_OR,), "abs({})", r"\left|{}\right|"),
    "erfc": (_CLOSED, (_OR,), "erfc({})", r"\mathrm{{erfc}}\left({}\right)"),
    **{
        name: (_CLOSED, (_OR,), name + "({})", "\\" + name + r"\left({}\right)")
        for name in ("exp", "log", "cosh", "sinh", "tanh")
    },
    "min": (_CLOSED, (_OR, _OR), "min({}, {})", r"\min\left({}, {}\right)"),
    "max": (_CLOSED, (_OR, _OR), "max({}, {})", r"\max\left({}, {}\right)"),
    "where": (
        _CLOSED,
        (_OR, _OR, _OR),
        "({1} if {0}, else {2})",
        r"\left\{{\begin{{array}}{{ll}} {1} & \text{{if }} {0} \\ "
        r"{2} & \text{{otherwise}} \end{{array}}\right\}}",
    ),
    "less": (_COMPARISON, (_SUM, _SUM), "{} < {}", "{} < {}"),
    "at_most": (_COMPARISON, (_SUM, _SUM), "{} ≤ {}", r"{} \le {}"),
    "equal": (_COMPARISON, (_SUM, _SUM), "{} = {}", "{} = {}"),
    "not": (_COMPARISON, (_CLOSED,), "not {}", r"\lnot {}"),
    "and": (_AND, (_AND, _AND), "{} and {}", r"{} \land {}"),
    "or": (_OR, (_COMPARISON, _COMPARISON), "{} or {}", r"{} \lor {}"),
    "pi": (_CLOSED, (), "π", r"\pi"),
    "inf": (_CLOSED, (), "∞", r"\infty"),
    **{name: (_CLOSED, (), name, rf"\text{{{{{name}}}}}") for name in ("nan", "true", "false")},
}
# A formula this long gets a name if it is used twice; one ten times as long always does.
_LONG = 32
# Atoms are written out in full, so nested ones can double in length at each level.
_LONGEST_CUT = 1000


class _Written(NamedTuple):
    forms: tuple[str, str]
    binding: int


class _Writer:
    """Writes the nodes that `roots` need. `definitions` explains the names that it gives."""

    def __init__(self, goal: Goal, nodes: Sequence[Node], roots: Sequence[int], names: bool):
        nodes = [_recognised(nodes, node) for node in nodes]
        uses = collections.Counter(roots)
        for place in reversed(range(len(nodes))):
            if uses[place] and nodes[place][0] not in LEAVES:
                uses.update(nodes[place][1:])
        self.definitions: list[tuple[str, str]] = []
        self.written: dict[int, _Written] = {}
        for place in sorted(uses):
            written = self._write(goal, *nodes[place])
            longest = _LONG if uses[place] > 1 else 10 * _LONG
            if names and len(written.forms[TEXT]) > longest:
                written = self._named(written)
            self.written[place] = written

    def _write(self, goal: Goal, operation: str, *operands: Any) -> _Written:
        if operation == "variable":
            return _variable(goal.variables[operands[0]].name)
        if operation == "number":
            return _number(Fraction(operands[0]))
        if operation == "rounded":
            digits = repr(float(Fraction(operands[0])))
            return _Written((f"(≈{digits})", rf"(\approx \text{{{digits}}})"), _CLOSED)
        binding, wanted, text, latex = _FORMS[operation]
        plain, typeset = [], []
        for position, (place, least) in enumerate(zip(operands, wanted, strict=True)):
            (a, b), own = self.written[place]
            bracket = own < least or (operation == "add" and position == 1 and a[0] == "−")
            raised = operation == "div" or (operation == "pow" and position == 1)
            plain.append(f"({a})" if bracket else a)
            typeset.append(rf"\left({b}\right)" if bracket and not raised else b)
        return _Written((text.format(*plain), latex.format(*typeset)), binding)

    def _named(self, written: _Written) -> _Written:
        # No variable's name can hold a subscript digit, and none is typeset with a sans-serif u.
        number = str(len(self.definitions) + 1)
        text = "u" + number.translate(str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"))
        latex = rf"\mathsf{{u}}_{{{number}}}"
        meaning = written.forms
        self.definitions.append((f"{text} := {meaning[TEXT]}", f"{latex} := {meaning[LATEX]}"))
        return _Written((text, latex), _CLOSED)


def _recognised(nodes: Sequence[Node], node: Node) -> Node:
    """A `where` that is a minimum, a maximum or an absolute value, under that name."""
    if node[0] != "where" or nodes[node[1]][0] != "less":
        return node
    (_, a, b), branches = nodes[node[1]], list(node[2:])
    if branches in ([a, b], [b, a]):
        return ["min" if branches == [a, b] else "max", a, b]
    if nodes[b] == ["number", "0"] and nodes[node[2]] == ["neg", a] and node[3] == a:
        return ["abs", a]
    return node


def _variable(name: str) -> _Written:
    latex = name if len(name) == 1 else r"\mathit{" + name.replace("_", r"\_") + "}"
    return _Written((name, latex), _CLOSED)


def _number(value: Fraction) -> _Written:
    """The shorter of the fraction and the decimal, if the decimal is exact."""
    size = abs(value)
    text, latex, binding = str(size), str(size), _CLOSED
    if size.denominator != 1:
        latex, binding = rf"\tfrac{{{size.numerator}}}{{{size.denominator}}}", _PRODUCT
    decimal = repr(float(size)) if size < 1e300 else text
    if len(decimal) < len(text) and Fraction(Decimal(decimal)) == size:
        text, latex = decimal, re.sub(r"e\+?(-?)0*(\d+)", r" \\cdot 10^{\1\2}", decimal)
        binding = _PRODUCT if "e" in decimal else _CLOSED
    if value < 0:
        return _Written((f"−{text}", f"-{latex}"), _SUM)
    return _Written((text, latex), binding)


def quotient(goal: Goal, f: Quotient, style: int, most_nodes: float = math.inf) -> str:
    nodes: list[Node] = []

    def add(*node: Any) -> int:
        need(len(nodes) < most_nodes, "an excluded piece is too long to print")
        nodes.append(list(node))
        return len(nodes) - 1

    def of_atom(index: int) -> int:
        kind, argument, _ = f.algebra.atoms[index]
        if kind == "variable":
            return add(kind, index)
        return add(kind) if kind == "pi" else add(kind, of_quotient(argument))

    def of_polynomial(polynomial: Polynomial) -> int:
        total = None
        for coefficient, powers in f.algebra.terms(polynomial):
            term = (
                None if powers and abs(coefficient) == 1 else add("number", str(abs(coefficient)))
            )
            for index, exponent in powers:
                factor = of_atom(index)
                if exponent > 1:
                    factor = add("pow", factor, add("number", str(exponent)))
                term = factor if term is None else add("mul", term, factor)
            if total is None:
                total = add("neg", term) if coefficient < 0 else term
            else:
                total = add("sub" if coefficient < 0 else "add", total, term)
        return add("number", "0") if total is None else total

    def of_quotient(u: Quotient) -> int:
        above = of_polynomial(u.numerator)
        return above if u.denominator.is_one() else add("div", above, of_polynomial(u.denominator))

    root = of_quotient(f)
    return _Writer(goal, nodes, [root], names=False).written[root].forms[style]


def piece(goal: Goal, shown: Piece, style: int, most_nodes: float = _LONGEST_CUT) -> str:
    def written(f: Quotient) -> str:
        return quotient(goal, f, style, most_nodes)

    names = [_variable(variable.name).forms[style] for variable in goal.variables]
    infinity = _FORMS["inf"][2 + style]
    clauses = [f"{names[i]} = {written(u)}" for i, u in sorted(shown.fixed.items())]
    for index, low, high in shown.cell:
        start = written(low) if low else "−-"[style] + str(infinity)
        clauses.append(f"{start} < {names[index]} < {written(high) if high else infinity}")
    return (" and ", r" \text{ and } ")[style].join(clauses)


def statement(goal: Goal, excluded: Sequence[Piece], style: int) -> str:
    """The relation, the domain, the hypothesis, the excluded pieces and the definitions."""
    ends = [end for variable in goal.variables for end in (variable.low, variable.high)]
    writer = _Writer(goal, goal.nodes, [goal.left, goal.right, goal.given, *ends], names=True)
    forms = {place: written.forms[style] for place, written in writer.written.items()}
    relation = "=" if goal.relation == "=" else ("≤", r"\le")[style]
    ranges = [
        f"{_variable(name).forms[style]} {('∈', chr(92) + 'in')[style]} "
        f"{'[' if has_low else '('}{forms[low]}, {forms[high]}{']' if has_high else ')'}"
        for name, low, high, has_low, has_high in goal.variables
    ]
    clauses = [("for all", ", ".join(ranges))] if ranges else []
    if goal.nodes[goal.given] != ["true"]:
        clauses.append(("given", forms[goal.given]))
    clauses += [("except, as undefined, at", piece(goal, each, style)) for each in excluded]
    clauses += [("where", definition[style]) for definition in writer.definitions]
    head = f"{forms[goal.left]} {relation} {forms[goal.right]}"
    if style == LATEX:
        rows = [head, *(rf"\quad \text{{{words} }} {clause}" for words, clause in clauses)]
        return r"\begin{aligned} &" + r" \\ &".join(rows) + r" \end{aligned}"
    label = f"{json.dumps(goal.label, ensure_ascii=False)}: " if goal.label else ""
    return "\n  ".join([label + head, *(f"{words} {clause}" for words, clause in clauses)])


def gathered(statements: Sequence[str]) -> str:
    """Several statements in LaTeX, one above another."""
    if len(statements) == 1:
        return statements[0]
    return r"\begin{array}{l} " + r" \\[1ex] ".join(statements) + r" \end{array}"
