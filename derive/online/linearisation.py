"""Derivatives of the reduced equations at the teacher, taken under the average.

Price's theorem turns a derivative in a covariance into derivatives of the integrand:
∂⟨F⟩/∂C_ab = ⟨∂_a ∂_b F⟩, and half of that for a = b. At the teacher each student field equals its
teacher's and different labels are independent, so every average is a product of one-dimensional ones.
Differentiating the closed forms would give 0/0 there for a kinked activation.
"""

from collections import defaultdict
from functools import cache
from itertools import groupby, product

from sympy import Add, Expr, Mul, Symbol, default_sort_key
from sympy import S as Number

from derive.core.algebra import is_zero, tidy
from derive.core.calculus import differentiate, substitute
from derive.gaussian import Gaussian, average
from derive.gaussian.kinks import kinked_slope
from derive.numeric.cache import derived
from derive.online.reduction import Patterns, Placed, overlap, patterns
from derive.online.rule import Rule
from derive.online.symbols import C, Q, R, S, T, bias, field, rho, theta, u, v, weight

TEACHER = {R: T, Q: T, S: Number.Zero, C: Number.Zero, theta: rho, v: u}

_slope = cache(kinked_slope)
_order = cache(default_sort_key)


@derived
def at_teacher(rule: Rule, parameter: Symbol, *variables: Symbol) -> Expr:
    """The velocity of `parameter`, or the error, differentiated in `variables`, at student = teacher."""
    counted, direct = patterns(rule, parameter)
    for variable in variables:
        counted = _differentiated(counted, variable, rule.input_variance)
    domains = rule.domains.symbolic()
    terms = [
        coefficient * Mul(*(_mean(rule, Mul(*functions)) for functions in groups))
        for groups, coefficient in _by_label(counted).items()
        if not is_zero(coefficient, domains)
    ]
    return tidy(Add(*terms) + substitute(differentiate(direct, *variables), TEACHER), domains)


def _differentiated(counted: Patterns, variable: Symbol, input_variance: Expr) -> Patterns:
    result: Patterns = defaultdict(lambda: Number.Zero)
    for placed, coefficient in counted.items():
        slots = range(len(placed))
        if variable in (theta, v):
            for n in (n for n in slots if not placed[n][0].teacher):
                result[_with_slope(placed, n, bias if variable == theta else weight)] += coefficient
        for m, n in product(slots, slots):
            if overlap(placed[m][0], placed[n][0]) == variable:
                twice = _with_slope(_with_slope(placed, m, field), n, field)
                result[twice] += coefficient * input_variance / 2
    return result


def _with_slope(placed: Placed, n: int, variable: Symbol) -> Placed:
    place, function = placed[n]
    return (*placed[:n], (place, _slope(function, variable)), *placed[n + 1 :])


def _by_label(counted: Patterns) -> dict[tuple[tuple[Expr, ...], ...], Expr]:
    """Like products, collected once student and teacher are one. Those that would diverge cancel here."""
    collected: dict[tuple[tuple[Expr, ...], ...], Expr] = defaultdict(lambda: Number.Zero)
    for placed, coefficient in counted.items():
        if all(function != 0 for _, function in placed):
            labels = groupby(placed, key=lambda pair: pair[0].label)
            groups = (tuple(sorted((function for _, function in group), key=_order)) for _, group in labels)
            collected[tuple(sorted(groups, key=_order))] += coefficient
    return collected


@cache
def _mean(rule: Rule, function: Expr) -> Expr:
    integrand = substitute(function, {bias: rho, weight: u})
    return average(integrand, Gaussian([field], [[rule.input_variance * T]]), rule.domains.symbolic())
