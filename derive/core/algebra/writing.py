"""Elements as a person would write them: factored, and collected by their roots and functions."""

from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from math import gcd, lcm

from sympy import Add, Expr, Mul, Pow, Rational, S, exp
from sympy.core.add import _unevaluated_Add
from sympy.core.mul import _unevaluated_Mul

from derive.core.algebra.field import Element, Field, Generator, Polynomial
from derive.core.algebra.signs import polynomial_sign


@dataclass
class _Product:
    """number · Π base^power · exp(logarithm)"""

    number: Fraction
    powers: defaultdict[Expr, Fraction]
    logarithm: Element

    def multiply(self, other: "_Product", power: int | Fraction = 1) -> None:
        self.number *= other.number ** int(power)  # a fractional power is only taken of a generator
        for base, inner in other.powers.items():
            self.powers[base] += inner * power
        if other.logarithm:
            self.logarithm += other.logarithm * power

    def expression(self) -> Expr:
        factors = [
            Pow(base, Rational(p.numerator, p.denominator)) for base, p in self.powers.items() if p != 0
        ]
        if self.logarithm:
            factors.append(exp(to_expression(self.logarithm)))
        return Mul(Rational(self.number.numerator, self.number.denominator), *factors)


def to_expression(element: Element) -> Expr:
    field = element.field
    if (number := element.rational) is not None:
        return Rational(number.numerator, number.denominator)
    outside = _unit(field)
    for factor, power in element.denominator:
        outside.multiply(_irreducible(field, factor), -power)
    content, factors = element.numerator.factor()
    outside.number *= _fraction(content)
    sums = [factor for factor, power in factors if power == 1 and _is_collected(field, factor)]
    longest = max(sums, key=len, default=None)
    for factor, power in factors:
        if factor is not longest:
            outside.multiply(_irreducible(field, factor), int(power))
    if longest is not None:
        outside = _collected(field, longest, outside)
    return _merged(field, outside).expression()


def written_out(field: Field, polynomial: Polynomial) -> Expr:
    """The polynomial as a plain sum of monomials."""
    generators = field.generators_of(polynomial)
    # Monomials in symbols are in SymPy's normal form already. Evaluating them would take most of the time.
    add, multiply = (Add, Mul) if any(map(_is_special, generators)) else (_unevaluated_Add, _unevaluated_Mul)
    terms = []
    for exponents, coefficient in polynomial.terms():
        factors = [g.expression ** int(exponents[g.index]) for g in generators if exponents[g.index]]
        terms.append(multiply(Rational(int(coefficient.p), int(coefficient.q)), *factors))
    return add(*terms)


def _unit(field: Field, number: Fraction = Fraction(1), *bases: Expr) -> _Product:
    return _Product(number, defaultdict(Fraction, dict.fromkeys(bases, Fraction(1))), field.zero)


def _factored(field: Field, polynomial: Polynomial) -> _Product:
    content, factors = polynomial.factor()
    product = _unit(field, _fraction(content))
    for factor, power in factors:
        product.multiply(_irreducible(field, factor), int(power))
    return product


def _is_special(generator: Generator) -> bool:
    return not (generator.expression.is_Symbol or generator.expression is S.Pi)


def _is_collected(field: Field, polynomial: Polynomial) -> bool:
    return len(polynomial) > 1 and any(map(_is_special, field.generators_of(polynomial)))


def _irreducible(field: Field, polynomial: Polynomial) -> _Product:
    if len(polynomial) == 1:
        return _generator(field, field.generators_of(polynomial)[0])
    # Turned so that it merges with its own root: (1 − c)^(3/2), not −(c − 1)·√(1 − c).
    has_root = any(g.degree and g.radicand == -polynomial for g in field.generators)
    key = ("written", str(polynomial), has_root)
    if key not in field.known:
        if _is_collected(field, polynomial):
            field.known[key] = _collected(field, polynomial, _unit(field))
        else:
            turned = has_root or (len(polynomial) <= 3 and polynomial_sign(field, polynomial, False) == -1)
            side = -1 if turned else 1
            field.known[key] = _unit(field, Fraction(side), written_out(field, polynomial * side))
    return field.known[key]


def _generator(field: Field, generator: Generator) -> _Product:
    product = _unit(field)
    if generator.logarithm is not None:
        product.logarithm = generator.logarithm
    elif generator.base is not None and len(generator.base.numerator) == 1 and generator.base.generators:
        inner, *others = generator.base.generators
        if others or generator.base.numerator != inner.polynomial or generator.base.powers:
            product.powers[generator.expression.base] = generator.share
        else:
            product.multiply(_generator(field, inner), generator.share)
    elif generator.base is not None and generator.expression.is_Pow:
        product.powers[generator.expression.base] = generator.share
    else:
        for factor in Mul.make_args(generator.expression):
            product.powers[factor] += 1
    return product


def _collected(field: Field, polynomial: Polynomial, outside: _Product) -> _Product:
    """`outside` × the polynomial, as a sum over its roots and functions with what they share taken out."""
    special = [generator for generator in field.generators_of(polynomial) if _is_special(generator)]
    groups: defaultdict[tuple[int, ...], dict] = defaultdict(dict)
    for exponents, coefficient in polynomial.terms():
        plain = list(exponents)
        for generator in special:
            plain[generator.index] = 0
        groups[tuple(int(exponents[g.index]) for g in special)][tuple(plain)] = coefficient
    terms = []
    for powers, group in groups.items():
        term = _factored(field, field.context.from_dict(group))
        for generator, power in zip(special, powers, strict=True):
            if power:
                term.multiply(_generator(field, generator), power)
        term.multiply(outside)
        terms.append(_merged(field, term))
    shared = _shared(field, terms)
    for term in terms:
        term.multiply(shared, -1)
    side = -1 if all(term.number < 0 for term in terms) else 1
    shared.number *= side
    shared.powers[Add(*(side * term.expression() for term in terms))] += 1
    return shared


def _shared(field: Field, terms: list[_Product]) -> _Product:
    """The common factor, and every symbol in a denominator. A root below comes out only if all have it."""
    top = reduce(gcd, (term.number.numerator for term in terms))
    shared = _unit(field, Fraction(top, reduce(lcm, (term.number.denominator for term in terms))))
    for base in {base: None for term in terms for base in term.powers}:
        powers = [term.powers.get(base, Fraction(0)) for term in terms]
        nearest = min(powers) if min(powers) > 0 or base.is_Atom else min(max(powers), Fraction(0))
        same_root = all((power - nearest).denominator == 1 for power in powers)
        shared.powers[base] = nearest if same_root or nearest > 0 else Fraction(int(nearest))
    if not any(term.logarithm - terms[0].logarithm for term in terms):
        shared.logarithm = terms[0].logarithm
    return shared


def _merged(field: Field, product: _Product) -> _Product:
    """A root of several factors, left whole for want of their signs, takes them from the denominator."""
    for root in field.generators:
        if root.base is None or root.base.powers or not root.symbols or not root.expression.is_Pow:
            continue
        whole = root.expression.base
        if product.powers.get(whole, Fraction(0)).denominator > 1 and root.opaque:
            parts = _factored(field, root.base.numerator)
            while (
                parts.powers
                and whole not in parts.powers
                and all(product.powers.get(base, 0) <= -power < 0 for base, power in parts.powers.items())
            ):
                product.multiply(parts)
                product.powers[whole] -= 1
    return product


def _fraction(value: Polynomial) -> Fraction:
    return Fraction(int(value.p), int(value.q))
