"""Signs that follow from the domains. Every rule is sufficient, none is necessary: None means unknown."""

from flint import fmpq, fmpq_poly
from sympy import Expr, Rational, oo
from sympy.core.evalf import PrecisionExhausted

from derive.core.algebra.field import Element, Field, Generator, Polynomial, coefficients

#: Squaring away roots and taking discriminants stop at polynomials with more terms than this.
MAX_TERMS = 400


def sign(element: Element, strict: bool = True) -> int | None:
    """1 or −1 if the element has that sign all over the domains. Unless `strict`, it may touch zero."""
    if not element:
        return 0
    field = element.field
    result = polynomial_sign(field, element.numerator, strict)
    for factor, power in element.denominator:
        if result and power % 2:
            result = _times(result, polynomial_sign(field, factor, False))
    return result


def polynomial_sign(field: Field, polynomial: Polynomial, strict: bool) -> int | None:
    if polynomial.is_constant():
        return _sign_of_number(polynomial.leading_coefficient()) if polynomial else 0
    key = (str(polynomial), strict)
    if key not in field.signs:
        content, factors = polynomial.factor()
        result: int | None = _sign_of_number(content)
        for factor, power in factors:
            if result and (strict or power % 2):
                found = field.oracle(Element(field, factor)) or _irreducible_sign(field, factor, strict)
                result = _times(result, found and found**power)
        field.signs[key] = result
    return field.signs[key]


def sign_given(field: Field, polynomial: Polynomial, positive: Polynomial) -> int | None:
    """If both are linear in some x, then polynomial = ratio·positive + rest, with no x in the rest.

    A sign that the ratio and the rest share is that of the polynomial.
    """
    for x in field.generators_of(positive) if len(polynomial) * len(positive) <= MAX_TERMS else []:
        if x.expression.is_Symbol and polynomial.degrees()[x.index] == positive.degrees()[x.index] == 1:
            (b, a), (d, c) = coefficients(polynomial, x), coefficients(positive, x)
            side, turn = polynomial_sign(field, a, True), polynomial_sign(field, c, True)
            if side and turn and polynomial_sign(field, field.reduced(b * c - a * d), False) in (0, side):
                return side * turn
    return None


def _irreducible_sign(field: Field, polynomial: Polynomial, strict: bool) -> int | None:
    generators = field.generators_of(polynomial)
    if not any(generator.symbols for generator in generators):
        return _constant_sign(polynomial, generators)
    found = _sign_of_coefficients(polynomial, generators, strict)
    if found or len(polynomial) > MAX_TERMS:
        return found
    if roots := [generator for generator in generators if generator.degree]:
        return _sign_with_root(field, polynomial, roots[-1], strict)
    if len(generators) == 1:
        return _univariate_sign(polynomial, generators[0], strict)
    for generator in generators:
        if polynomial.degrees()[generator.index] == 2:
            c, b, a = coefficients(polynomial, generator)
            leading = polynomial_sign(field, a, True)
            if leading and polynomial_sign(field, b * b - 4 * a * c, strict) == -1:
                return leading
    return None


def _constant_sign(polynomial: Polynomial, generators: list[Generator]) -> int | None:
    total = 0
    for exponents, coefficient in polynomial.terms():
        term = Rational(int(coefficient.p), int(coefficient.q))
        for generator in generators:
            term *= generator.expression ** int(exponents[generator.index])
        total += term
    try:
        value = total.evalf(15, maxn=400, strict=True)  # type: ignore[attr-defined]
    except PrecisionExhausted:
        return None
    return _sign_of_number(value) if value.is_Float and value else None


def _sign_of_coefficients(polynomial: Polynomial, generators: list[Generator], strict: bool) -> int | None:
    """Each domain is mapped to y > 0. Then coefficients of one sign decide, if real y have even powers."""
    may_vanish = []
    for generator in generators:
        domain, y = generator.domain, generator.polynomial
        lower, upper = _outer_bound(domain.lower, -1), _outer_bound(domain.upper, 1)
        parts = coefficients(polynomial, generator)
        if lower is None and upper is None:
            if any(parts[1::2]):
                return None
            may_vanish.append(generator.index)
            continue
        if lower is not None and upper is not None:
            if strict and domain.includes_upper:  # y = ∞ is in the domain
                rest = [other for other in generators if other is not generator]
                if not _sign_of_coefficients(polynomial.subs({generator.index: upper}), rest, True):
                    return None
            top, bottom = lower + upper * y, 1 + y
        else:
            top, bottom = (lower + y if upper is None else upper - y), y**0
        polynomial = sum(part * top**n * bottom ** (len(parts) - 1 - n) for n, part in enumerate(parts))
        if domain.includes_upper if lower is None else domain.includes_lower:
            may_vanish.append(generator.index)
    signs = {_sign_of_number(coefficient) for coefficient in polynomial.coeffs()}
    if len(signs) != 1 or (strict and not polynomial.subs(dict.fromkeys(may_vanish, 0))):
        return None
    return signs.pop()


def _sign_with_root(field: Field, polynomial: Polynomial, root: Generator, strict: bool) -> int | None:
    """a + b·r has the sign that a and b share, or else that of the larger: compare |a|^p with |b·r|^p."""
    a, b, *higher = coefficients(polynomial, root)
    if higher or root.domain.lower != 0:
        return None
    first, second = polynomial_sign(field, a, False), polynomial_sign(field, b, False)
    if first and first == second and (not strict or polynomial_sign(field, a, True)):
        return first
    if root.degree != 2:
        return polynomial_sign(field, field.reduced(a**root.degree + b**root.degree * root.radicand), strict)
    if not (first or second):
        return None
    larger = polynomial_sign(field, field.reduced(a * a - b * b * root.radicand), strict)
    return {1: first, -1: second}.get(larger or 0)


def _univariate_sign(polynomial: Polynomial, generator: Generator, strict: bool) -> int | None:
    """An irreducible polynomial keeps its sign on an interval that holds none of its roots."""
    parts = [part.leading_coefficient() if part else 0 for part in coefficients(polynomial, generator)]
    lower, upper = _outer_bound(generator.domain.lower, -1), _outer_bound(generator.domain.upper, 1)
    univariate: Polynomial = fmpq_poly(parts)
    for root, _ in univariate.complex_roots():
        outside = (lower is not None and root.real < lower) or (upper is not None and root.real > upper)
        if root.imag == 0 and not outside:
            return None
    return _sign_of_number(univariate(lower if lower is not None else upper or 0)) or None


def _outer_bound(bound: Expr, side: int) -> fmpq | None:
    if bound in (oo, -oo):
        return None
    if not bound.is_Rational:
        bound = Rational(int((bound * 10**12).evalf(40)) + 2 * side, 10**12)
    return fmpq(int(bound.p), int(bound.q))


def _sign_of_number(value: fmpq | Expr) -> int:
    return 1 if value > 0 else -1 if value < 0 else 0


def _times(first: int, second: int | None) -> int | None:
    return first * second if second else None
