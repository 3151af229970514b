"""An integrand as a sum of products of the factors that the identities know."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, reduce

from sympy import (
    Add,
    DiracDelta,
    Expr,
    Heaviside,
    Mul,
    S,
    Symbol,
    cos,
    cosh,
    erf,
    exp,
    factor_list,
    log,
    pi,
    sign,
    sin,
    sinh,
    sqrt,
)

from derive.core.calculus import differentiate, nodes, substitute
from derive.core.errors import InputError
from derive.core.special import H
from derive.gaussian.measure import Affine

MAX_DEGREE = 60
MAX_TERMS = 20_000


@dataclass(frozen=True)
class Step:
    """P(form + noise > 0) for independent normal noise of this variance, less ½ if it is `centred`."""

    form: Affine
    noise: Expr
    centred: bool = False


@dataclass(frozen=True)
class Term:
    """Π x_a^powers[a] · exp(exponent) · Π steps · Π δ⁽ⁿ⁾(form) · Π cos(wave) · Π opaque."""

    powers: tuple[int, ...]
    exponent: Expr = S.Zero
    steps: tuple[Step, ...] = ()
    deltas: tuple[tuple[Affine, int], ...] = ()
    waves: tuple[Affine, ...] = ()
    opaque: tuple[Expr, ...] = ()

    def __mul__(self, other: "Term") -> "Term":
        return Term(
            tuple(a + b for a, b in zip(self.powers, other.powers, strict=True)),
            self.exponent + other.exponent,
            _in_order(self.steps + other.steps),
            _in_order(self.deltas + other.deltas),
            _in_order(self.waves + other.waves),
            _in_order(self.opaque + other.opaque),
        )


#: Terms with their coefficients, which are free of the fields.
Terms = dict[Term, Expr]


def _in_order(factors: tuple) -> tuple:
    return tuple(sorted(factors, key=_sort_key)) if len(factors) > 1 else factors


_sort_key = lru_cache(4096)(repr)


class Splitter:
    """Reads integrands over the given fields."""

    def __init__(self, fields: tuple[Symbol, ...]) -> None:
        self.fields = fields
        self.one = Term((0,) * len(fields))

    def split(self, integrand: Expr) -> Terms:
        if not self.depends(integrand):
            return {self.one: integrand}
        if integrand.is_Symbol:
            return {Term(tuple(int(field == integrand) for field in self.fields)): S.One}
        if integrand.is_Add:
            return self._sum(integrand)
        if integrand.is_Mul:
            return reduce(_multiply, map(self.split, integrand.args))
        if integrand.is_Pow and integrand.exp.is_Integer and integrand.exp > 0:
            if integrand.exp > MAX_DEGREE:
                raise InputError(f"the power {integrand.exp} is past the limit of degree {MAX_DEGREE}.")
            return _power(self.split(integrand.base), int(integrand.exp))
        return self._function(integrand) or self._by_cases(integrand) or self._only(opaque=(integrand,))

    def depends(self, expression: Expr) -> bool:
        return expression.has_free(*self.fields)

    def affine(self, expression: Expr) -> Affine | None:
        if self.degree(expression) > 1:
            return None
        slopes = tuple(differentiate(expression, field) for field in self.fields)
        return Affine(slopes, substitute(expression, dict.fromkeys(self.fields, S.Zero)))

    def degree(self, expression: Expr) -> float:
        """The total degree in the fields, as written; infinite for what is not a polynomial."""
        if not self.depends(expression):
            return 0
        if expression.is_Add or expression.is_Mul:
            degrees = list(map(self.degree, expression.args))
            return max(degrees) if expression.is_Add else sum(degrees)
        if expression.is_Pow and expression.exp.is_Integer and expression.exp > 0:
            return self.degree(expression.base) * int(expression.exp)
        return 1 if expression.is_Symbol else float("inf")

    def arguments(self, expression: Expr) -> Iterator[Expr]:
        """The largest affine parts of an expression: it depends on the fields through these alone."""
        degree = self.degree(expression)
        if degree == 1:
            yield expression
        elif degree:
            for argument in expression.args:
                yield from self.arguments(argument)

    def _only(self, coefficient: Expr = S.One, **factors: object) -> Terms:
        return {replace(self.one, **factors): coefficient}  # type: ignore[arg-type]

    def _sum(self, integrand: Expr) -> Terms:
        total: Terms = {}
        for part in integrand.args:
            for term, coefficient in self.split(part).items():
                total[term] = total.get(term, S.Zero) + coefficient
        # 1 − tanh²(x) is one integrand; multiplied out, it would be two integrals.
        smooth = not any(term.steps or term.deltas for term in total)
        if (
            smooth
            and any(term.opaque for term in total)
            and len(integrand.free_symbols & {*self.fields}) == 1
        ):
            return self._only(opaque=(integrand,))
        return total

    def _function(self, node: Expr) -> Terms | None:
        if node.is_Pow and not self.depends(node.base):
            return self.split(exp(node.exp * log(node.base), evaluate=False))
        argument = node.args[0]
        if isinstance(node, exp):
            return self._only(exponent=argument) if self.degree(argument) <= 2 else None
        if isinstance(node, sinh | cosh):
            return self.split((exp(argument) + exp(-argument) * (1 if isinstance(node, cosh) else -1)) / 2)
        if (form := self.affine(argument)) is None:
            return self._sign_of_product(node) if isinstance(node, Heaviside | sign) else None
        match node:
            case Heaviside():
                return self._only(steps=(Step(form, S.Zero),))
            case sign():
                return self._only(S(2), steps=(Step(form, S.Zero, centred=True),))
            case H():
                return self._only(steps=(Step(-form, S.One),))
            case erf():
                return self._only(S(2), steps=(Step(self.affine(sqrt(2) * argument) or form, S.One, True),))
            case DiracDelta():
                return self._only(deltas=((form, int(sum(node.args[1:]))),))
            case cos() | sin():
                return self._only(
                    waves=(replace(form, offset=form.offset - int(isinstance(node, sin)) * pi / 2),)
                )
        return None

    def _sign_of_product(self, node: Expr) -> Terms | None:
        """sign(ab) = sign(a) sign(b), and Θ = (1 + sign)/2."""
        if self.degree(node.args[0]) > MAX_DEGREE:
            return None
        constant, factors = factor_list(node.args[0])
        if any(self.degree(factor) > 1 for factor, _ in factors):
            return None
        product = sign(constant) * Mul(*(sign(factor) ** power for factor, power in factors))
        return self.split(product if isinstance(node, sign) else (1 + product) / 2)

    def _by_cases(self, node: Expr) -> Terms | None:
        """f(Θ(ℓ)) = Θ(ℓ) f(1) + Θ(−ℓ) f(0), for a step inside another function."""
        for inner in nodes(*node.args):
            if isinstance(inner, Heaviside | sign) and self.degree(inner.args[0]) == 1:
                below = S.NegativeOne if isinstance(inner, sign) else S.Zero
                edge = inner.args[0]
                sides = (substitute(node, {inner: value}) for value in (S.One, below))
                return self.split(Add(*map(Mul, (Heaviside(edge), Heaviside(-edge)), sides)))
        return None


def _power(base: Terms, exponent: int) -> Terms:
    """By squaring, which meets the limit on terms before much work is done."""
    if exponent == 1:
        return base
    half = _power(base, exponent // 2)
    return reduce(_multiply, [half, half, *[base] * (exponent % 2)])


def _multiply(first: Terms, second: Terms) -> Terms:
    if len(first) * len(second) > MAX_TERMS:
        raise InputError(f"the integrand multiplies out past the limit of {MAX_TERMS} terms.")
    product: Terms = {}
    for left, a in first.items():
        for right, b in second.items():
            term = left * right
            if sum(term.powers) > MAX_DEGREE:
                raise InputError(f"the integrand is past the limit of degree {MAX_DEGREE}.")
            product[term] = product.get(term, S.Zero) + a * b
    return product
