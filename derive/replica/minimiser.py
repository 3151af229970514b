"""The minimiser of V(λ) + (λ − h)²/2x in symbols, piece by piece.

Which knots and pieces hold a minimum depends on x and the parameters. That choice, the layout, is read
from the numeric envelope; everything else is derived here. Margins and fields are measured from κ, in
units of the inputs' deviation.
"""

from dataclasses import dataclass
from itertools import pairwise

from sympy import Expr, Poly, S, Symbol, degree, oo, sqrt

from derive.core.algebra import tidy
from derive.core.calculus import differentiate, substitute
from derive.core.domains import Domains
from derive.core.errors import Undecided
from derive.replica.envelope import Segment
from derive.replica.symbols import deviation, excess, h


@dataclass(frozen=True)
class Stretch:
    """Margins from `first` to `last`, with their cost. An end is None where the margin jumps."""

    cost: Expr
    first: Expr | None
    last: Expr | None
    is_error: bool

    @classmethod
    def of(cls, segment: Segment) -> "Stretch":
        piece = segment.piece
        knots = [segment.knot] if segment.knot else [piece.lower, piece.upper]
        ends = [
            knot.exact / (deviation if knot.exact.is_finite is not False else 1)
            if at == knot.at or abs(at - knot.at) < 1e-12
            else None
            for knot, at in ((knots[0], segment.first), (knots[-1], segment.last))
        ]
        cost = substitute(piece.exact, {excess: segment.knot.exact if segment.knot else deviation * excess})
        return cls(cost, ends[0], ends[1], segment.is_error)

    @property
    def rests(self) -> bool:
        return self.first is not None and self.first == self.last

    @property
    def is_curved(self) -> bool:
        """Of a degree so high that the margin is left as the variable, and the field expressed in it."""
        return degree(self.cost, excess) > 2

    def field(self, margin: Expr, x: Expr) -> Expr:
        """h = λ + xV′(λ)."""
        if margin in (oo, -oo):
            return margin
        return substitute(excess + x * differentiate(self.cost, excess), {excess: margin})

    def margin(self, x: Expr) -> Expr:
        """λ as a function of h."""
        if self.rests:
            return self.first
        slope, offset = Poly(self.field(excess, x), excess).all_coeffs()
        return (h - offset) / slope

    def energy_of_margin(self, x: Expr) -> Expr:
        return self.cost + x * differentiate(self.cost, excess) ** 2 / 2

    def energy(self, x: Expr) -> Expr:
        """The minimum, as a function of h."""
        if self.rests:
            return self.cost + (h - self.first) ** 2 / (2 * x)
        return substitute(self.energy_of_margin(x), {excess: self.margin(x)})


@dataclass(frozen=True)
class Branch:
    """A stretch, with the fields that it serves and the margins that its ends take."""

    stretch: Stretch
    lower: Expr
    upper: Expr
    first: Expr
    last: Expr


def jump_unknowns(stretches: tuple[Stretch, ...]) -> dict[Symbol, tuple[int, str]]:
    """Where a curved stretch ends in a jump, that margin is one more order parameter: its place and end."""
    return {
        Symbol(f"{end}_{n}"): (n, end)
        for n, stretch in enumerate(stretches)
        for end in ("first", "last")
        if stretch.is_curved and getattr(stretch, end) is None
    }


def jump_values(
    stretches: tuple[Stretch, ...], segments: tuple[Segment, ...], variance: float
) -> dict[Symbol, float]:
    return {
        symbol: getattr(segments[n], end) / variance**0.5
        for symbol, (n, end) in jump_unknowns(stretches).items()
    }


def branches(stretches: tuple[Stretch, ...], x: Expr, domains: Domains) -> list[Branch]:
    if x == 0:
        return [Branch(each, each.first, each.last, each.first, each.last) for each in stretches]
    unknowns = {place: symbol for symbol, place in jump_unknowns(stretches).items()}
    edges = [-oo]
    for n, (left, right) in enumerate(pairwise(stretches)):
        jumps = [
            (each, unknowns[key])
            for each, key in ((left, (n, "last")), (right, (n + 1, "first")))
            if key in unknowns
        ]
        if len(jumps) > 1:
            raise Undecided(
                "the margin jumps between two pieces of degree above 2: only floats can be given."
            )
        edges.append(tidy(jumps[0][0].field(jumps[0][1], x) if jumps else _edge(left, right, x), domains))
    found = []
    for n, (stretch, bounds) in enumerate(zip(stretches, pairwise([*edges, oo]), strict=True)):
        ends = [
            unknowns.get((n, end), known)
            if known is not None or stretch.is_curved
            else tidy(substitute(stretch.margin(x), {h: bound}), domains)
            for end, known, bound in zip(
                ("first", "last"), (stretch.first, stretch.last), bounds, strict=True
            )
        ]
        found.append(Branch(stretch, *bounds, *ends))
    return found


def _edge(left: Stretch, right: Stretch, x: Expr) -> Expr:
    """The field at which `right` takes over: where the margin leaves a knot, or the two minima are equal.

    The difference of the minima has the slope (λ_right − λ_left)/x > 0, which picks the root.
    """
    if left.last is not None and left.last == right.first:
        return (right if left.rests else left).field(left.last, x)
    difference = Poly(2 * x * (left.energy(x) - right.energy(x)), h)
    square, slope, offset = [S.Zero, S.Zero, *difference.all_coeffs()][-3:]
    return (sqrt(slope**2 - 4 * square * offset) - slope) / (2 * square) if square else -offset / slope
