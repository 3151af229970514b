"""Rewrites of elementary functions into forms that neither cancel nor overflow.

A rule returns None where it does not apply. What it returns is rewritten in turn.
"""

from sympy import Add, Expr, Function, Heaviside, Mul, Piecewise, S, cosh, exp, log, sinh, tanh

expm1, log1p, logaddexp, logcosh, logistic, excess = map(
    Function, ("expm1", "log1p", "logaddexp", "logcosh", "logistic", "excess")
)


def exponential_minus_one(node: Expr) -> Expr | None:
    """c·exp(u) − c = c·expm1(u)."""
    if node.is_Add and node.args[0].is_Number:
        for term in node.args[1:]:
            coefficient, factor = term.as_coeff_Mul()
            if isinstance(factor, exp) and coefficient == -node.args[0]:
                return node - term + coefficient + coefficient * expm1(factor.exp)
    return None


def logarithm_near_one(node: Expr) -> Expr | None:
    """log(exp u + exp v) = logaddexp(u, v), and log(1 + x) = log1p(x)."""
    if not (isinstance(node, log) and node.args[0].is_Add):
        return None
    terms = node.args[0].args
    if len(terms) == 2 and all(term == 1 or isinstance(term, exp) for term in terms):
        return logaddexp(*(S.Zero if term == 1 else term.exp for term in terms))
    return log1p(Add(*terms[1:])) if terms[0] == 1 else None


def step_as_mask(node: Expr) -> Expr | None:
    """step(x)·f(x) is 0 for x < 0, even where f, a root or a logarithm of x, is not real."""
    for step in node.args if node.is_Mul else ():
        if isinstance(step, Heaviside):
            x = step.args[0]
            if any((f.is_Pow or isinstance(f, log)) and f.args[:1] == (x,) for f in node.args):
                rest = node / step
                return Piecewise((0, x < 0), (rest, x > 0), (rest / 2, True), evaluate=False)
    return None


def logarithm_of_cosh(node: Expr) -> Expr | None:
    if isinstance(node, log):
        coefficient, factor = node.args[0].as_coeff_Mul()
        if isinstance(factor, cosh) and coefficient > 0:
            return log(coefficient) + logcosh(factor.args[0])
    return None


def hyperbolic_quotient(node: Expr) -> Expr | None:
    """sinh^n/cosh^n = tanh^n."""
    powers = dict(factor.as_base_exp() for factor in node.args) if node.is_Mul else {}
    for base, power in powers.items():
        if isinstance(base, sinh) and power.is_Integer and power > 0 and cosh(*base.args) in powers:
            return node * (tanh(*base.args) * cosh(*base.args) / base) ** power
    return None


def logistic_quotient(node: Expr) -> Expr | None:
    """exp(m·u)/(1 + exp u)^m = logistic(u)^m."""
    for factor in node.args if node.is_Mul else ():
        base, power = factor.as_base_exp()
        if base.is_Add and power.is_negative and isinstance(growth := base - 1, exp):
            for other in node.args:
                if isinstance(other, exp) and (m := other.exp / growth.exp).is_Integer and m > 0:
                    return node / other * (base * logistic(growth.exp)) ** m
    return None


def one_exponential(node: Expr) -> Expr | None:
    """exp(u)·exp(v) = exp(u + v), which is finite when one overflows and the other underflows."""
    exponents = [factor.exp for factor in node.args if isinstance(factor, exp)] if node.is_Mul else []
    if len(exponents) < 2:
        return None
    return Mul(*(factor for factor in node.args if not isinstance(factor, exp)), exp(Add(*exponents)))


def root_of_difference(node: Expr) -> Expr | None:
    """√(a − b) is 0 where only rounding makes a less than b."""
    if node.is_Pow and node.base.is_Add and node.exp.is_Rational and node.exp.q == 2 and node.exp > 0:
        lost = [term for term in node.base.args if term.as_coeff_Mul()[0] < 0]
        if lost:
            return excess(node.base, Add(*lost)) ** node.exp
    return None


AGAINST_CANCELLATION = (exponential_minus_one, logarithm_near_one, step_as_mask)
AGAINST_OVERFLOW = (
    logarithm_of_cosh,
    hyperbolic_quotient,
    logistic_quotient,
    one_exponential,
    root_of_difference,
)
