"""The second unit's free energy, and its derivatives.

Training the units in turn is the limit δ = β₂/β → 0 of the cost V₁ + δV₂. To first order in δ, a pattern
takes the first unit's best margin. That moves its first field by some amount, and its second field by ẑ
times as much. From there the second margin minimises V₂(λ) + (λ − h)²/2x₂, as a single unit's does.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from random import Random

from sympy import Add, Expr, Heaviside, Matrix, S, Symbol, oo, sqrt, symbols

from derive.core.calculus import differentiate, substitute
from derive.core.domains import REAL
from derive.core.errors import Undecided
from derive.core.forms import Given, Point
from derive.gaussian import Gaussian, average
from derive.numeric.cache import cached
from derive.replica.coupled.model import ORDER_PARAMETERS, Pair, Rule, portions, r, theta2, x2, z_hat
from derive.replica.envelope import Segment, envelope, ground
from derive.replica.minimiser import Stretch, branches
from derive.replica.model import Phase
from derive.replica.priors import generic_levels, spherical_term
from derive.replica.symbols import alpha, deviation, h, kappa, m_i, m_o, theta, x
from derive.replica.theory import DEVIATION, Case, Theory

ABOVE_CAPACITY = Phase(contracted=True)
#: Independent standard normals: the first unit's margin before learning, and the rest of the second's.
u, w = symbols("_u _w")
#: The second margin before learning is h = centre + slope·u + spread·w. The last three are their derivatives.
_FIELD, _RATES = symbols("_centre _slope _spread"), symbols("_rate:3")
_edge = Symbol("_edge")

#: What is averaged on one stretch of the second margin, in h and x₂.
OBSERVABLES: dict[str, Callable[[Stretch], Expr]] = {
    "energy": lambda stretch: stretch.energy(x2),
    "softening": lambda stretch: differentiate(stretch.energy(x2), x2),
    "shifting": lambda stretch: differentiate(stretch.energy(x2), h) * _affine(_RATES),
    "error": lambda stretch: S(int(stretch.is_error)),
}


@dataclass(frozen=True)
class Region:
    """Patterns of one target on one branch of the first unit, between the margins `cuts` or its own ends."""

    target: int
    branch: int
    cuts: tuple[Expr | None, ...]
    label: int
    share: Expr
    stretches: tuple[Stretch, ...]


@dataclass(frozen=True)
class Layout:
    """Every choice that decides the form of the free energy. If `hard`, the pair is at its capacity."""

    first: Case
    regions: tuple[Region, ...]
    hard: bool
    #: The order parameters that vanish, by symmetry or because they are held.
    zero: tuple[Symbol, ...]

    @classmethod
    def at(
        cls,
        first: Case,
        segments: tuple[Segment, ...],
        rules: tuple[Rule, ...],
        softness: float | None,
        zero: tuple[Symbol, ...],
    ) -> "Layout":
        """`segments` is the first unit's envelope, and `softness` the second's x, or None at capacity."""
        regions = []
        for rule, index, *cuts in portions(rules, segments):
            least = ground(rule.pieces) if softness is None else None
            stretches = _stretches(envelope(least[1] if least else rule.pieces, softness or 1.0))
            exact = tuple(cut.exact if cut else None for cut in cuts)
            regions.append(Region(rule.target, index, exact, rule.label, rule.share, stretches))
        return cls(first, tuple(regions), softness is None, zero)


def layout_at(pair: Pair, point: Point, offset: Expr, hard: bool, zero: tuple[Symbol, ...]) -> Layout:
    """At these values of the parameters, x and x₂."""
    variance, pieces = float(1 - point[m_i] ** 2), pair.first.cost.pieces(point)
    first, second = (variance * float(point[softness]) for softness in (x, x2))
    case = Case.at(pair.first, ABOVE_CAPACITY, pieces, first, offset, 1)
    return Layout.at(case, envelope(pieces, first), pair.rules(point), None if hard else second, zero)


def likely_layouts(pair: Pair, given: Given, hard: bool) -> Iterator[Layout]:
    """At the given parameters, or generic ones with κ > 0. A solution adds its own if it has another."""
    numbers = {symbol: value for symbol, value in given.items() if value.is_number and value.is_finite}
    point = pair.generic_values(Random(0)) | {m_i: S.Zero} | numbers
    offset = theta if pair.first.threshold and given.get(theta) != 0 else S.Zero
    zero = tuple(
        each for each in ORDER_PARAMETERS if given.get(each) == 0 or (each == theta2 and not pair.threshold)
    )
    for first, second in product((1, 0.1, 10), repeat=2):
        yield layout_at(pair, point | {x: first, x2: second}, offset, hard, zero)


def _stretches(segments: tuple[Segment, ...]) -> tuple[Stretch, ...]:
    return tuple(map(Stretch.of, segments))


def _affine(coefficients: Collection[Expr]) -> Expr:
    return Add(*(each * field for each, field in zip(coefficients, (1, u, w), strict=True)))


def prior_term(truncated: bool) -> Expr:
    """Completing the square in the first unit's weights leaves W₂ − ẑW₁ free of them, to first order in δ.

    It contributes as one spherical unit of its own norm. Its cross term with W₁ is of second order.
    `truncated` keeps the norm to first order in ẑ, as (4.A.16) and (4.A.19) do.
    """
    direction, ((overlap,), _) = Matrix([-z_hat, 1]), generic_levels(0)
    (norm,) = (direction.T * Matrix([[1, r], [r, 1]]) * direction).expand()
    if truncated:
        norm -= norm.coeff(z_hat, 2) * z_hat**2
    return substitute(spherical_term(0, True), {overlap: norm, x: x2})


class PairTheory:
    """f₂ = α ⟨share × e₂⟩ over the targets and both fields, plus the term of the prior."""

    def __init__(self, pair: Pair, layout: Layout, truncated: bool = False) -> None:
        self.prior = prior_term(truncated)
        self.pair, self.layout, self.first = pair, layout, Theory(pair.first, layout.first)
        self.fixed = dict.fromkeys(layout.zero, S.Zero) | ({x2: S.One} if layout.hard else {})
        self.domains = pair.domains.extended(dict.fromkeys([*_FIELD[:2], *_RATES, _edge], REAL))
        self._beyond = cache(self._mean_beyond)

    @property
    def order_parameters(self) -> tuple[Symbol, ...]:
        """The second unit's."""
        return tuple(symbol for symbol in ORDER_PARAMETERS if symbol not in self.fixed)

    @cached_property
    def free_energy(self) -> Expr:
        return alpha * self._mean("energy") + substitute(self.prior, self.fixed)

    @property
    def equations(self) -> dict[Symbol, Expr]:
        """Each order parameter makes the free energy of its own unit stationary."""
        return {symbol: unit.slope(symbol) for unit in (self.first, self) for symbol in unit.order_parameters}

    def slope(self, symbol: Symbol) -> Expr:
        """∂f₂/∂symbol. As e₂ is continuous, the moving edges of its pieces add nothing."""
        pattern = self._mean("softening") if symbol == x2 else self._mean("shifting", symbol)
        return alpha * pattern + substitute(differentiate(self.prior, symbol), self.fixed)

    def error(self, labels: Collection[int]) -> Expr:
        """The fraction of all patterns that are trained with these labels and keep a margin below κ."""
        return self._mean("error", labels=labels)

    def placed(self, region: Region) -> tuple[list[Expr], list[Expr]]:
        """The bounds of u, and the coefficients of 1, u and w in the second margin before learning."""
        branch, target = self.first.pattern.branches[region.branch], region.target
        tau = (kappa + target * self.layout.first.offset) / deviation
        bounds = [
            end if cut is None else branch.stretch.field(cut / deviation, x)
            for cut, end in zip(region.cuts, (branch.lower, branch.upper), strict=True)
        ]
        push = substitute(branch.stretch.margin(x) - h, {h: u - tau})
        field = region.label * (target * (r * u + z_hat * push) - theta2 / deviation) - kappa / deviation
        coefficients = [substitute(field, {u: S.Zero}), differentiate(field, u), sqrt(1 - r**2)]
        return [bound if bound in (oo, -oo) else bound + tau for bound in bounds], coefficients

    def _mean(self, observable: str, symbol: Symbol = r, labels: Collection[int] = (1, -1)) -> Expr:
        """`symbol` is that in which the field is shifted."""
        regions = (region for region in self.layout.regions if region.label in labels)
        total = Add(*(term for region in regions for term in self._terms(region, observable, symbol)))
        return substitute(substitute(total, self.fixed), {deviation: DEVIATION})

    def _terms(self, region: Region, observable: str, symbol: Symbol) -> Iterator[Expr]:
        """A window in u is the difference of two half-lines."""
        (lower, upper), coefficients = self.placed(region)
        rates = [differentiate(each, symbol) for each in coefficients]
        values = dict(zip((*_FIELD, *_RATES), (*coefficients, *rates), strict=True))
        values = {name: substitute(value, self.fixed) for name, value in values.items()}
        side = -1 if lower == -oo else 1
        for sign, edge in ((1, upper),) if lower == -oo else ((1, lower), (-1, upper)):
            if sign == 1 or edge != oo:
                mean = self._beyond(observable, region.stretches, 0 if edge == oo else side)
                weight = sign * region.share * (1 + region.target * m_o) / 2
                yield weight * substitute(mean, {**values, _edge: edge})

    def _mean_beyond(self, observable: str, stretches: tuple[Stretch, ...], side: int) -> Expr:
        """The mean over both fields, with u above the edge, below it, or anywhere if `side` is 0."""
        if any(stretch.is_curved for stretch in stretches):
            raise Undecided("a second cost of degree above 2 has no closed form: only floats can be given.")

        def derive() -> Expr:
            integrand = S.Zero
            for branch in branches(stretches, x2, self.domains):
                window = _below(branch.upper) - _below(branch.lower)
                integrand += OBSERVABLES[observable](branch.stretch) * window
            integrand *= Heaviside(side * (u - _edge)) if side else 1
            return average(substitute(integrand, {h: _affine(_FIELD)}), Gaussian((u, w)), self.domains)

        return cached(("coupled mean", observable, stretches, side, self.pair.first.parameters), derive)


def _below(bound: Expr) -> Expr:
    return S(int(bound == oo)) if bound in (oo, -oo) else Heaviside(bound - h)
