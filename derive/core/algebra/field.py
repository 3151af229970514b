"""Exact arithmetic: rational functions of generators, some of which are roots of earlier ones.

An element is a polynomial over a product of factors. The polynomial is reduced by every relation
r^p = radicand, so it vanishes identically when the element does, as long as the generators have no
other relations. Denominators stay factored, and are cleared of roots only where that is cheap.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache, reduce
from itertools import zip_longest
from typing import Any, TypeVar

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx
from flint.utils.flint_exceptions import DomainError
from sympy import Expr, Symbol

from derive.core.domains import Domain, Domains
from derive.core.errors import DeriveError, InputError

Polynomial = Any  # fmpq_mpoly
#: The power of each of a field's factors, with no trailing zeros.
Powers = tuple[int, ...]
Result = TypeVar("Result")

CAPACITIES = (16, 48, 192, 768)
MAX_TERMS = 200_000
SMALLER = "Give some of its symbols values, or ask for less."
#: A denominator with more distinct roots than this is never multiplied by its conjugates.
MAX_CONJUGATED_ROOTS = 2
#: Longer polynomials are factored over the rationals only.
MAX_SPLIT_TERMS = 120
MAX_REMAINDER_TERMS = 300


@dataclass(eq=False)
class Generator:
    """A symbol, a function's value, or a root with `polynomial ** degree == radicand`."""

    index: int
    polynomial: Polynomial
    expression: Expr
    domain: Domain
    symbols: frozenset[Symbol]
    #: It may have relations with other generators of which the field knows nothing.
    opaque: bool = False
    degree: int = 0
    radicand: Polynomial = None
    #: For a root: it is `base ** share`.
    base: "Element | None" = None
    share: Fraction = Fraction(1)
    #: For an exponential: its argument.
    logarithm: "Element | None" = None
    #: For an abbreviation: what it stands for.
    meaning: "Element | None" = None


@dataclass(eq=False)
class Factor:
    """A factor of denominators. If it holds roots, `polynomial * conjugate` may be a `norm` that has none."""

    polynomial: Polynomial
    conjugate: Polynomial = None
    norm: Polynomial = None


class TooLarge(DeriveError):
    """A polynomial has more terms than could be of use."""


class _Full(Exception):
    """The field has no room for another generator."""


class Finer(Exception):
    """Start again, with roots of these exponentials for generators: `Field.divisors` has grown."""


def with_field(domains: Domains, compute: Callable[["Field"], Result], at_least: int = 0) -> Result:
    """`compute(field)`. FLINT fixes the number of variables in advance, and is faster with few."""
    capacities = [each for each in CAPACITIES if each >= at_least]
    divisors: dict[Expr, int] = {}
    while capacities:
        try:
            return compute(Field(domains, capacities[0], divisors))
        except _Full:
            del capacities[0]
        except Finer:
            continue
    raise InputError(f"the expression has more than {CAPACITIES[-1]} distinct symbols, roots and functions.")


