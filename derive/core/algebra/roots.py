"""Rational powers. Radicands are factored and denested, so that equal roots become equal elements.

Every root is taken to be real. A factor leaves the root only if its sign is known.
"""

from fractions import Fraction

from flint import fmpz
from sympy import Pow, Rational, count_ops

from derive.core.algebra.field import Element, Field, Generator, Polynomial, coefficients
from derive.core.algebra.signs import MAX_TERMS, polynomial_sign, sign
from derive.core.algebra.writing import to_expression, written_out
from derive.core.domains import NON_NEGATIVE, POSITIVE, REAL

#: Prime factors longer than this are not searched for.
PRIME_BITS = 32
HALF = Fraction(1, 2)


def power(element: Element, exponent: Fraction) -> Element:
    if exponent.denominator == 1:
        return element ** int(exponent)
    if not element:
        return element ** (1 if exponent > 0 else -1)
    positive, undecided = positive_factors(element, exponent.denominator)
    result = element.field.one
    for base, multiplicity in positive:
        result *= _positive_power(base, multiplicity * exponent)
    if undecided.rational != 1:
        result *= _denested(undecided, exponent) or _adjoined_power(undecided, exponent)
    return result


def positive_factors(element: Element, degree: int = 0) -> tuple[list[tuple[Element, int]], Element]:
    """Positive bases with their multiplicities, and the rest, whose factors have no known sign.

    If one factor of odd multiplicity is all that is left, it is positive, for the whole is.
    Powers of the others come out as far as a root of `degree` leaves them even.
    """
    field = element.field
    content, factors = field.factored(element.numerator)
    positive = [
        (field.number(prime), side * count)
        for part, side in ((abs(content.p), 1), (content.q, -1))
        for prime, count in _primes(part)
    ]
    side, unknown = (1 if content > 0 else -1), []
    for polynomial, count in [*factors, *((factor, -count) for factor, count in element.denominator)]:
        if found := polynomial_sign(field, polynomial, False):
            positive.append((Element(field, polynomial * found), int(count)))
            side *= found ** (int(count) % 2)
        else:
            unknown.append((Element(field, polynomial), int(count)))
    if len(unknown) == 1 and unknown[0][1] % 2:
        return [*positive, (unknown[0][0] * side, unknown[0][1])], field.one
    rest = field.number(side)
    for base, count in unknown:
        even = int(count / (2 * degree)) * 2 * degree if degree else 0
        positive += [(base * base, even // 2)] * bool(even)
        rest *= base ** (count - even)
    return positive, rest


def _primes(number: fmpz) -> list[tuple[int, int]]:
    found = []
    for factor, count in number.factor_smooth(PRIME_BITS) if number > 1 else []:
        while factor.is_square():
            factor, count = factor.isqrt(), 2 * count
        found.append((int(factor), int(count)))
    return found


def as_generator(element: Element) -> Generator | None:
    if len(element.generators) == 1 and not element.powers:
        (generator,) = element.generators
        if element.numerator == generator.polynomial:
            return generator
    return None


def _positive_power(base: Element, exponent: Fraction) -> Element:
    if exponent.denominator == 1:
        return base ** int(exponent)
    generator = as_generator(base)
    if generator and generator.base is not None and not generator.base.powers:
        return _adjoined_power(generator.base, exponent * generator.share)
    return _denested(base, exponent) or _adjoined_power(base, exponent)


def _adjoined_power(base: Element, exponent: Fraction) -> Element:
    """base^(n/6) is a product of powers of base^(1/2) and base^(1/3), which are independent."""
    result = base.field.one
    for prime, count in _primes(fmpz(exponent.denominator)):
        order = prime**count
        multiple = exponent.numerator * pow(exponent.denominator // order, -1, order) % order
        result *= _root(base, prime, count) ** multiple
        exponent -= Fraction(multiple, order)
    return result * base ** int(exponent)


def _root(base: Element, prime: int, count: int) -> Element:
    """base^(1/prime^count), on top of the tower of such roots."""
    field = base.field
    key = ("root", str(base.numerator), base.powers, prime, count)
    if count == 0 or key in field.known:
        return field.known.get(key, base)
    below, share = _root(base, prime, count - 1), Fraction(1, prime**count)
    written = to_expression(base)
    if not base.powers and not written.is_Add and not written.is_Atom:
        written = min(written_out(field, base.numerator), written, key=count_ops)
    expression = Pow(written, Rational(1, prime**count))
    irreducible = sum(int(count) for _, count in base.numerator.factor()[1]) <= 1
    opaque = not irreducible or any(g.degree or g.opaque for g in base.generators) or sign(base, False) == -1
    if (
        below.powers
    ):  # with below = n/d, the generator is d·below^(1/p), whose power n·d^(p−1) is a polynomial
        denominator = Element(field, field.expanded(below.powers))
        radicand = field.reduced(below.numerator * denominator.numerator ** (prime - 1))
        scaled = expression * to_expression(denominator)
        root = field.adjoin(scaled, REAL, base.symbols, opaque=True, degree=prime, radicand=radicand)
        field.known[key] = Element(field, root.polynomial, below.powers)
    else:
        domain = {1: POSITIVE, -1: REAL}.get(sign(base) or 0, NON_NEGATIVE)
        kind = {"opaque": opaque, "degree": prime, "radicand": below.numerator, "base": base, "share": share}
        field.known[key] = Element(field, field.adjoin(expression, domain, base.symbols, **kind).polynomial)
    return field.known[key]


def _denested(base: Element, exponent: Fraction) -> Element | None:
    if exponent.denominator % 2 or base.powers or len(base.numerator) > MAX_TERMS:
        return None
    key = ("denested", str(base.numerator))
    if key not in base.field.known:
        base.field.known[key] = None
        base.field.known[key] = _denested_square_root(base)
    found = base.field.known[key]
    return found and power(found, 2 * exponent)


def _denested_square_root(x: Element) -> Element | None:
    """√x = (x + d)/√(2(a + d)), where x = a + b√R and d = √(a² − b²R) needs no new root."""
    field = x.field
    if not (split := _split(field, x.numerator)):
        return None
    if exact := _square_root_within(field, x.numerator):
        return exact * side if (side := sign(exact, False)) else None
    a, norm, root = split
    if d := _square_root_within(field, norm, root.index):
        side = sign(d, False)
        return (x + d * side) * power((Element(field, a) + d * side) * 2, -HALF) if side else None
    if a and _square_root_within(field, field.reduced(-norm * root.radicand), root.index):
        r = Element(field, root.polynomial)  # then x·√R has a square for its norm
        inner = _denested(x * r, HALF)
        return inner and inner * power(r, -HALF)
    return None


def undecided_square(element: Element) -> Element | None:
    """A y of unknown sign whose square divides the element, so that its square root holds |y|."""
    field = element.field
    for polynomial, count in [*element.numerator.factor()[1], *element.denominator]:
        if count % 4 == 2 and not polynomial_sign(field, polynomial, False):
            return Element(field, polynomial)
        if count % 2 and len(polynomial) <= MAX_TERMS and _split(field, polynomial):
            y = _square_root_within(field, polynomial) or _square_root_within(field, -polynomial)
            if y and not sign(y, False):
                return y
    return None


def _split(field: Field, polynomial: Polynomial) -> tuple[Polynomial, Polynomial, Generator] | None:
    """a, a² − b²R and r, for a + b·r with r = √R the newest root in the polynomial."""
    roots = [generator for generator in field.generators_of(polynomial) if generator.degree]
    if not roots or roots[-1].degree != 2 or roots[-1].domain.lower != 0:
        return None
    a, b = coefficients(polynomial, roots[-1])
    return a, field.reduced(a * a - b * b * roots[-1].radicand), roots[-1]


def _square_root_within(field: Field, polynomial: Polynomial, below: int = -1) -> Element | None:
    """A square root of either sign that needs no new generator, nor any as new as the index `below`."""
    if not polynomial or len(polynomial) > 10 * MAX_TERMS:
        return None
    if split := _split(field, polynomial):
        a, norm, root = split
        d = _square_root_within(field, norm, root.index)
        for total in [] if d is None else [Element(field, a) + d, Element(field, a) - d]:
            scale = field.expanded(total.powers)
            s = _square_root_within(field, field.reduced(2 * total.numerator * scale), root.index)
            if s is not None:
                return (Element(field, polynomial - a) + total) * Element(field, scale) / s
        return None
    content, factors = polynomial.factor()
    result, side = field.number(Fraction(1, int(content.q))), content
    primes = [(field.context.constant(p), count) for p, count in _primes(abs(content.p) * content.q)]
    for factor, count in [*primes, *factors]:
        result *= Element(field, factor) ** (int(count) // 2)
        if count % 2:
            older = (g for g in field.generators if g.degree == 2 and g.index > below)
            found = next((g for g in older if g.radicand in (factor, -factor)), None)
            if found is None:
                return None
            result *= Element(field, found.polynomial)
            side *= 1 if found.radicand == factor else -1
    return result if side > 0 else None
