"""The factor that an author would pull out in front of a series."""

from collections.abc import Sequence

from sympy import Expr, Mul, S

from derive.render.auxiliary import size

#: A term of a series: its coefficient, and its power of the small parameter (with logarithms, if any).
Term = tuple[Expr, Expr]


def pull_prefactor(terms: Sequence[Term], order: Expr | None) -> tuple[Term, list[Term], Expr | None]:
    """The prefactor that makes the series shortest, and the terms and the order divided by it."""

    def divided(prefactor: Term) -> list[Term]:
        return [(coefficient / prefactor[0], power / prefactor[1]) for coefficient, power in terms]

    def length(prefactor: Term) -> int:
        written = [
            factor for term in [prefactor, *divided(prefactor)] for factor in term if _is_written(factor)
        ]
        return size(*written)

    candidates = [(S.One, S.One)]
    if len(terms) > 1:
        leading, power = terms[0]
        common = _common_factor([coefficient for coefficient, _ in terms])
        pulled = [(leading, power), (leading, S.One), (common, power), (common, S.One)]
        # A bare power or sign is not worth a pair of brackets.
        candidates = [prefactor for prefactor in pulled if _is_written(prefactor[0])] + candidates
    best = min(candidates, key=length)
    return best, divided(best), None if order is None else order / best[1]


def _is_written(factor: Expr) -> bool:
    return factor not in (S.One, S.NegativeOne)


def _common_factor(coefficients: Sequence[Expr]) -> Expr:
    """Each base that all coefficients hold with powers of one sign, to the power nearest zero."""
    powers = [coefficient.as_coeff_Mul()[1].as_powers_dict() for coefficient in coefficients]
    factors = []
    for base in powers[0]:
        exponents = [S(power.get(base, 0)) for power in powers]
        if all(exponent.is_Rational and exponent * exponents[0] > 0 for exponent in exponents):
            factors.append(base ** min(exponents, key=abs))
        elif len(set(exponents)) == 1:
            factors.append(base ** exponents[0])
    return Mul(*factors)