class Field:
    def __init__(self, domains: Domains, capacity: int, divisors: dict[Expr, int]) -> None:
        self.domains = domains
        #: For an argument a, the n with which exp(a/n) is the generator, in place of exp(a).
        self.divisors = divisors
        self.context = fmpq_mpoly_ctx.get(("g", capacity), "lex")
        self.generators: list[Generator] = []
        self.factors: list[Factor] = []
        #: What the modules of this package have worked out, each under keys of its own.
        self.known: dict[Any, Any] = {}
        self.signs: dict[tuple[str, bool], int | None] = {}
        #: Asked first about the sign of each irreducible polynomial. It may know more than the domains.
        self.oracle: Callable[[Element], int | None] = lambda element: None
        self._relations: list[tuple[int, int, Polynomial]] = []
        self._factor_positions: dict[str, int] = {}
        self._products: dict[Powers, Polynomial] = {}
        self.zero, self.one = self.number(0), self.number(1)

    def number(self, value: int | Fraction | fmpq) -> "Element":
        return Element(self, self.context.constant(_rational(value)))

    def adjoin(self, expression: Expr, domain: Domain, symbols: Iterable[Symbol], **kind: Any) -> Generator:
        """A new generator. It leads the monomial order, so that division by its relation reduces it."""
        index = self.context.nvars() - 1 - len(self.generators)
        if index < 0:
            raise _Full
        new = Generator(index, self.context.gen(index), expression, domain, frozenset(symbols), **kind)
        self.generators.append(new)
        if new.degree:
            self._relations.insert(0, (index, new.degree, new.polynomial**new.degree - new.radicand))
        return new

    def generators_of(self, polynomial: Polynomial) -> list[Generator]:
        """Those that occur, oldest first."""
        degrees = polynomial.degrees()
        return [generator for generator in self.generators if degrees[generator.index] > 0]

    def reduced(self, polynomial: Polynomial) -> Polynomial:
        if len(polynomial) > MAX_TERMS:
            raise TooLarge(f"a formula grew past {MAX_TERMS} terms. {SMALLER}")
        if self._relations and not polynomial.is_constant():
            degrees = polynomial.degrees()
            for index, degree, relation in self._relations:
                if degrees[index] >= degree:
                    polynomial %= relation
                    degrees = polynomial.degrees()
        return polynomial

    def expanded(self, powers: Powers) -> Polynomial:
        if powers not in self._products:
            product = self.context.constant(1)
            for factor, power in zip(self.factors, powers, strict=False):
                if power:
                    product = self.reduced(product * factor.polynomial**power)
            self._products[powers] = product
        return self._products[powers]

    def fraction(self, numerator: Polynomial, powers: Powers = ()) -> "Element":
        """The element in lowest terms."""
        numerator = self.reduced(numerator)
        if not numerator:
            return self.zero
        if not powers or numerator.is_constant():
            return Element(self, numerator, powers)
        left = list(powers)
        for position, power in enumerate(powers):
            for _ in range(power):
                if (quotient := self._divided(numerator, self.factors[position])) is None:
                    break
                numerator = quotient
                left[position] -= 1
        while left and not left[-1]:
            left.pop()
        return Element(self, numerator, tuple(left))

    def dot(self, pairs: Iterable[tuple["Element", "Element"]]) -> "Element":
        """Σ a·b, reduced and cancelled once."""
        sums: dict[Powers, Polynomial] = {}
        for a, b in pairs:
            powers = _product(a.powers, b.powers) if a.powers and b.powers else a.powers or b.powers
            term = a.numerator * b.numerator
            sums[powers] = sums[powers] + term if powers in sums else term
        return self._gathered(sums)

    def sum(self, elements: Iterable["Element"]) -> "Element":
        sums: dict[Powers, Polynomial] = {}
        for each in elements:
            sums[each.powers] = sums[each.powers] + each.numerator if each.powers in sums else each.numerator
        return self._gathered(sums)

    def _gathered(self, sums: dict[Powers, Polynomial]) -> "Element":
        if len(sums) == 1:
            ((common, numerator),) = sums.items()
            return self.fraction(numerator, common)
        common = tuple(map(max, zip_longest(*sums, fillvalue=0)))
        numerator = self.zero.numerator
        for powers, term in sums.items():
            numerator += term if powers == common else term * self.expanded(_quotient(common, powers))
        return self.fraction(numerator, common)

    def _divided(self, polynomial: Polynomial, factor: Factor) -> Polynomial | None:
        """None if the factor does not divide it, or if finding out would cost more than it could save."""
        if factor.norm is not None and len(polynomial) * len(factor.conjugate) > MAX_TERMS:
            return None
        try:
            if factor.norm is None:
                return polynomial / factor.polynomial
            return self.reduced(polynomial * factor.conjugate) / factor.norm
        except DomainError:
            return None

    def reciprocal(self, polynomial: Polynomial) -> "Element":
        if not polynomial:
            raise ZeroDivisionError
        if polynomial.is_constant():
            return self.number(1 / polynomial.leading_coefficient())
        for position, known in enumerate(self.factors):
            # Factoring does not see that a reduced product of sums of roots is one.
            quotient = self._divided(polynomial, known) if known.norm is not None else None
            if quotient is not None and quotient.total_degree() < polynomial.total_degree():
                return self._over(position) * self.reciprocal(quotient)
        content, factors = self.factored(polynomial)
        result = self.number(1 / content)
        for factor, power in factors:
            result *= self._irreducible_reciprocal(factor) ** power
        return result

    def factored(self, polynomial: Polynomial) -> tuple[fmpq, list[tuple[Polynomial, int]]]:
        """The content and the factors, over the roots of numbers too: FLINT takes √5 for a variable."""
        content, rational = polynomial.factor()
        found: dict[str, tuple[Polynomial, int]] = {}
        for factor, power in rational:
            parts = self._split(factor)
            inner = [(fmpq(1), [(factor, 1)])] if parts is None else map(self.factored, parts)
            for number, factors in inner:
                content *= number**power
                for each, count in factors:
                    found[str(each)] = (each, int(count * power) + found.get(str(each), (None, 0))[1])
        return content, list(found.values())

    def _split(self, polynomial: Polynomial) -> tuple[Polynomial, Polynomial] | None:
        """Its irrational leading coefficient, or its gcd with a factor of its norm (Trager), and the rest."""
        generators = self.generators_of(polynomial) if len(polynomial) <= MAX_SPLIT_TERMS else []
        roots, variables = ([g for g in generators if bool(g.degree) is kind] for kind in (True, False))
        if not variables or not 0 < len(roots) <= 3 or any(root.symbols or root.opaque for root in roots):
            return None
        divisor = polynomial
        for variable in variables:
            divisor = coefficients(divisor, variable)[-1]
        if divisor.is_constant():
            norms = self.rationalised(polynomial)[1].factor()[1]
            if sum(power for _, power in norms) < 2:
                return None
            divisor = self._gcd(polynomial, min((f for f, _ in norms), key=len), variables[0])
            if not 0 < divisor.degrees()[variables[0].index] < polynomial.degrees()[variables[0].index]:
                return None
        conjugate, norm = self.rationalised(divisor)
        quotient = self._divided(polynomial, Factor(divisor, conjugate, norm))
        return None if quotient is None else (divisor, quotient)

    def _gcd(self, first: Polynomial, second: Polynomial, variable: Generator) -> Polynomial:
        """Euclid's algorithm in one variable, with each divisor's leading coefficient cleared of roots.

        Its remainders can swell without bound. Then it gives up, and returns 1.
        """
        while second:
            if len(second) > MAX_REMAINDER_TERMS:
                return self.one.numerator
            second = self.reduced(second * self.rationalised(coefficients(second, variable)[-1])[0])
            second /= reduce(fmpq_mpoly.gcd, coefficients(second, variable))
            *lower, leading = coefficients(second, variable)
            while len(parts := coefficients(first, variable)) > len(lower):
                shift = variable.polynomial ** (len(parts) - len(lower) - 1)
                first = self.reduced(first * leading - parts[-1] * shift * second)
            first, second = second, first
        return first

    def _irreducible_reciprocal(self, polynomial: Polynomial) -> "Element":
        generators = self.generators_of(polynomial)
        roots = [generator for generator in generators if generator.degree]
        if roots and len(polynomial) == 1:
            (root,) = roots
            return Element(self, root.polynomial ** (root.degree - 1)) * self.reciprocal(root.radicand)
        key = str(polynomial)
        if key not in self._factor_positions:
            factor = Factor(polynomial)
            numeric = all(generator.degree and not generator.symbols for generator in generators)
            if roots and len(roots) <= MAX_CONJUGATED_ROOTS + 2 * numeric:
                conjugate, norm = self.rationalised(polynomial)
                if norm and norm.is_constant():
                    return Element(self, conjugate / norm)
                if norm:
                    factor = Factor(polynomial, conjugate, norm)
            self._factor_positions[key] = len(self.factors)
            self.factors.append(factor)
        return self._over(self._factor_positions[key])

    def _over(self, position: int) -> "Element":
        return Element(self, self.one.numerator, (0,) * position + (1,))

    def rationalised(self, polynomial: Polynomial, of: Symbol | None = None) -> tuple[Polynomial, Polynomial]:
        """A multiplier that clears square and cube roots, or only those `of` a symbol, and the product."""
        conjugate = self.one.numerator
        for root in (g for g in reversed(self.generators) if of is None or of in g.symbols):
            if root.degree in (2, 3) and polynomial.degrees()[root.index] > 0:
                a, b, c = (*coefficients(polynomial, root), 0)[:3]
                r, radicand = root.polynomial, root.radicand
                if root.degree == 2:
                    step = a - b * r
                else:
                    step = a * a - b * c * radicand + (c * c * radicand - a * b) * r + (b * b - a * c) * r * r
                conjugate, polynomial = self.reduced(conjugate * step), self.reduced(polynomial * step)
        return conjugate, polynomial


