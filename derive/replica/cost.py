"""A piecewise-polynomial cost V, taken apart into its pieces."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise, product
from math import inf
from typing import Any

from sympy import Expr, Heaviside, Poly, S, Symbol, expand, oo, roots, sign

from derive.core.calculus import free_symbols, nodes, rewrite, substitute
from derive.core.errors import InputError
from derive.replica.symbols import excess, kappa, margin

MAX_STEPS = 8
MAX_DEGREE = 8


@dataclass(frozen=True)
class Knot:
    """A value of margin − κ at which the cost may change its formula."""

    exact: Expr
    at: float


@dataclass(frozen=True, eq=False)
class Piece:
    """V between two knots: a polynomial in margin − κ, and its coefficients from the constant up."""

    lower: Knot
    upper: Knot
    exact: Expr
    coefficients: tuple[float, ...]

    def __call__(self, at: Any, order: int = 0) -> Any:
        """The value, or a derivative. It broadcasts over arrays."""
        total = 0.0
        for coefficient in self._derivatives[order]:
            total = total * at + coefficient
        return total

    @cached_property
    def _derivatives(self) -> list[list[float]]:
        rows = [list(self.coefficients)]
        for _ in range(2):
            rows.append([power * value for power, value in enumerate(rows[-1])][1:])
        return [row[::-1] for row in rows]

    @property
    def degree(self) -> int:
        return len(self.coefficients) - 1


class Cost:
    """V(margin). The order of its knots, and so its pieces, can depend on the parameters."""

    def __init__(self, expression: Expr, place: str) -> None:
        self.expression, self.place = expression, place
        self.shifted = rewrite(substitute(expression, {margin: kappa + excess}), _as_steps)
        self.steps = [
            node for node in nodes(self.shifted) if isinstance(node, Heaviside) and node.has(excess)
        ]
        if not expression.has(margin):
            raise InputError(f"{place}: the cost must depend on `margin`.")
        if len(self.steps) > MAX_STEPS:
            raise InputError(f"{place}: more steps than the limit of {MAX_STEPS}.")
        self._polynomial(
            substitute(self.shifted, {step: Symbol(f"_{n}") for n, step in enumerate(self.steps)})
        )
        self.knots = list(
            dict.fromkeys([S.Zero, *(knot for step in self.steps for knot in self._zeros(step))])
        )
        self.parameters = tuple(symbol for symbol in free_symbols(self.shifted) if symbol != excess)

    def pieces(self, point: Mapping[Symbol, Any]) -> tuple[Piece, ...]:
        """The pieces from left to right, at these values of `parameters`. There is always a knot at κ."""
        return self._pieces(tuple(float(point[symbol]) for symbol in self.parameters))

    def _polynomial(self, expression: Expr) -> Poly:
        if not expression.is_polynomial(excess):
            raise InputError(
                f"{self.place}: the cost must be piecewise polynomial in `margin`. "
                "Build it from powers and step, relu, abs, min or max."
            )
        if _degree_bound(expression) > MAX_DEGREE:
            raise InputError(f"{self.place}: the degree in `margin` is past the limit of {MAX_DEGREE}.")
        return Poly(expression, excess)

    def _zeros(self, step: Heaviside) -> list[Expr]:
        """Where the step may switch, whatever the steps inside it do."""
        inner = [other for other in self.steps if step.args[0].has(other)]
        zeros: list[Expr] = []
        for states in product((S.Zero, S.One), repeat=len(inner)):
            argument = self._polynomial(substitute(step.args[0], dict(zip(inner, states, strict=True))))
            found = roots(argument, cubics=False, quartics=False)
            if sum(found.values()) < argument.degree():
                raise InputError(
                    f"{self.place}: cannot tell where a step switches. Give it a linear argument."
                )
            zeros += found
        return zeros

    @lru_cache(maxsize=64)  # noqa: B019
    def _pieces(self, values: tuple[float, ...]) -> tuple[Piece, ...]:
        point = dict(zip(self.parameters, values, strict=True))
        places = {self._number(knot, point): knot for knot in reversed(self.knots)}
        knots = [Knot(places[at], at.real) for at in sorted((at for at in places if not at.imag), key=_real)]
        pieces: list[Piece] = []
        for lower, upper in pairwise([Knot(-oo, -inf), *knots, Knot(oo, inf)]):
            inside = (max(lower.at, knots[0].at - 1) + min(upper.at, knots[-1].at + 1)) / 2
            states = {step: substitute(step, {**point, excess: inside}) for step in self.steps}
            exact = expand(substitute(self.shifted, states))
            if pieces and pieces[-1].exact == exact and lower.at != 0:
                lower = pieces.pop().lower
            pieces.append(Piece(lower, upper, exact, self._coefficients(exact, point)))
        for piece, side in ((pieces[0], -1), (pieces[-1], 1)):
            if piece.degree > 1 and piece.coefficients[-1] * side**piece.degree < 0:
                raise InputError(f"{self.place}: the cost falls without bound as margin → {side * oo}.")
        return tuple(pieces)

    def _coefficients(self, polynomial: Expr, point: dict[Symbol, float]) -> tuple[float, ...]:
        numbers = [self._number(term, point) for term in Poly(polynomial, excess).all_coeffs()]
        if any(number.imag for number in numbers):
            raise InputError(f"{self.place}: the cost is not real at these parameters.")
        while len(numbers) > 1 and not numbers[0]:
            del numbers[0]
        return tuple(number.real for number in reversed(numbers))

    def _number(self, expression: Expr, point: dict[Symbol, float]) -> complex:
        value = rewrite(
            substitute(expression, point), lambda n: n.standard() if hasattr(n, "standard") else n
        )
        if not value.is_finite:
            raise InputError(f"{self.place}: the cost is undefined at these parameters.")
        return complex(value)


def _real(number: complex) -> float:
    return number.real


def _as_steps(node: Expr) -> Expr:
    return 2 * Heaviside(node.args[0]) - 1 if isinstance(node, sign) else node


def _degree_bound(polynomial: Expr) -> int:
    """At least the degree, found without expanding."""
    if not polynomial.has(excess) or polynomial == excess:
        return int(polynomial == excess)
    if polynomial.is_Pow:
        return int(polynomial.exp) * _degree_bound(polynomial.base)
    degrees = [_degree_bound(term) for term in polynomial.args]
    return max(degrees) if polynomial.is_Add else sum(degrees)
