"""The fixed point of the symmetric phase at given parameters, and its branch as η grows.

The search runs in coordinates in which every state is a valid covariance: asinh R, then the logarithms
of the two variances outside the teachers' span, W of the students' mean and D = Q − C of their
differences, then θ and v. So Q = K R²/T + W + (1 − 1/K) D.
"""

from functools import lru_cache
from typing import Any

from mpmath import mp, mpf
from sympy import Symbol

from derive.core.errors import NoSolution
from derive.core.forms import Point
from derive.numeric.solving import bracketed_root, maximise, settle, solve_scaled, within
from derive.online.plateau import Plateau
from derive.online.symbols import C, K, Q, R, T, eta, rate, rho, u, v

State = dict[Symbol, Any]


def settled(plateau: Plateau, point: Point) -> State:
    """The fixed point. Several quantities at one point share this search, and the next."""
    return _settled(plateau, frozenset(point.items()), mp.prec)


def fastest(plateau: Plateau, point: Point, parameter: Symbol | None) -> State:
    """The fixed point, η and `parameter` at which the escape rate is greatest, with that rate."""
    return _fastest(plateau, frozenset(point.items()), parameter, mp.prec)


@lru_cache(maxsize=16)
def _settled(plateau: Plateau, values: frozenset[Any], precision: int) -> State:
    branch = Branch(plateau, dict(values))
    try:
        position = branch.fixed_point(branch.point)
    except NoSolution as failure:
        if plateau.truncated or plateau.float_digits:
            raise
        try:  # the flow can miss a plateau of long vectors, which its branch still reaches
            position = branch.attracting(branch.reached(), branch.point, "")
        except NoSolution:
            raise failure from None
    return branch.state(position, branch.point)


@lru_cache(maxsize=16)
def _fastest(plateau: Plateau, values: frozenset[Any], parameter: Symbol | None, precision: int) -> State:
    branch = Branch(plateau, dict(values))
    state = branch.fastest(parameter)[1]
    return state | {rate: branch.escape_rate(state)}


def _unsettled(cause: str) -> NoSolution:
    return NoSolution(f"the flow does not settle on such a fixed point; {cause}.")