class Element:
    """`numerator` over the field's factors, raised to `powers`."""

    def __init__(self, field: Field, numerator: fmpq_mpoly, powers: Powers = ()) -> None:
        self.field, self.numerator, self.powers = field, numerator, powers

    @property
    def denominator(self) -> list[tuple[Polynomial, int]]:
        pairs = zip(self.field.factors, self.powers, strict=False)
        return [(factor.polynomial, power) for factor, power in pairs if power]

    @cached_property
    def generators(self) -> frozenset[Generator]:
        polynomials = [self.numerator, *(factor for factor, _ in self.denominator)]
        return frozenset().union(*map(self.field.generators_of, polynomials))

    @property
    def symbols(self) -> frozenset[Symbol]:
        return frozenset().union(*(generator.symbols for generator in self.generators))

    @property
    def rational(self) -> Fraction | None:
        """The value, if it is a rational number."""
        if self.powers or not self.numerator.is_constant():
            return None
        value = self.numerator.leading_coefficient() if self else fmpq(0)
        return Fraction(int(value.p), int(value.q))

    def __bool__(self) -> bool:
        return bool(self.numerator)

    def __neg__(self) -> "Element":
        return Element(self.field, -self.numerator, self.powers)

    def __add__(self, other: "Element") -> "Element":
        return self.field.sum((self, other))

    def __sub__(self, other: "Element") -> "Element":
        return self.field.sum((self, -other))

    def __mul__(self, other: "Element | int | Fraction") -> "Element":
        if isinstance(other, Element):
            return self.field.fraction(self.numerator * other.numerator, _product(self.powers, other.powers))
        return Element(self.field, self.numerator * _rational(other), self.powers if other else ())

    def __truediv__(self, other: "Element") -> "Element":
        return self * other**-1

    def __pow__(self, exponent: int) -> "Element":
        if exponent < 0:
            inverse = self.field.reciprocal(self.numerator)
            for factor, power in self.denominator:
                inverse = self.field.fraction(inverse.numerator * factor**power, inverse.powers)
            return inverse**-exponent
        if exponent < 2:
            return self if exponent else self.field.one
        half = self ** (exponent // 2)
        return half * half * self if exponent % 2 else half * half


def coefficients(polynomial: Polynomial, generator: Generator) -> list[Polynomial]:
    """Of the powers 0, 1, 2, … of the generator."""
    found = []
    while polynomial:
        polynomial, remainder = divmod(polynomial, generator.polynomial)
        found.append(remainder)
    return found


def _rational(value: int | Fraction | fmpq) -> fmpq:
    return fmpq(int(value.numerator), int(value.denominator))


@lru_cache(maxsize=1 << 14)
def _product(first: Powers, second: Powers) -> Powers:
    return tuple(a + b for a, b in zip_longest(first, second, fillvalue=0))


@lru_cache(maxsize=1 << 14)
def _quotient(first: Powers, second: Powers) -> Powers:
    return tuple(a - b for a, b in zip_longest(first, second, fillvalue=0))
