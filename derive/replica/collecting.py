"""Free energies in the form that a person writes: one term for each H, Gaussian and logarithm."""

from sympy import Add, Dummy, Expr, S, exp, factor, log, sqrt

from derive.core.algebra import tidy
from derive.core.calculus import differentiate, rewrite, substitute
from derive.core.domains import Domains
from derive.core.special import H
from derive.replica.symbols import x


def collected(expression: Expr, domains: Domains) -> Expr:
    """A sum of multiples of these functions, with each coefficient tidied and each exponent a square."""
    names: dict[Expr, Expr] = {}

    def hide(node: Expr) -> Expr:
        if isinstance(node, exp):
            node = exp(_factored(node.args[0]))
        elif isinstance(node, log):
            top, bottom = tidy(node.args[0], domains).as_numer_denom()
            node = log(top / bottom) if top != 1 else -log(bottom)
        elif not isinstance(node, H):
            return node
        scale, function = node.as_independent(exp, log, H, as_Add=False)
        return scale * names.setdefault(function, Dummy()) if function != 1 else scale

    linear = rewrite(expression, hide)
    slopes = [differentiate(linear, name) for name in names.values()]
    if any(slope.has(*names.values()) for slope in slopes):
        return expression
    rest = tidy(substitute(linear, dict.fromkeys(names.values(), S.Zero)), domains)
    return rest + Add(
        *(tidy(slope, domains) * function for slope, function in zip(slopes, names, strict=True))
    )


def _factored(exponent: Expr) -> Expr:
    """Factored in √(2x), the length of the jump across a unit step."""
    jump = Dummy(positive=True)
    return substitute(factor(substitute(exponent, {x: jump**2 / 2})), {jump: sqrt(2 * x)})
