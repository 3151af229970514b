"""Truncated series in a small parameter t > 0, and their arithmetic.

A series is like a floating-point number: it keeps a fixed number of terms, and knows the order of what
it left out. Cancellation costs terms, never correctness. L = log(1/t) is part of the coefficients, so an
order holds up to logarithms.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from heapq import heappop, heappush
from itertools import count
from math import inf
from typing import Protocol

from gmpy2 import mpq

from derive.core.algebra import roots
from derive.core.algebra.conversion import opened
from derive.core.algebra.field import Element, Field
from derive.core.algebra.signs import sign
from derive.series.budget import Budget
from derive.series.exponents import ZERO, Exponent, Exponential, undecided
from derive.series.limits import NotReal

Term = tuple[Exponent, Element]


class TooShort(Exception):
    """Every known term has cancelled where the leading one is needed."""


class Ring(Protocol):
    """What the series of one expansion share."""

    field: Field
    budget: Budget
    #: How many terms a series keeps.
    length: int
    #: L = log(1/t), and the exponents of the terms whose logarithm has been taken.
    logarithm: Element
    logarithms: list[Exponent]

    def vanishes(self, coefficient: Element) -> bool: ...

    def kept(self, coefficient: Element) -> Element: ...

    def rely_on(self, coefficient: Element) -> None: ...

    def check_time(self) -> None: ...


class Series:
    """Σ c·t^e over `terms`, largest first, plus O(t^order)."""

    def __init__(self, ring: Ring, terms: list[Term], order: Exponent = inf) -> None:
        if len(terms) > ring.length:
            terms, order = terms[: ring.length], terms[ring.length][0]
        self.ring, self.terms, self.order = ring, terms, order

    @staticmethod
    def term(ring: Ring, coefficient: Element, exponent: Exponent = ZERO) -> "Series":
        return Series(ring, [(exponent, coefficient)] if coefficient else [])

    @property
    def valuation(self) -> Exponent:
        return self.terms[0][0] if self.terms else self.order

    def trimmed(self) -> "Series":
        """Without leading terms that are zero in disguise."""
        start = 0
        while start < len(self.terms) and self.ring.vanishes(self.terms[start][1]):
            start += 1
        return Series(self.ring, self.terms[start:], self.order)

    def leading(self) -> Term:
        """Its coefficient has no abbreviations, so its sign and its factors show."""
        exponent, coefficient = self._first()
        return exponent, opened(coefficient)

    def _first(self) -> Term:
        if terms := self.trimmed().terms:
            self.ring.rely_on(terms[0][1])
            return terms[0]
        raise ZeroDivisionError if self.order == inf else TooShort

    def split(self) -> tuple[Exponent, Element, "Series"]:
        """e, c and the small u of c·t^e·(1 + u)."""
        exponent, coefficient = self._first()
        rest = Series(self.ring, [term for term in self.terms if term[0] > exponent], self.order)
        return exponent, coefficient, rest.scaled(coefficient**-1, -exponent)

    def below(self, order: Exponent) -> "Series":
        return Series(self.ring, [term for term in self.terms if term[0] < order], min(order, self.order))

    def scaled(self, factor: Element, shift: Exponent = ZERO) -> "Series":
        if not factor:
            return Series(self.ring, [])
        if factor.rational == 1:
            return Series(self.ring, [(e + shift, c) for e, c in self.terms], self.order + shift)
        terms = ((e + shift, self.ring.kept(c * factor)) for e, c in self.terms)
        return Series(self.ring, [term for term in terms if term[1]], self.order + shift)

    def __neg__(self) -> "Series":
        return Series(self.ring, [(e, -c) for e, c in self.terms], self.order)

    def __add__(self, other: "Series") -> "Series":
        return total([self, other])

    def __sub__(self, other: "Series") -> "Series":
        return total([self, -other])

    def __mul__(self, other: "Series") -> "Series":
        return self.times(other, inf)

    def times(self, other: "Series", order: Exponent) -> "Series":
        """The product, to no higher than `order`."""
        order = min(order, self.order + other.valuation, other.order + self.valuation)
        pairs = defaultdict(list)
        for e, a in self.terms:
            for f, b in other.terms:
                if not (exponent := e + f) < order:
                    break
                pairs[exponent].append((a, b))
        return _collected(self.ring, pairs, self.ring.field.dot, order)

    def __pow__(self, power: mpq | int) -> "Series":
        if power.denominator == 1 and power > 0:
            if power == 1:
                return self
            half = self ** (power // 2)
            return half * half * self if power % 2 else half * half
        if power > 0 and not self.terms and self.order == inf:
            return self
        exponent, coefficient, small = self.split()
        if power.denominator > 1 and sign(coefficient := opened(coefficient), strict=False) == -1:
            raise NotReal("it takes the root of a negative number, and is not real there.")
        if power.denominator % 2 == 0 and (base := roots.undecided_square(coefficient)):
            raise undecided(base)
        front = roots.power(coefficient, Fraction(int(power.numerator), int(power.denominator)))
        return small.binomial(mpq(power)).scaled(front, exponent * power)

    def binomial(self, power: mpq) -> "Series":
        """(1 + u)^p for small u. From (1 + u)·y′ = p·u′·y:  e·y_e = Σ_j ((p + 1)·j − e)·u_j·y_(e−j)."""
        ring = self.ring
        if any(isinstance(exponent, Exponential) for exponent, _ in self.terms):
            return self.composed(_binomial_coefficients(power))
        found, waiting, seen = {ZERO: ring.field.one}, [e for e, _ in self.terms], {e for e, _ in self.terms}
        while waiting and waiting[0] < self.order and len(found) < ring.length:
            ring.check_time()
            e = heappop(waiting)
            coefficient = ring.field.dot(
                (u if power == -1 else u * (1 - (power + 1) * j / e), -found[e - j])
                for j, u in self.terms
                if e - j in found
            )
            found[e] = ring.kept(coefficient)
            for following in {e + j for j, _ in self.terms} - seen:
                seen.add(following)
                heappush(waiting, following)
        return Series(ring, [(e, c) for e, c in found.items() if c], min([self.order, *waiting[:1]]))

    def composed(self, coefficients: Iterator[mpq]) -> "Series":
        """Σ a_k·u^k for small u."""
        ring = self.ring
        result, power = Series.term(ring, ring.field.number(next(coefficients))), self
        for _, coefficient in zip(range(2 * ring.length), coefficients, strict=False):
            if not power.valuation < result.order:
                break
            result += power.scaled(ring.field.number(coefficient))
            power = power.times(self, result.order)
        return result.below(power.valuation)


def total(parts: Iterable[Series]) -> Series:
    parts = list(parts)
    order, summands = min(part.order for part in parts), defaultdict(list)
    for part in parts:
        for exponent, coefficient in part.terms:
            if exponent < order:
                summands[exponent].append(coefficient)
    ring = parts[0].ring
    return _collected(ring, summands, lambda each: ring.field.sum(each) if each[1:] else each[0], order)


def _collected(ring: Ring, groups: dict, combine: Callable[[list], Element], order: Exponent) -> Series:
    """Coefficients are worked out largest first, and only until the series is full."""
    terms: list[Term] = []
    for exponent in sorted(groups):
        if len(terms) == ring.length:
            return Series(ring, terms, exponent)
        ring.check_time()
        if coefficient := ring.kept(combine(groups[exponent])):
            terms.append((exponent, coefficient))
    return Series(ring, terms, order)


def _binomial_coefficients(power: mpq) -> Iterator[mpq]:
    coefficient = mpq(1)
    for k in count():
        yield coefficient
        coefficient *= (power - k) / (k + 1)
