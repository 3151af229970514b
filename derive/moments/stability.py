"""The largest rate at which each moment still converges.

Near a fixed point the second moments change by a linear map, ΔC = N C. The mean converges when its
square does, which is the same map without noise. For a linear rule I + N maps covariances to covariances,
so its spectral radius is an eigenvalue (Perron and Frobenius), and stability is lost where det N = 0.
"""

from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np
from sympy import Add, Expr, Matrix, S, Symbol, factor_list, fraction, together
from sympy.polys.matrices import DomainMatrix

from codegen.function import Compiled, compile_function
from derive.core.calculus import differentiate, free_symbols, jacobian, substitute
from derive.core.errors import NoSolution
from derive.core.forms import Form, Implicit, Point, Procedure, Regime, Solution
from derive.moments.fixed_points import settle
from derive.moments.maps import Maps
from derive.numeric.cache import derived
from derive.numeric.precise import evaluator

#: The boundary of stability is derived as a polynomial for up to this many weights.
MAX_SYMBOLIC = 3
#: Growth below this fraction of the largest eigenvalue is rounding: the direction is neutral.
NEUTRAL = 1e-13
OCTAVES = 60


@dataclass(frozen=True)
class Stability:
    """`moment` is "mean", "covariance" or "langevin"."""

    maps: Maps
    moment: str

    @property
    def fingerprint(self) -> str:
        return self.maps.fingerprint + self.moment

    @property
    def changes(self) -> list[Expr]:
        return self.maps.langevins() if self.moment == "langevin" else self.maps.drifts()

    @derived
    def matrix(self) -> list[list[Expr]]:
        """N, from ΔC = J C + C Jᵀ + ½ Σ C_kl ∂_k ∂_l D, with J the Jacobian of the drift."""
        rule = self.maps.rule
        units = range(len(rule.weights))
        slope, c = jacobian(self.changes, rule.weights), rule.covariance

        def noise(i: int, j: int, k: int, l: int) -> Expr:
            if self.moment != "covariance":
                return slope[i][k] * slope[j][l]
            return differentiate(self.maps.diffusion(i, j), rule.weights[k], rule.weights[l]) / 2

        changes = [
            Add(*(slope[i][k] * c(k, j) + slope[j][k] * c(k, i) for k in units))
            + Add(*(noise(i, j, k, l) * c(k, l) for k in units for l in units))
            for i, j in rule.pairs
        ]
        return [[self.maps.tidy(entry) for entry in row] for row in jacobian(changes, rule.covariances)]

    @cached_property
    def parameters(self) -> tuple[Symbol, ...]:
        """A nonlinear rule is linearised at the zero of its drift that is reached from the given weights."""
        starts = () if self.maps.rule.linear else (*self.changes, *self.maps.rule.weights)
        return free_symbols(*(entry for row in self.matrix() for entry in row), *starts)

    @cached_property
    def _entries(self) -> Compiled:
        return compile_function(self.parameters, [entry for row in self.matrix() for entry in row], "numpy")

    def at_rest(self, point: Point) -> Point:
        rule = self.maps.rule
        if rule.linear:
            return point
        start = [float(point[weight]) for weight in rule.weights]
        return {**point, **settle(self.changes, rule.weights, point, start)}

    def growth(self, point: Point) -> float:
        """The spectral radius of I + N, less 1, without rounding N away when it is small."""
        entries = np.array(self._entries(*(float(point[name]) for name in self.parameters)), dtype=float)
        if not np.isfinite(entries).all():
            raise NoSolution("the linearised rule is not finite there.")
        eigenvalues = np.linalg.eigvals(entries.reshape(len(self.matrix()), -1))
        largest = float(((2 * eigenvalues.real + abs(eigenvalues) ** 2) / (1 + abs(1 + eigenvalues))).max())
        return 0.0 if abs(largest) <= NEUTRAL * np.abs(eigenvalues).max() else largest

    def require(self, point: Point) -> None:
        if (growth := self.growth(point)) > 0:
            raise NoSolution(f"the second moments diverge there, by a factor {1 + growth:.6g} in each step.")

    def radius(self) -> Form:
        power = 1 if self.moment == "covariance" else 0.5
        return Procedure(self.parameters, lambda point: max(1 + self.growth(self.at_rest(point)), 0) ** power)

    def largest_rate(self, rate: Symbol) -> Form:
        rule = self.maps.rule
        others = tuple(name for name in self.parameters if name != rate)
        if not rule.linear or len(rule.weights) > MAX_SYMBOLIC:
            return Procedure(others, partial(self._edge, rate))
        factors = {f"factor {n}": factor for n, factor in enumerate(self.boundary(rate), 1)}

        def locate(point: Point, near: Solution | None) -> Solution:
            edge = {**point, rate: self._edge(rate, point)}

            def distance(name: str) -> float:
                value, slope = evaluator(factors[name], differentiate(factors[name], rate))(edge)
                return float(abs(value / slope)) if slope else np.inf

            name = min(factors, key=distance)
            return Solution(name, {rate: edge[rate]} if regimes[name]().unknowns else {})

        regimes = {name: cache(partial(self._regime, factor, rate)) for name, factor in factors.items()}
        return Implicit(others, regimes, locate, f"The smallest {rate} above which the moment diverges.")

    @derived
    def boundary(self, rate: Symbol) -> list[Expr]:
        """The irreducible factors of the product of those eigenvalues of N that are not always 0."""
        matrix = DomainMatrix.from_Matrix(Matrix(self.matrix()), composite=True)
        lowest = next(coefficient for coefficient in reversed(matrix.charpoly()) if coefficient)
        numerator, _ = fraction(together(matrix.domain.to_sympy(lowest)))
        factors = [factor for factor, _ in factor_list(numerator)[1] if factor.has(rate) and factor != rate]
        if not factors:
            raise NoSolution(f"its stability does not depend on {rate}.")
        return factors

    def _regime(self, factor: Expr, rate: Symbol) -> Regime:
        slope = self.maps.tidy(differentiate(factor, rate))
        if slope.has(rate):
            return Regime((rate,), (self.maps.tidy(factor),), rate)
        return Regime((), (), self.maps.tidy(-substitute(factor, {rate: S.Zero}) / slope))

    def _edge(self, rate: Symbol, point: Point) -> float:
        """Doubles the rate from far below until stability is lost, then bisects."""
        if not self.maps.rule.linear:
            self._require_proportional(rate)
        resting = self.at_rest({**point, rate: 1.0})

        def stable(value: float) -> bool:
            return self.growth({**resting, rate: value}) <= 0

        rates = 2.0 ** np.arange(-OCTAVES, OCTAVES)
        verdicts = list(map(stable, rates))
        edges = [n for n in range(len(rates) - 1) if verdicts[n] and not verdicts[n + 1]]
        if not edges:
            raise NoSolution(f"it {'converges at every' if verdicts[-1] else 'diverges at every'} {rate}.")
        low, high = rates[edges[0]], rates[edges[0] + 1]
        while low < (middle := (low + high) / 2) < high:
            low, high = (middle, high) if stable(middle) else (low, middle)
        return float(low)

    def _require_proportional(self, rate: Symbol) -> None:
        if any(self.maps.tidy(change / rate).has(rate) for change in self.changes):
            raise NoSolution(f"the fixed point of this nonlinear rule moves with {rate}. Sweep the radius.")
