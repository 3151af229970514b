"""One expression as one piece of LaTeX, in the notation of the field."""

import re
from collections.abc import Iterable
from typing import Any

from sympy import Add, Expr, Function, Indexed, S, Sum, Symbol, exp
from sympy.printing.latex import LatexPrinter

from derive.core.special import GaussianIntegral, Orthant
from derive.render.auxiliary import size
from derive.render.symbols import name_latex

_OPERATORS = {
    **{name: f"\\{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"a{name}": rf"\arc{name}" for name in ("sin", "cos", "tan")},
    **{f"a{name}": rf"\operatorname{{ar{name}}}" for name in ("sinh", "cosh", "tanh")},
    **{name: rf"\operatorname{{{name}}}" for name in ("erf", "erfc")},
    **{"log": r"\ln", "logH": r"\ln H", "sign": r"\operatorname{sgn}", "Heaviside": r"\Theta"},
}
_SHORT_EXPONENT = 5


def signed_terms(expression: Expr) -> list[tuple[str, Expr]]:
    """The terms of a sum in printing order, each as its sign and the rest. A positive one comes first."""
    terms = [
        ("-", -term) if term.as_coeff_Mul()[0].is_negative else ("+", term)
        for term in expression.as_ordered_terms()
    ]
    if len(terms) == 2 and terms[1] == ("+", S.One):
        return terms[::-1]
    first = next((n for n, (sign, _) in enumerate(terms) if sign == "+"), 0)
    return [terms[first], *terms[:first], *terms[first + 1 :]]


def measure(node: GaussianIntegral | Sum) -> str:
    """What stands before the integrand or the summand."""
    write = Notation().doprint
    if isinstance(node, GaussianIntegral):
        return rf"\int D{'' if len(name := write(node.variable)) == 1 else ' '}{name}\,"
    return " ".join(
        rf"\sum_{{{write(k)}={write(low)}}}^{{{write(high)}}}" for k, low, high in node.limits[::-1]
    )


def is_operator(node: Expr) -> bool:
    """An integral or a sum, which reaches to the end of its term."""
    return isinstance(node, GaussianIntegral | Sum)


class Notation(LatexPrinter):
    """SymPy's printer, with the field's symbols, and with sums and products that need no simplifying."""

    def __init__(self) -> None:
        super().__init__()
        self._printed: dict[Expr, str] = {}

    def _print(self, node: Any, **settings: Any) -> str:
        if not isinstance(node, Expr):
            return str(super()._print(node))
        if node not in self._printed:
            is_call = isinstance(node, Function) and type(node).__name__ not in _PRINTED_BY_SYMPY
            self._printed[node] = self._call(node) if is_call else super()._print(node)
        return self._printed[node]

    def _print_Symbol(self, node: Symbol, style: str = "plain") -> str:
        return name_latex(node.name)

    _print_Dummy = _print_Symbol

    def _print_Indexed(self, node: Indexed) -> str:
        base = name_latex(node.base.name)
        indices = [self._print(index) for index in node.indices]
        if "_" in base:
            return f"{base}({', '.join(indices)})"
        return f"{base}_{{{('' if all(len(index) == 1 for index in indices) else ',').join(indices)}}}"

    def _print_Add(self, node: Add, order: str | None = None) -> str:
        text = " ".join(
            f"{sign} {self.factor(term) if term.is_Add else self._print(term)}"
            for sign, term in signed_terms(node)
        )
        return text.removeprefix("+ ")

    def _print_Mul(self, node: Expr) -> str:
        number, rest = node.as_coeff_Mul()
        above, below = ([S(abs(number.p))], [S(number.q)]) if number.is_Rational else ([abs(number)], [])
        for factor in rest.as_ordered_factors():
            if factor.is_Pow and factor.exp.is_Rational and factor.exp < 0:
                below.append(factor.base**-factor.exp)
            else:
                above.append(factor)
        above, below = ([factor for factor in factors if factor != 1] for factors in (above, below))
        if not below:
            text = self.product(above)
        else:
            # Integrals, and sums and functions of fractions, stand beside a fraction, not on it.
            beside = [f for f in above if is_operator(f) or (not f.is_Pow and r"\frac" in self._print(f))]
            top = self._stacked([factor for factor in above if factor not in beside])
            text = rf"\frac{{{top}}}{{{self._stacked(below)}}} {self.product(beside)}".strip()
        return "- " * bool(number.is_negative) + text

    def _stacked(self, factors: list[Expr]) -> str:
        return self._print(factors[0]) if len(factors) == 1 else self.product(factors) or "1"

    def product(self, factors: Iterable[Expr]) -> str:
        ordered = sorted(factors, key=lambda f: (is_operator(f), f.is_Function, not f.is_number))
        text = ""
        for n, factor in enumerate(ordered, 1):
            part = (
                self._bracketed(factor) if is_operator(factor) and n < len(ordered) else self.factor(factor)
            )
            beside_word = part.startswith(r"\mathrm") or re.search(r"(^|\s)\\mathrm\{\w+\}$", text)
            text += (r" \cdot " if part[0].isdigit() else r"\, " if beside_word else " ") * bool(text) + part
        return text

    def factor(self, node: Expr) -> str:
        return self._bracketed(node) if node.is_Add or self._print(node)[0] == "-" else self._print(node)

    def _bracketed(self, *nodes: Expr) -> str:
        text = ", ".join(map(self._print, nodes))
        return rf"\left({text}\right)" if re.search(r"\\(frac|int|sum|left|sqrt)|\(", text) else f"({text})"

    def _print_Pow(self, node: Expr) -> str:
        base, power = node.args
        if power.is_Rational and power < 0:
            return self._print_Mul(node)
        if power == S.Half:
            return rf"\sqrt{{{self._print(base)}}}"
        text = self._print(base)
        if not (base.is_Symbol or isinstance(base, Indexed) or base is S.Pi or text.isdigit()) or "^" in text:
            text = self._bracketed(base)
        return f"{text}^{{{power if power.is_Rational else self._print(power)}}}"

    def _call(self, node: Function) -> str:
        name, arguments = type(node).__name__, node.args
        if isinstance(node, exp):
            if size(node) <= _SHORT_EXPONENT and not node.exp.has(exp):
                return f"e^{{{self._print(node.exp)}}}"
            return r"\exp" + self._bracketed(node.exp)
        if isinstance(node, Orthant):
            return rf"\Phi_{{{node.dimension}}}" + self._bracketed(*arguments)
        if name == "Distinct":
            return rf"[{', '.join(map(self._print, arguments))} \text{{ distinct}}]"
        shown = arguments[:1] if name == "Heaviside" else arguments
        return _OPERATORS.get(name, name_latex(name)) + self._bracketed(*shown)

    def _print_GaussianIntegral(self, node: GaussianIntegral | Sum) -> str:
        return f"{measure(node)} {self.factor(node.args[0])}"

    _print_Sum = _print_GaussianIntegral


_PRINTED_BY_SYMPY = ("Abs", "DiracDelta", "KroneckerDelta", "Piecewise", "floor", "ceiling", "factorial")
