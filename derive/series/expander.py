"""The series of an expression: one rule for each kind of node, from the leaves up."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import reduce
from itertools import islice
from math import inf
from operator import mul

import sympy
from gmpy2 import mpq
from sympy import DiracDelta, Dummy, Expr, Function, Heaviside, Mul, S, Symbol, oo

from derive.core.algebra import IDENTITIES
from derive.core.algebra.conversion import abbreviated, opened, to_element
from derive.core.algebra.field import Element, Field, Generator, Polynomial, with_field
from derive.core.algebra.roots import positive_factors
from derive.core.algebra.signs import sign, sign_given
from derive.core.algebra.writing import to_expression, written_out
from derive.core.calculus import differentiate, free_symbols, nodes, substitute
from derive.core.domains import REAL
from derive.core.special import GaussianIntegral, H, Orthant, Phi2, logH
from derive.series import functions
from derive.series.budget import GENEROUS, MAX_ABBREVIATED, MULTIPLIED_OUT, require_within
from derive.series.exponents import ONE, Exponent, Exponential, UnknownSign, decided_sign
from derive.series.limits import Limit, NoExpansion, NotInPowers, Setting
from derive.series.probing import Probe, resolving_digits
from derive.series.truncated import Series, TooShort, total

#: The small parameter t.
SMALL = Dummy("t")
#: How many more terms than are wanted may cancel.
MAX_CANCELLATION = 40
#: Most coefficients are seen not to be zero at this precision.
ROUGH_DIGITS = 120

_REWRITTEN: dict[type, Callable[[Expr], Expr]] = {
    **{kind: IDENTITIES[kind] for kind in (sympy.tan, sympy.sinh, sympy.cosh, sympy.tanh)},
    logH: lambda x: sympy.log(H(x)),
    sympy.erfc: lambda x: 2 * H(sympy.sqrt(2) * x),
    sympy.Abs: lambda x: x * sympy.sign(x),
    sympy.cot: lambda x: sympy.cos(x) / sympy.sin(x),
    sympy.asinh: lambda x: sympy.log(x + sympy.sqrt(x**2 + 1)),
    sympy.acosh: lambda x: sympy.log(x + sympy.sqrt(x**2 - 1)),
    sympy.atanh: lambda x: sympy.log((1 + x) / (1 - x)) / 2,
}
#: Bounded functions with algebraic or Gaussian derivatives.
_INTEGRATED = (sympy.asin, sympy.acos, sympy.atan, sympy.erf, H, Orthant)
_STEPS = (Heaviside, sympy.sign, DiracDelta)


class Expander:
    """Series in t of expressions whose symbols `bindings` tie to t. It is also the ring of those series."""

    def __init__(self, field: Field, setting: Setting, bindings: Mapping[Symbol, Expr | Series]) -> None:
        self.field, self.setting, self.bindings, self.length = field, setting, dict(bindings), 1
        self.check_time, self.budget = setting.check_time, GENEROUS
        self.logarithm = to_element(field, Dummy("L"))
        self.logarithms: list[Exponent] = []
        self._series: dict[Expr, Series] = {}
        self._varies: dict[Expr, bool] = {}
        rest = [positive_factors(to_element(field, fact))[0] for fact in setting.facts]
        self._positive = [base.numerator for factors in rest for base, _ in factors]
        field.oracle = self.told_sign
        field.signs.clear()

    def restarted(self, length: int, bindings: Mapping[Symbol, Expr | Series] | None = None) -> "Expander":
        """The same with series of another length, and further bindings."""
        other = copy(self)
        other.length, other.bindings = length, self.bindings | dict(bindings or {})
        other._series, other._varies = {}, {}
        return other

    def series(self, node: Expr) -> Series:
        if node not in self._series:
            self._series[node] = self._expanded(node)
        return self._series[node]

    def leading(self, *expressions: Expr) -> list[Series]:
        """Series that are long enough to have a leading term, or are zero."""
        length = 1
        while length <= MAX_CANCELLATION:
            try:
                expander = self.restarted(length)
                found = [expander.series(expression).trimmed() for expression in expressions]
                if all(series.terms or series.order == inf for series in found):
                    return found
            except TooShort:
                pass
            length += 1 + length // 4
        raise NoExpansion(f"more than {MAX_CANCELLATION} terms cancel. It may be zero, or divide by zero.")

    def varies(self, node: Expr) -> bool:
        if node not in self._varies:
            self._varies[node] = node is SMALL or node in self.bindings or any(map(self.varies, node.args))
        return self._varies[node]

    def _expanded(self, node: Expr) -> Series:
        if not self.varies(node):
            return Series.term(self, to_element(self.field, node))
        if node is SMALL:
            return Series.term(self, self.field.one, ONE)
        if node.is_Symbol:
            bound = self.bindings[node]
            return Series(self, bound.terms, bound.order) if isinstance(bound, Series) else self.series(bound)
        if node.is_Add:
            return total(map(self.series, node.args))
        if node.is_Mul:
            return reduce(mul, sorted(map(self.series, node.args), key=lambda series: len(series.terms)))
        if node.is_Pow and node.exp.is_Rational:
            return self.series(node.base) ** mpq(node.exp.p, node.exp.q)
        if node.is_Pow:
            return functions.exp(self.series(node.exp) * functions.log(self.series(node.base)))
        if isinstance(node, GaussianIntegral):
            return self._averaged(node)
        if isinstance(node, Function):
            return self._function(node)
        raise NoExpansion(f"the engine has no rule for {type(node).__name__}.")

    def _function(self, node: Expr) -> Series:
        if node.func in _REWRITTEN:
            return self.series(_REWRITTEN[node.func](*node.args))
        if isinstance(node, _INTEGRATED):
            return self._integrated(node)
        x = self.series(node.args[0])
        if isinstance(node, _STEPS):
            return self.series(node.func(decided_sign(x.leading()[1]), *node.args[1:]))
        if isinstance(node, sympy.sin | sympy.cos):
            return functions.sin(x, isinstance(node, sympy.cos))
        if isinstance(node, sympy.exp | sympy.log):
            return functions.exp(x) if isinstance(node, sympy.exp) else functions.log(x)
        raise NoExpansion(f"the engine has no rule for {type(node).__name__}.")

    def _integrated(self, node: Expr) -> Series:
        """f(x) = f(lim x) + ∫ ∇f·dx, which holds at branch points and at infinity too."""
        arguments = [self.series(argument) for argument in node.args]
        ends = [self._end(argument) for argument in arguments]
        places = [Dummy() for _ in arguments]
        inner = self.restarted(self.length, dict(zip(places, arguments, strict=True)))
        change = total(
            inner.series(differentiate(node.func(*places), place)) * functions.derivative(argument)
            for place, argument, original in zip(places, arguments, node.args, strict=True)
            if self.varies(original)
        )
        return Series.term(self, to_element(self.field, self._value(node.func, ends))) + functions.integral(
            change
        )

    def _end(self, x: Series) -> Expr:
        large, constant, _ = functions.by_size(x)
        if large.terms:
            return oo * decided_sign(large.terms[0][1])
        if not functions.has_logarithm(self, constant):
            return S.Zero if self.vanishes(constant) else to_expression(constant)
        if functions.powers_of_logarithm(self, constant) is None:
            raise NotInPowers("it holds a function of a function of a logarithm.")
        return oo * decided_sign(constant)

    def _value(self, function: type, ends: Sequence[Expr]) -> Expr:
        if function is Phi2 and ends[2] in (1, -1) and not {oo, -oo} & set(ends):
            h, k, r = ends
            if r == 1:
                return H(-k) if decided_sign(to_element(self.field, h - k)) > 0 else H(-h)
            return H(-h) - H(k) if decided_sign(to_element(self.field, h + k)) > 0 else S.Zero
        if function is Orthant:
            size = Orthant(*ends).dimension
            if not any(r != 0 for r in ends[size:]):
                return Mul(*(H(-h) for h in ends[:size]))
            if any(r in (1, -1) for r in ends[size:]):
                raise NoExpansion("it holds an orthant probability whose fields coincide in the limit.")
        if (value := function(*ends)).has(oo, -oo, S.ImaginaryUnit):
            raise NoExpansion(f"{function.__name__} has no real limit there that the engine knows.")
        return value

    def _averaged(self, node: GaussianIntegral) -> Series:
        """Term by term, which needs the integrand's series to hold for every value of the variable."""
        z = Dummy("z")
        self.field.domains = self.field.domains.extended({z: REAL})
        layer = NoExpansion(
            "the integrand of a Gaussian integral has no series that holds on the whole line."
        )
        try:
            inner = self.series(substitute(node.integrand, {node.variable: z}))
        except UnknownSign as error:
            raise layer if z in error.symbols else error from None
        terms = []
        for exponent, coefficient in ((e, opened(c)) for e, c in inner.terms):
            poles = [Element(self.field, factor) for factor, _ in coefficient.denominator]
            steep = exponent.parts.values() if isinstance(exponent, Exponential) else ()
            if any(z in each.symbols for each in (*steep, *(pole for pole in poles if not sign(pole)))):
                raise layer
            terms.append((exponent, to_element(self.field, self._average(to_expression(coefficient), z))))
        return Series(self, [term for term in terms if term[1]], inner.order)

    def _average(self, integrand: Expr, z: Symbol) -> Expr:
        from derive.gaussian import Gaussian, average

        return average(integrand, Gaussian([z]), self.field.domains)

    def told_sign(self, element: Element) -> int | None:
        """From the facts, or from the leading term in log(1/t) and in the limits that are still to come."""
        if side := self._sign_from_facts(element.numerator):
            return side
        (symbol,) = self.logarithm.symbols
        limits = (Limit(symbol, oo, -1), *self.setting.later)
        for position, limit in enumerate(limits):
            if limit.symbol in element.symbols:
                setting = replace(self.setting, domains=self.field.domains, later=limits[position + 1 :])
                return leading_sign(written_out(self.field, element.numerator), limit, setting)
        return None

    def _sign_from_facts(self, polynomial: Polynomial) -> int | None:
        facts = self._positive
        if polynomial in facts or -polynomial in facts:
            return 1 if polynomial in facts else -1
        self._positive = []  # a proof uses one fact, so it ends
        try:
            return next(filter(None, (sign_given(self.field, polynomial, fact) for fact in facts)), None)
        finally:
            self._positive = facts

    def vanishes(self, coefficient: Element) -> bool:
        """Whether it is zero by a relation that the algebra does not know, such as sin² + cos² = 1."""
        if len(coefficient.numerator) == 1 or not any(each.opaque for each in coefficient.generators):
            return False
        opaque = [generator.expression for generator in _meant(coefficient) if generator.opaque]
        if any(isinstance(node, _STEPS) for node in nodes(*opaque)):
            return False
        numerator = Element(self.field, coefficient.numerator)
        if any(probe.value(numerator) for probe in self._probes(coefficient.symbols, ROUGH_DIGITS)):
            return False
        # 1 − erf(30) has passed for zero so far.
        point = self._probes(coefficient.symbols, ROUGH_DIGITS)[0].point
        digits = resolving_digits(opaque, point)
        return digits is not None and not self._probes(coefficient.symbols, digits)[0].value(numerator)

    def kept(self, coefficient: Element) -> Element:
        """A new coefficient, in the form in which it is carried on."""
        if len(coefficient.numerator) <= self.budget.coefficient:
            return coefficient
        # Rational functions grow slowly, and are shortest multiplied out.
        is_rational = all(each.expression.is_Symbol or not each.symbols for each in coefficient.generators)
        if is_rational or not self.budget.abbreviates or functions.has_logarithm(self, coefficient):
            require_within(
                len(coefficient.numerator), max(self.budget.coefficient, MULTIPLIED_OUT.coefficient)
            )
            return coefficient
        meanings = [coefficient, *(each.meaning for each in self.field.generators if each.meaning)]
        require_within(sum(len(each.numerator) for each in meanings), MAX_ABBREVIATED)
        return self.field.zero if self.vanishes(coefficient) else abbreviated(coefficient)

    def rely_on(self, coefficient: Element) -> None:
        """Hears of each leading coefficient that is divided by, or whose sign is taken."""

    def _probes(self, symbols: frozenset[Symbol], digits: int) -> list[Probe]:
        key = ("probes", symbols, digits)
        if key not in self.field.known:
            points = replace(self.setting, domains=self.field.domains).samples(symbols)
            self.field.known[key] = [Probe(point, digits) for point in islice(points, 6)]
        return self.field.known[key]


def _meant(element: Element) -> set[Generator]:
    """Its generators, and in place of abbreviations those that they stand for."""
    seen, waiting = set[Generator](), set(element.generators)
    while waiting:
        seen.add(generator := waiting.pop())
        waiting |= generator.meaning.generators - seen if generator.meaning else set()
    return {generator for generator in seen if generator.meaning is None}


def towards(limit: Limit, field: Field, setting: Setting, *expressions: Expr) -> Expander:
    for symbol in reversed(free_symbols(*expressions)):  # their order decides how factors are turned
        if symbol != limit.symbol:
            to_element(field, symbol)
    return Expander(field, setting, {limit.symbol: limit.at(SMALL)})


def leading_sign(expression: Expr, limit: Limit, setting: Setting) -> int | None:
    """The sign close to the limit."""

    def compute(field: Field) -> int | None:
        (series,) = towards(limit, field, setting).leading(expression)
        return sign(series.terms[0][1]) if series.terms else 0

    return with_field(setting.domains, compute)
