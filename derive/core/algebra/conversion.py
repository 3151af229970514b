"""SymPy expressions as elements. What is not rational or a root becomes a generator of its own."""

from collections.abc import Mapping
from fractions import Fraction

import sympy
from flint import fmpq_mat
from sympy import Expr, Function, Heaviside, Rational, S, Symbol, exp, log, oo

from derive.core.algebra.field import Element, Field, Finer, Generator, Polynomial, coefficients
from derive.core.algebra.roots import as_generator, positive_factors, power
from derive.core.algebra.signs import sign
from derive.core.algebra.writing import to_expression
from derive.core.calculus import differentiate, free_symbols, substitute
from derive.core.domains import NON_NEGATIVE, POSITIVE, REAL, Domain
from derive.core.special import H, Orthant, logH

#: Finer roots of an exponential would make polynomials of too high a degree.
MAX_DIVISOR = 400
#: Each refined exponential costs a fresh start.
MAX_REFINED = 8
_PROBABILITY = Domain(S.Zero, S.One)
_CLOSED_UNIT = Domain(S.Zero, S.One, includes_lower=True, includes_upper=True)
_RANGES: dict[type, Domain] = {
    H: _PROBABILITY,
    logH: Domain(upper=S.Zero),
    Orthant: _CLOSED_UNIT,
    Heaviside: _CLOSED_UNIT,
    sympy.erf: Domain(S.NegativeOne, S.One),
    sympy.tanh: Domain(S.NegativeOne, S.One),
    sympy.sin: Domain(S.NegativeOne, S.One, True, True),
    sympy.cos: Domain(S.NegativeOne, S.One, True, True),
    sympy.asin: Domain(-S.Pi / 2, S.Pi / 2, True, True),
    sympy.atan: Domain(-S.Pi / 2, S.Pi / 2),
    sympy.acos: NON_NEGATIVE,
    sympy.cosh: Domain(S.One, includes_lower=True),
}
#: Where exp(a) lies, by the sign of a.
_EXPONENTIALS = {1: Domain(S.One, includes_lower=True), -1: Domain(S.Zero, S.One, includes_upper=True)}
#: These have the sign of their argument.
_SIGN_KEEPING = (sympy.erf, sympy.tanh, sympy.sinh, sympy.asin, sympy.atan, sympy.asinh, sympy.atanh)


def to_element(field: Field, expression: Expr) -> Element:
    if expression not in field.known:
        field.known[expression] = _converted(field, expression)
    return field.known[expression]


def _converted(field: Field, node: Expr) -> Element:
    if node.is_Rational or node.is_Float:
        exact = Rational(node)
        return field.number(Fraction(int(exact.p), int(exact.q)))
    if node.is_Symbol:
        return _atom(field, node, field.domains[node], opaque=False)
    if node is S.Pi:
        return _atom(field, node, Domain(Rational(314159, 100000), Rational(31416, 10000)), opaque=False)
    if node is S.Exp1:
        return exponential(field.one)
    if not (node.is_Add or node.is_Mul or node.is_Pow or isinstance(node, Function)):
        return _atom(field, node, REAL)
    arguments = [to_element(field, argument) for argument in node.args]
    if node.is_Add:
        return field.sum(arguments)
    if node.is_Mul:
        result = field.one
        for argument in arguments:
            result *= argument
        return result
    if node.is_Pow:
        base, exponent = arguments
        if (number := exponent.rational) is not None:
            return power(base, number)
        if sign(base) == 1:
            return exponential(exponent * logarithm(base))
    return applied(node.func, *arguments)


