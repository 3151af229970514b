"""Which margin a pattern takes at zero temperature, for numbers x and parameters.

A pattern whose field is h takes the margin λ that minimises V(λ) + (λ − h)²/2x (3.16b). That λ never
falls as h grows. So the line of h splits into segments: on each, λ either rests on a knot of V or slides
along one piece, with λ + xV′(λ) = h. Both λ and h are measured from κ.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from math import inf, isfinite

import numpy as np
from sympy import S

from derive.core.errors import NoSolution
from derive.replica.cost import Knot, Piece
from derive.replica.symbols import excess

Pieces = tuple[Piece, ...]


@dataclass(frozen=True)
class Segment:
    """The fields from `lower` to `upper`. Their margins rest on `knot`, or else slide along `piece`."""

    piece: Piece
    knot: Knot | None
    lower: float
    upper: float
    #: The margins that the two ends take.
    first: float
    last: float

    @property
    def is_error(self) -> bool:
        return self.knot.at < 0 if self.knot else self.piece.upper.at <= 0


@dataclass(frozen=True)
class _Arc:
    """A stretch of one piece on which λ²/2 + xV is convex, so that it holds one minimum at most."""

    piece: Piece
    x: float
    first: float
    last: float

    def field(self, margin: float) -> float:
        return margin + self.x * self.piece(margin, 1) if isfinite(margin) else margin

    def margin(self, field: float) -> float:
        if field <= self.field(self.first):
            return self.first
        if field >= self.field(self.last):
            return self.last
        if self.piece.degree < 3:
            return (field - self.x * self.piece(0.0, 1)) / (1 + self.x * self.piece(0.0, 2))

        def miss(margin: float) -> tuple[float, float]:
            return self.field(margin) - field, 1 + self.x * self.piece(margin, 2)

        return _rising_root(miss, self.first, self.last, 1.0)


@lru_cache(maxsize=256)
def envelope(pieces: Pieces, x: float) -> tuple[Segment, ...]:
    """The segments from left to right. With x = 0 every margin is its field."""
    if x == 0:
        return tuple(Segment(each, None, *[each.lower.at, each.upper.at] * 2) for each in pieces)
    hull: list[tuple[_Arc, float]] = []
    for arc in (arc for piece in pieces for arc in _arcs(piece, x)):
        while hull and (start := _takeover(hull[-1][0], arc)) <= hull[-1][1]:
            hull.pop()
        if not hull or start < inf:
            hull.append((arc, start if hull else -inf))
    segments: list[Segment] = []
    for (arc, lower), (_, upper) in pairwise([*hull, (hull[-1][0], inf)]):
        for segment in _split(arc, lower, upper):
            if segments and segment.knot and segments[-1].knot == segment.knot:
                segment = replace(segment, lower=segments.pop().lower)
            segments.append(segment)
    return tuple(segments)


def has_jump(segments: tuple[Segment, ...]) -> bool:
    """Whether some margins are skipped: the gap of the stability density."""
    return any(right.first - left.last > 1e-12 for left, right in pairwise(segments))


@lru_cache(maxsize=64)
def ground(pieces: Pieces) -> tuple[Piece, Pieces] | None:
    """A constant piece at the least cost, and the stretches and knots that have that cost, with V = 0.

    None if the cost has no least value, or takes it only at the bottom of a curved piece.
    """
    flats = [piece for piece in pieces if piece.degree == 0]
    for piece in pieces:
        for knot in (piece.lower, piece.upper):
            if piece.degree and isfinite(knot.at):
                flats.append(Piece(knot, knot, piece.exact.subs(excess, knot.exact), (piece(knot.at),)))
    least = min(flats, key=lambda piece: piece(0.0))
    floor = least(0.0) - 1e-13
    if min(piece(at) for piece in pieces for at in _turning_points(piece, 1)) < floor:
        return None
    kept = [piece for piece in flats if piece(0.0) <= least(0.0) + 1e-13]
    ends = {knot for piece in kept if piece.lower != piece.upper for knot in (piece.lower, piece.upper)}
    kept = [piece for piece in kept if piece.lower != piece.upper or piece.lower not in ends]
    spans = sorted({(piece.lower, piece.upper) for piece in kept}, key=lambda span: span[0].at)
    return least, tuple(Piece(lower, upper, S.Zero, (0.0,)) for lower, upper in spans)


@lru_cache(maxsize=64)
def never_rises(pieces: Pieces) -> bool:
    """Whether a larger margin never costs more, so that every pattern pushes its margin up."""
    slopes = (piece(at, 1) for piece in pieces for at in _turning_points(piece, 2))
    jumps = (right(right.lower.at) - left(left.upper.at) for left, right in pairwise(pieces))
    return max(*slopes, *jumps) <= 1e-13


def _turning_points(piece: Piece, order: int) -> list[float]:
    """The ends of a piece, and the zeros of a derivative between them."""
    zeros = _real_zeros(np.polynomial.polynomial.polyder(piece.coefficients, order), piece)
    return [max(piece.lower.at, -1e9), *zeros, min(piece.upper.at, 1e9)]


def _real_zeros(coefficients: np.ndarray, piece: Piece) -> list[float]:
    zeros = np.roots(coefficients[::-1])
    return sorted(
        float(zero.real) for zero in zeros if not zero.imag and piece.lower.at < zero.real < piece.upper.at
    )


def _arcs(piece: Piece, x: float) -> Iterator[_Arc]:
    """The convex stretches of a piece. Of a concave one only the knots can be minima."""
    bends = [piece.lower.at, piece.upper.at]
    if piece.degree > 2:
        curvature = x * np.polynomial.polynomial.polyder(piece.coefficients, 2)
        curvature[0] += 1
        bends[1:1] = _real_zeros(curvature, piece)
    for first, last in pairwise(bends):
        inside = (first + last) / 2 if isfinite(last - first) else last - 1 if isfinite(last) else first + 1
        if 1 + x * piece(inside, 2) > 0:
            yield _Arc(piece, x, first, last)
        else:
            yield from (
                _Arc(piece, x, at, at) for at in (first, last) if at in (piece.lower.at, piece.upper.at)
            )


def _takeover(left: _Arc, right: _Arc) -> float:
    """The field above which `right` holds the lower minimum."""
    x, knot = left.x, left.last
    rise = right.piece(right.first) - left.piece(knot)
    touching = knot == right.first
    if touching and abs(rise) < 1e-13:
        if left.first == knot or right.last == knot:
            return -inf if left.first == knot else inf
        if left.field(knot) <= right.field(knot) + 1e-13 * x:
            return left.field(knot)
    elif touching and (left.first == knot if rise < 0 else right.last == knot):
        return rise * inf

    def advantage(field: float) -> tuple[float, float]:
        a, b = left.margin(field), right.margin(field)
        return x * (left.piece(a) - right.piece(b)) + (b - a) * (field - (a + b) / 2), b - a

    reach = (2 * x * abs(rise)) ** 0.5 or x
    return _rising_root(advantage, -inf, inf, reach, knot + (reach if rise > 0 else -reach))


def _split(arc: _Arc, lower: float, upper: float) -> Iterator[Segment]:
    """The fields that an arc serves: those resting on its first knot, sliding, and resting on its last."""
    piece = arc.piece
    start, stop = (min(max(arc.field(end), lower), upper) for end in (arc.first, arc.last))
    for a, b, end in ((lower, start, arc.first), (start, stop, None), (stop, upper, arc.last)):
        if not b - a > 1e-13 * min(abs(a), abs(b), 1):
            continue
        if end is None:
            yield Segment(piece, None, a, b, arc.margin(a), arc.margin(b))
        else:
            yield Segment(piece, piece.lower if end == piece.lower.at else piece.upper, a, b, end, end)


def _rising_root(
    function: Callable[[float], tuple[float, float]],
    lower: float,
    upper: float,
    reach: float,
    start: float = 0.0,
) -> float:
    """The zero of a function that never falls, given with its slope: Newton's method in a bracket."""
    at = min(max(start, lower), upper)
    for _ in range(400):
        value, slope = function(at)
        lower, upper = (at, upper) if value < 0 else (lower, at)
        step = -value / slope if slope > 0 else inf if value else 0.0
        if min(abs(step), upper - lower) <= 4e-16 * abs(at):
            return at
        if lower < at + step < upper:
            at += step
        elif isfinite(upper - lower):
            at = (lower + upper) / 2
        else:
            reach *= 2
            at += reach if value < 0 else -reach
    raise NoSolution("the minimum of cost plus quadratic was not found.")
