"""The order-parameter ODEs as sums, over hidden units, of averages of products. Nothing is averaged yet.

    dR_in/dα = η ⟨δ_i y_n⟩ − γ R_in
    dQ_ij/dα = η ⟨δ_i x_j + δ_j x_i⟩ + η² σ² ⟨δ_i δ_j⟩ − 2γ Q_ij
    dθ_i/dα = −η_θ ⟨δ_i⟩,    dv_i/dα = η_v · scale · ⟨(target − output) g_i⟩

δ_i is a polynomial in target and output, and each power of those is one more sum over units.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from math import comb, factorial, prod

from sympy import Expr, S, Symbol, symbols

from derive.core.calculus import differentiate, substitute
from derive.online.rule import MAX_DEGREE, Rule
from derive.online.symbols import K, M, bias, eta, eta_theta, eta_v, field, output, target, weight, x


@dataclass(frozen=True)
class Unit:
    index: Symbol
    teacher: bool = False

    @property
    def count(self) -> Symbol:
        return M if self.teacher else K


#: A function of one unit's `field`, `bias` and `weight`.
Factor = tuple[Unit, Expr]
#: Σ coefficient × ⟨product of factors⟩.
Products = dict[tuple[Factor, ...], Expr]
#: {(factors, power of target, power of output): coefficient}
_Polynomial = dict[tuple[tuple[Factor, ...], int, int], Expr]


@dataclass(frozen=True)
class Velocity:
    """products − decay × the order parameter itself, summed over all units but the `free` ones."""

    free: tuple[Unit, ...]
    products: Products
    decay: Expr = S.Zero


@cache
def velocities(rule: Rule) -> dict[str, Velocity]:
    """dQ, dR, then dtheta and dv where the model has them, then the generalization error."""
    students, teachers = _units(rule, "ijkl", False), _units(rule, "nm", True)
    i, j, n = students[0], students[1], teachers[0]

    def summed(
        *parts: tuple[Expr, _Polynomial], noise: Expr = rule.noise_variance, skip: int = 0
    ) -> Products:
        return _summed(rule, parts, noise, students[2:], teachers[skip:])

    def delta(unit: Unit) -> _Polynomial:
        return _update_of(unit, rule)

    error: _Polynomial = {((), 1, 0): S.One, ((), 0, 1): S.NegativeOne}
    dQ = summed(
        (eta, _times(delta(i), _factor(j, field))),
        (eta, _times(delta(j), _factor(i, field))),
        (eta**2 * rule.input_variance, _times(delta(i), delta(j))),
    )
    dR = summed((eta, _times(delta(i), _factor(n, field))), skip=1)
    result = {
        "dQ": Velocity((i, j), dQ, 2 * rule.weight_decay),
        "dR": Velocity((i, n), dR, rule.weight_decay),
    }
    if rule.biases:
        result["dtheta"] = Velocity((i,), summed((-eta_theta, delta(i))))
    if rule.second_layer:
        activity = _factor(i, _shifted(rule.activation, rule))
        result["dv"] = Velocity((i,), summed((eta_v * rule.scale, _times(error, activity))))
    result["generalization_error"] = Velocity((), summed((S.Half, _times(error, error)), noise=S.Zero))
    return result


def _units(rule: Rule, letters: str, teacher: bool) -> list[Unit]:
    """Enough indices for any rule, with names that no parameter has."""
    names = [
        *letters,
        *(f"{letters[-1]}{number}" for number in range(1, 3 * MAX_DEGREE + len(rule.parameters))),
    ]
    return [Unit(index, teacher) for index in symbols(names) if index not in rule.parameters]


def _shifted(function: Expr, rule: Rule) -> Expr:
    return substitute(function, {x: field - bias if rule.biases else field})


def _factor(unit: Unit, function: Expr) -> _Polynomial:
    return {(((unit, function),), 0, 0): S.One}


def _update_of(unit: Unit, rule: Rule) -> _Polynomial:
    """δ of one unit, by powers of target and output. Signs and the scale are kept out of the factors."""
    result: _Polynomial = {}
    for a in range(MAX_DEGREE + 1):
        for b in range(MAX_DEGREE + 1 - a):
            slope = differentiate(rule.update, *[target] * a, *[output] * b)
            part = substitute(slope, {target: S.Zero, output: S.Zero}) / (factorial(a) * factorial(b))
            if part != 0:
                constant, function = part.as_independent(x, as_Add=False)
                inside, outside = constant.as_independent(K, as_Add=False)
                sign = -1 if inside.could_extract_minus_sign() else 1
                function = sign * inside * _shifted(function, rule) * (weight if rule.second_layer else 1)
                result[((unit, function),), a, b] = sign * outside
    return result


def _times(first: _Polynomial, second: _Polynomial) -> _Polynomial:
    result: _Polynomial = defaultdict(lambda: S.Zero)
    for (left, a, b), one in first.items():
        for (right, c, d), other in second.items():
            result[left + right, a + c, b + d] += one * other
    return result


def _summed(
    rule: Rule,
    parts: tuple[tuple[Expr, _Polynomial], ...],
    noise: Expr,
    students: list[Unit],
    teachers: list[Unit],
) -> Products:
    """Writes out target and output, and averages over the noise, whose moments are ⟨ξ^p⟩ = (p − 1)!! σ^p."""
    strength = weight if rule.second_layer else S.One
    own, taught = (strength * _shifted(g, rule) for g in (rule.activation, rule.teacher_activation))
    teacher_scale = substitute(rule.scale, {K: M})
    products: Products = defaultdict(lambda: S.Zero)
    for prefactor, polynomial in parts:
        for (factors, a, b), coefficient in polynomial.items():
            for p in range(0, a + 1, 2):
                moment = comb(a, p) * prod(range(1, p, 2)) * noise ** (p // 2)
                sums = (*((k, own) for k in students[:b]), *((m, taught) for m in teachers[: a - p]))
                scales = rule.scale**b * teacher_scale ** (a - p)
                products[factors + sums] += prefactor * coefficient * moment * scales
    return {factors: coefficient for factors, coefficient in products.items() if coefficient != 0}
