"""Exact algebra on expressions with roots and functions: a tidy form, a test for zero, and signs.

All values are taken to be real, and symbols to lie in their domains.
"""

from collections.abc import Callable

import sympy
from sympy import Expr, S, exp, log, sqrt

from derive.core.algebra.conversion import to_element
from derive.core.algebra.field import Element, Field, Result, with_field
from derive.core.algebra.signs import sign
from derive.core.algebra.writing import to_expression
from derive.core.calculus import free_symbols, rewrite
from derive.core.domains import Domains
from derive.core.special import H, logH

__all__ = ["is_zero", "sign_of", "tidy"]

#: Functions in terms of fewer, so that identities among them become rational ones.
IDENTITIES: dict[type, Callable[[Expr], Expr]] = {
    H: lambda x: (1 - sympy.erf(x / sqrt(2))) / 2,
    logH: lambda x: log(IDENTITIES[H](x)),
    sympy.erfc: lambda x: 1 - sympy.erf(x),
    sympy.acos: lambda x: S.Pi / 2 - sympy.asin(x),
    sympy.atan: lambda x: sympy.asin(x / sqrt(1 + x**2)),
    sympy.sinh: lambda x: (exp(x) - exp(-x)) / 2,
    sympy.cosh: lambda x: (exp(x) + exp(-x)) / 2,
    sympy.tanh: lambda x: (exp(2 * x) - 1) / (exp(2 * x) + 1),
    sympy.tan: lambda x: sympy.sin(x) / sympy.cos(x),
}


def tidy(expression: Expr, domains: Domains) -> Expr:
    """The expression collected and factored, with roots denested and functions' arguments tidied.

    Raises ZeroDivisionError if it divides by something that is identically zero.
    """
    return expression if expression.is_Atom else _as_element(expression, domains, to_expression)


def is_zero(expression: Expr, domains: Domains) -> bool:
    """True only if the expression is proved to vanish all over the domains."""
    if not _as_element(expression, domains, bool):
        return True
    plain = rewrite(expression, lambda n: IDENTITIES[n.func](*n.args) if n.func in IDENTITIES else n)
    return plain != expression and not _as_element(plain, domains, bool)


def sign_of(expression: Expr, domains: Domains, strict: bool = True) -> int | None:
    """1, −1 or 0 if the expression has that sign all over the domains, and None if that is not proved.

    Unless `strict`, 1 and −1 allow it to touch zero.
    """
    return _as_element(expression, domains, lambda element: sign(element, strict))


def _as_element(expression: Expr, domains: Domains, use: Callable[[Element], Result]) -> Result:
    def compute(field: Field) -> Result:
        for symbol in reversed(free_symbols(expression)):  # their order decides how factors are turned
            to_element(field, symbol)
        return use(to_element(field, expression))

    return with_field(domains, compute)