def applied(function: type, *arguments: Element) -> Element:
    """The value of a function. It is a new generator unless SymPy or a known sign evaluates it."""
    field = arguments[0].field
    if function in (exp, log):
        return (exponential if function is exp else logarithm)(*arguments)
    if function in (sympy.sign, Heaviside, sympy.DiracDelta, sympy.Abs) and (side := sign(arguments[0])):
        values = {sympy.sign: side, Heaviside: (1 + side) // 2, sympy.DiracDelta: 0}
        return field.number(values[function]) if function in values else arguments[0] * side
    node = function(*map(to_expression, arguments))
    if node.func is not function:
        return to_element(field, node)
    domain = next((found for kind, found in _RANGES.items() if isinstance(node, kind)), REAL)
    if function in _SIGN_KEEPING and (side := sign(arguments[0])):
        domain &= POSITIVE if side > 0 else Domain(upper=S.Zero)
    return _atom(field, node, domain)


def _atom(field: Field, node: Expr, domain: Domain, opaque: bool = True) -> Element:
    key = ("atom", node)
    if key not in field.known:
        symbols: tuple[Symbol, ...] = free_symbols(node)
        field.known[key] = Element(field, field.adjoin(node, domain, symbols, opaque=opaque).polynomial)
    return field.known[key]


def abbreviated(element: Element) -> Element:
    """The element as a generator of its own. Arithmetic on it is cheap, but no longer shows every zero."""
    field, key = element.field, ("abbreviated", str(element.numerator), element.powers)
    if key not in field.known:
        new = field.adjoin(to_expression(element), REAL, element.symbols, opaque=True, meaning=element)
        field.known[key] = Element(field, new.polynomial)
    return field.known[key]


def exponential(argument: Element) -> Element:
    """exp(Σ q·a) = Π exp(a)^q, if the argument is a rational combination of those met before."""
    field = argument.field
    if not argument:
        return field.one
    pairs: list[tuple[Element, Element]] = field.known.setdefault("logarithms and values", [])
    weights = _combination(argument, [known for known, _ in pairs])
    if weights is None:
        # Logarithms come out first, so that exp(a + log 2) is not a generator beside exp(a).
        for known, value in pairs:
            generator = as_generator(known)
            if generator and isinstance(generator.expression, log) and not argument.powers:
                weight = Element(field, argument.numerator.derivative(generator.index)).rational
                if weight:
                    return power(value, weight) * exponential(argument - known * weight)
        divisor = field.divisors.get(to_expression(argument), 1)
        argument *= Fraction(1, divisor)
        opaque = any(each.opaque or isinstance(each.expression, log) for each in argument.generators)
        expression = exp(to_expression(argument))
        domain = _EXPONENTIALS.get(sign(argument, False) or 0, POSITIVE)
        new = field.adjoin(expression, domain, argument.symbols, opaque=opaque, logarithm=argument)
        pairs.append((argument, Element(field, new.polynomial)))
        return pairs[-1][1] ** divisor
    result = field.one
    for weight, (known, value) in zip(weights, pairs, strict=True):
        if weight.denominator.bit_count() > 1 and (base := as_generator(value)) and base.logarithm is known:
            _refine(known, weight.denominator)
        result *= power(value, weight)
    return result


def _refine(argument: Element, by: int) -> None:
    """Makes exp(argument/by) the generator. As an odd root it would hide squares from factoring."""
    divisors = argument.field.divisors
    first = next(
        (a for a, n in divisors.items() if to_expression(argument * n) == a), to_expression(argument)
    )
    if (divisor := divisors.get(first, 1) * by) <= MAX_DIVISOR and len(divisors) < MAX_REFINED:
        divisors[first] = divisor
        raise Finer


def _combination(target: Element, basis: list[Element]) -> list[Fraction] | None:
    """Rational weights that make the target of the basis, if there are any."""
    field, columns = target.field, [*basis, target]
    width = max(len(column.powers) for column in columns)
    padded = [column.powers + (0,) * (width - len(column.powers)) for column in columns]
    common = [max(powers) for powers in zip(*padded, strict=True)]
    vectors = []
    for column, powers in zip(columns, padded, strict=True):
        missing = tuple(most - own for most, own in zip(common, powers, strict=True))
        vectors.append(field.reduced(column.numerator * field.expanded(missing)).to_dict())
    monomials = set().union(*vectors)
    echelon, rank = fmpq_mat(
        [[vector.get(monomial, 0) for vector in vectors] for monomial in monomials]
    ).rref()
    weights = [Fraction(0)] * len(basis)
    for row in echelon.tolist()[:rank]:
        pivot = next(position for position, entry in enumerate(row) if entry)
        if pivot == len(basis):
            return None
        weights[pivot] = Fraction(int(row[-1].p), int(row[-1].q))
    return weights


def logarithm(argument: Element) -> Element:
    """The sum of the logarithms of the argument's positive factors."""
    if not argument:
        raise ZeroDivisionError
    positive, rest = positive_factors(argument)
    if rest.rational != 1:
        positive.append((rest, 1))
    return argument.field.sum(_simple_logarithm(base) * count for base, count in positive)


def _simple_logarithm(base: Element) -> Element:
    field, generator = base.field, as_generator(base)
    if generator and generator.logarithm is not None:
        return generator.logarithm
    if generator and generator.base is not None:
        return logarithm(generator.base) * generator.share
    node = log(to_expression(base), evaluate=False)
    if ("atom", node) not in field.known:
        domain = {1: POSITIVE, -1: Domain(-oo, S.Zero)}.get(sign(base - field.one) or 0, REAL)
        opaque = any(each.opaque or each.degree for each in base.generators)
        field.known.setdefault("logarithms and values", []).append((_atom(field, node, domain, opaque), base))
    return field.known["atom", node]


def partial(element: Element, symbol: Symbol) -> Element:
    """∂element/∂symbol."""
    field = element.field
    slopes = {
        generator.index: to_element(field, differentiate(generator.expression, symbol))
        for generator in element.generators
        if symbol in generator.symbols
    }
    if not slopes:
        return field.zero

    def of(polynomial: Polynomial, powers: tuple[int, ...]) -> Element:
        return field.dot((Element(field, polynomial.derivative(n), powers), s) for n, s in slopes.items())

    parts = [of(element.numerator, element.powers)]
    for factor, count in element.denominator:
        parts.append(of(factor, ()) * element / Element(field, factor) * -count)
    return field.sum(parts)


def substituted(element: Element, values: Mapping[Symbol, Expr]) -> Element:
    field = element.field
    moved = [g for g in field.generators if g in element.generators and g.symbols & values.keys()]
    return _with_images(element, moved, [to_element(field, substitute(g.expression, values)) for g in moved])


def opened(element: Element) -> Element:
    """With every abbreviation written out."""
    short = [g for g in element.field.generators if g.meaning is not None and g in element.generators]
    return _with_images(element, short, [opened(g.meaning) for g in short if g.meaning]) if short else element


def _with_images(element: Element, moved: list[Generator], images: list[Element]) -> Element:
    field = element.field

    def horner(polynomial: Polynomial, level: int) -> Element:
        if level == len(moved):
            return Element(field, polynomial)
        result = field.zero
        for part in reversed(coefficients(polynomial, moved[level])):
            result = result * images[level] + horner(part, level + 1)
        return result

    result = horner(element.numerator, 0)
    for factor, count in element.denominator:
        result *= horner(factor, 0) ** -count
    return result
