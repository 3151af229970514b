"""The symmetric phase: the reduced equations where no student prefers a teacher, R = S."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mpmath import mp, mpf
from sympy import Expr, Symbol
from sympy import S as Number

from derive.core.algebra import is_zero
from derive.core.calculus import differentiate, free_symbols, jacobian, nodes, substitute
from derive.core.errors import NoSolution
from derive.core.forms import Point
from derive.core.special import GaussianIntegral, Orthant
from derive.numeric.cache import derived
from derive.numeric.precise import evaluator
from derive.online.reduction import order_parameters, reduced
from derive.online.rule import Rule
from derive.online.spectrum import Block, Rows, find_blocks, transformed
from derive.online.symbols import C, K, Q, R, S, T, eta, eta_theta, eta_v


@dataclass(frozen=True)
class Plateau:
    """One kind of fixed point: `collapsed` has Q = C too, and `truncated` drops the terms in η²."""

    rule: Rule
    collapsed: bool
    truncated: bool

    @property
    def fingerprint(self) -> str:
        return repr((self.rule.fingerprint, self.collapsed, self.truncated))

    @property
    def ties(self) -> dict[Symbol, Expr]:
        return {S: R, C: Q} if self.collapsed else {S: R}

    @property
    def variables(self) -> tuple[Symbol, ...]:
        """In the order of the thesis for this phase."""
        return (R, S, Q, C, *order_parameters(self.rule)[4:])

    @property
    def unknowns(self) -> tuple[Symbol, ...]:
        return tuple(p for p in self.variables if p not in self.ties)

    def _kept(self, velocity: Expr) -> Expr:
        if not self.truncated:
            return velocity
        zero = {eta: Number.Zero}
        return substitute(velocity, zero) + eta * substitute(differentiate(velocity, eta), zero)

    @derived
    def velocities(self) -> dict[Symbol, Expr]:
        """The flow within the ties. Rates that do not move its fixed point are set to 1."""
        idle = (eta_theta, eta_v, *[eta] * (self.truncated and self.rule.weight_decay == 0))
        flow = {p: self._kept(reduced(self.rule, p, tuple(self.ties.items()))) for p in self.unknowns}
        return {p: substitute(velocity, dict.fromkeys(idle, Number.One)) for p, velocity in flow.items()}

    def equations(self) -> tuple[Expr, ...]:
        """Dividing by Q − C removes the other fixed point."""
        flow = self.velocities()
        return tuple((flow[Q] - flow[C]) / (Q - C) if p == C else flow[p] for p in self.unknowns)

    @cached_property
    def parameters(self) -> tuple[Symbol, ...]:
        return tuple(s for s in free_symbols(K, T, *self.velocities().values()) if s not in self.unknowns)

    @derived
    def jacobian(self) -> Rows:
        if self.collapsed and self.rule.kinked:
            raise NoSolution("with a kinked activation the equations are singular at Q = C.")
        flow = [self._kept(reduced(self.rule, p)) for p in self.variables]
        return [[substitute(entry, self.ties) for entry in row] for row in jacobian(flow, self.variables)]

    @derived
    def escape_rate(self) -> Expr:
        """λ₁, the rate of R − S. Swapping teachers is a symmetry, so this mode always stands alone."""
        if self.collapsed and self.rule.kinked:
            raise NoSolution("with a kinked activation the equations are singular at Q = C.")
        gap = self._kept(reduced(self.rule, R) - reduced(self.rule, S))
        return substitute(differentiate(gap, R), self.ties)

    @derived
    def blocks(self) -> list[Block]:
        """The blocks of the Jacobian in the coordinates (R − S, Q − C, S, C, …)."""
        change = jacobian([R - S, Q - C, S, C, *self.variables[4:]], self.variables)
        domains = self.rule.domains.symbolic()
        matrix = transformed(self.jacobian(), change)
        matrix[0][1:] = [Number.Zero] * (len(matrix) - 1)
        if self.collapsed:
            matrix[1][2:] = [Number.Zero if is_zero(entry, domains) else entry for entry in matrix[1][2:]]
        return find_blocks(matrix)

    @cached_property
    def float_digits(self) -> float | None:
        """The digits to which the equations are good where arbitrary precision would take too long."""
        kinds = {type(node) for node in nodes(*self.velocities().values())}
        return (
            9
            if GaussianIntegral in kinds
            else 13
            if any(issubclass(kind, Orthant) for kind in kinds)
            else None
        )

    def evaluator(self, *expressions: Expr) -> Callable[[Point], list[Any]]:
        """Real, finite values of the expressions, in the arithmetic that suits the model."""
        compute = evaluator(*expressions, target="math" if self.float_digits else "mpmath")

        def checked(point: Point) -> list[Any]:
            numbers = compute(point)
            if not all(mp.isfinite(number) and not mp.im(number) for number in numbers):
                raise NoSolution("the equations are singular there.")
            return [mpf(number.real) for number in numbers]

        return checked
