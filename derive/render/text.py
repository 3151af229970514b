"""Expressions as plain text: for people, and for programs."""

from collections.abc import Sequence
from typing import Any

from sympy import Basic, Expr, Mul, S
from sympy.printing.str import StrPrinter

from derive.core.calculus import rewrite
from derive.core.special import GaussianIntegral
from derive.render.auxiliary import Auxiliaries
from derive.render.prefactor import Term, pull_prefactor


def to_text(expression: Expr) -> str:
    """One line, and for a large expression a further line for each repeated part."""
    return rows_text([("", expression)])


def rows_text(rows: Sequence[tuple[str, Expr]]) -> str:
    """A line "left = expression" for each row, where `left` may be empty, then the parts that they share."""
    rights = [right for _, right in rows]
    names, write = Auxiliaries(*rights), _Readable().doprint
    pairs = zip(rows, names.name_repeated(rights), strict=True)
    return "\n".join(f"{left} = " * bool(left) + write(right) for (left, _), right in pairs) + _definitions(
        names
    )


def to_json(expression: Expr) -> str:
    """The whole expression in SymPy's syntax and its own functions. Phi2 and Orthant keep their names."""
    standard = rewrite(expression, lambda node: node.standard() if hasattr(node, "standard") else node)
    return str(_Remembering().doprint(standard))


def series_text(terms: Sequence[Term], order: Expr | None = None) -> str:
    """The terms in the order given, behind their common prefactor, then O(order)."""
    prefactor, terms, order = pull_prefactor(terms, order)
    names = Auxiliaries(*(factor for term in [prefactor, *terms] for factor in term))
    front, *coefficients = names.name_repeated([prefactor[0], *(coefficient for coefficient, _ in terms)])
    write = _Readable().doprint
    parts = [write(coefficient * power) for coefficient, (_, power) in zip(coefficients, terms, strict=True)]
    if order is not None:
        parts.append(f"O({write(order)})")
    text = " + ".join(parts).replace(" + -", " - ") or "0"
    if (factor := Mul(front, prefactor[1])) != S.One:
        text = f"({write(factor)})*({text})" if factor.is_Add else f"{write(factor)} * ({text})"
    return text + _definitions(names)


def _definitions(names: Auxiliaries) -> str:
    write = _Readable().doprint
    lines = [f"{write(name)} = {write(part)}" for name, part in names.definitions]
    return "".join(f"\n  {'     ' if n else 'where'} {line}" for n, line in enumerate(lines))


class _Remembering(StrPrinter):
    """Prints each distinct subexpression once."""

    def __init__(self) -> None:
        super().__init__()
        self._printed: dict[Basic, str] = {}

    def _print(self, node: Any, **settings: Any) -> str:
        if not isinstance(node, Expr) or settings:
            return str(super()._print(node, **settings))
        if node not in self._printed:
            self._printed[node] = super()._print(node)
        return self._printed[node]


class _Readable(_Remembering):
    """The spelling of model files."""

    def _print_Heaviside(self, node: Expr) -> str:
        return f"step({self._print(node.args[0])})"

    def _print_Equality(self, node: Basic) -> str:
        return " = ".join(map(self._print, node.args))

    def _print_GaussianIntegral(self, node: GaussianIntegral) -> str:
        return f"(int D{node.variable} [{self._print(node.integrand)}])"