class Branch:
    def __init__(self, plateau: Plateau, point: Point) -> None:
        if point[K] < 2:
            raise NoSolution("a single unit has no symmetric phase.")
        self.plateau, self.point = plateau, point
        self.flow = plateau.evaluator(*plateau.velocities().values())
        self.spreads = 0 if plateau.truncated else 1 if plateau.collapsed else 2
        self.others = [p for p in plateau.unknowns if p not in (R, Q, C)]
        self.unit = min(point[T], mp.sqrt(point[T])) / point[K] / 10
        #: Places on the branch, with their unknowns and the Jacobian in those.
        self.known: list[tuple[Any, list[Any], Any]] = []

    @property
    def digits(self) -> float:
        """To which the velocities are good, at the working precision."""
        return self.plateau.float_digits or 0.7 * mp.dps

    def state(self, position: Any, point: Point) -> State:
        overlap = self.unit * mp.sinh(position[0])
        mean, difference = [*(mp.exp(position[1 + n]) for n in range(self.spreads)), 0, 0][:2]
        length = point[K] * overlap**2 / point[T] + mean + (1 - 1 / point[K]) * difference
        rest = {p: position[1 + self.spreads + n] for n, p in enumerate(self.others)}
        return {**point, R: overlap, Q: length, C: length - difference, **rest}

    def velocity(self, position: Any, point: Point) -> Any:
        state = self.state(position, point)
        flow = dict(zip(self.plateau.unknowns, self.flow(state), strict=True))
        difference = flow[Q] - flow.get(C, flow[Q])
        mean = flow[Q] - 2 * point[K] * state[R] * flow[R] / point[T] - (1 - 1 / point[K]) * difference
        spreads = [
            drift / mp.exp(position[1 + n]) for n, drift in enumerate((mean, difference)[: self.spreads])
        ]
        return mp.matrix(
            [flow[R] / (self.unit * mp.cosh(position[0])), *spreads, *(flow[p] for p in self.others)]
        )

    def fixed_point(self, point: Point) -> list[Any]:
        """The position that the flow settles on, from students that share one short weight vector."""
        spread = mp.log(min(point.get(eta, 1), 1) * point[K] * self.unit**2 / point[T])
        start = [mpf(2), *[spread] * self.spreads, *(point[u] if p == v else point[rho] for p in self.others)]

        def all_but_difference(at: Any) -> Any:
            velocity = self.velocity(at, point)
            velocity[2] = spread - at[2]
            return velocity

        cause = "η may be too large"
        try:
            if self.spreads == 2:  # D is marginal at small η: its drift means nothing until the rest settle
                start = settle(all_but_difference, start, self.digits, patient=True)[0]
                if self.velocity([*start[:2], spread - self.digits / 3, *start[3:]], point)[2] < 0:
                    cause = "the students merge, so see `collapsed`"
        except (NoSolution, ZeroDivisionError):
            raise _unsettled(cause) from None
        return self.attracting(start, point, cause)

    def attracting(self, start: list[Any], point: Point, cause: str) -> list[Any]:
        try:
            position, slopes = settle(lambda at: self.velocity(at, point), start, self.digits, patient=True)
        except (NoSolution, ZeroDivisionError):
            raise _unsettled(cause) from None
        if max(map(mp.re, mp.eig(slopes, right=False) if len(start) > 1 else slopes)) >= 0:
            raise NoSolution("the fixed point that was found does not attract the symmetric flow.")
        return position

    def at(self, place: list[Any], parameter: Symbol | None = None) -> State:
        """The fixed point whose last spread has the logarithm place[0], and η is an unknown in its stead.

        η turns back or stalls along the branch, but the spread does not. place[1] moves `parameter`.
        """

        def unpacked(unknowns: Any, where: Any) -> tuple[list[Any], Point]:
            position = list(unknowns)
            position[self.spreads] = where[0]
            moved = {parameter: within(self.plateau.rule.domains[parameter], where[1])} if parameter else {}
            return position, {**self.point, **moved, eta: mp.exp(unknowns[self.spreads])}

        def solve(where: list[Any], depth: int) -> list[Any]:
            before, start, slopes = min(self.known, key=lambda each: mp.norm(each[0] - mp.matrix(where)))
            try:
                if slopes is not None:  # a step along the tangent
                    nudge = mpf(10) ** (-self.digits / 4)
                    pushed = self.velocity(*unpacked(start, before + nudge * (mp.matrix(where) - before)))
                    start = mp.matrix(start) - solve_scaled(slopes, pushed) / nudge
                found, slopes = settle(lambda at: self.velocity(*unpacked(at, where)), start, self.digits)
            except (NoSolution, ZeroDivisionError):
                if depth == 0:
                    raise NoSolution("the branch of fixed points could not be followed.") from None
                solve(list((before + mp.matrix(where)) / 2), depth - 1)
                return solve(where, depth - 1)
            self.known.append((mp.matrix(where), found, slopes))
            return found

        return self.state(*unpacked(solve(place, 4), place))

    def begin(self, parameter: Symbol | None = None) -> list[Any]:
        """A place on the branch at a small η, from which `at` goes on."""
        moved = {parameter: within(self.plateau.rule.domains[parameter], 0)} if parameter else {}
        small = 1 / (self.point[K] * max(1, self.point[T]))
        try:
            position = self.fixed_point({**self.point, **moved, eta: small})
        except NoSolution:  # a sharp update spreads the students far from where the search starts
            small /= 100 * self.point[K]
            position = self.fixed_point({**self.point, **moved, eta: small})
        start = [position[self.spreads], *[mpf(0)] * bool(parameter)]
        position[self.spreads] = mp.log(small)
        self.known = [(mp.matrix(start), position, None)]
        return start

    def reached(self) -> list[Any]:
        """The position at the given η, along the part of the branch on which η grows."""

        def excess(at: Any) -> Any:
            return mp.log(self.at([at])[eta] / self.point[eta])

        (place,), before = self.begin(), -mp.inf
        while before + 1e-3 < (here := excess(place)) < 0:
            place, before = place + 1, here
        if here < 0 or before == -mp.inf:
            raise NoSolution("the branch does not reach this η.")
        root = bracketed_root(excess, place - 1, place, mpf(10) ** (-self.digits / 2))
        self.at([root])
        position = list(self.known[-1][1])
        position[self.spreads] = root
        return position

    def fastest(self, parameter: Symbol | None = None) -> tuple[list[Any], State]:
        """The place and the state at which the escape rate is greatest."""
        start = self.begin(parameter)

        def height(*place: Any) -> Any:
            if (escape := self.escape_rate(self.at(list(place), parameter))) <= 0:
                raise NoSolution("the symmetric phase is stable there: nothing escapes from it.")
            return mp.log(escape)

        best = maximise(height, start, mpf(10) ** (-self.digits / 3.5), "the escape rate has no maximum.")
        return best, self.at(best, parameter)

    def escape_rate(self, state: State) -> Any:
        return self.plateau.evaluator(self.plateau.escape_rate())(state)[0]

    def end(self) -> tuple[str, State]:
        """Where escape ends above the optimum: λ₁ turns negative, η turns back, or the lengths diverge."""
        (place,), _ = self.fastest()
        tolerance, stride, before = mpf(10) ** -min(16, self.digits / 1.5), mpf(0.5), mpf(0)
        spacing = mpf(10) ** (-self.digits / 3)

        def growth(at: Any) -> Any:
            return mp.log(self.at([at + spacing])[eta] / self.at([at])[eta]) / spacing

        def escape(at: Any) -> Any:
            return self.escape_rate(self.at([at]))

        while place < 4 * self.digits:
            ahead = place + stride
            with mp.extradps(int(max(ahead, 0))):  # long vectors make the equations ill-conditioned
                slope = growth(ahead)
                if folded := slope < -mp.sqrt(tolerance):
                    ahead = bracketed_root(growth, place, ahead, mp.sqrt(tolerance))
                if escape(ahead) < 0:
                    return "stable", self.at([bracketed_root(escape, place, ahead, tolerance)])
                if folded:
                    return "fold", self.at([ahead])
                if abs(slope) < min(before, mp.sqrt(tolerance)):  # the growth that is left is geometric
                    state, rest = self.at([ahead]), slope * stride / mp.log(before / abs(slope))
                    return "divergence", state | {eta: state[eta] * mp.exp(rest)}
            place, stride, before = ahead, min(stride * 1.2, 3), slope
        raise NoSolution("no learning rate ends the symmetric phase.")
