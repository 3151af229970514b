"""The solver for callers that need many solutions in a row, in plain floats."""

from collections.abc import Mapping
from typing import NamedTuple

from sympy import Symbol

from derive.core.errors import NoSolution
from derive.replica import symbols
from derive.replica.model import Perceptron
from derive.replica.solver.branches import Solver
from derive.replica.solver.recursion import ERROR
from derive.replica.solver.saddle import Saddle, Setting


class Errors(NamedTuple):
    """The errors on patterns of the rarer target and of the commoner, as fractions of all patterns."""

    rarer: float
    commoner: float
    #: Give it as `near` to start the next solution from this one.
    saddle: Saddle


class Storage:
    """One perceptron at zero temperature. `values` holds kappa, m_i and the model's own parameters.

    `minority` is 1 − |m_o|, twice the share of the rarer target.
    """

    def __init__(self, model: Perceptron, values: Mapping[Symbol, float]) -> None:
        self.solver = Solver(model)
        known = {symbols.kappa: 0.0, symbols.m_i: 0.0, **values}
        self._kappa, self._variance = float(known[symbols.kappa]), float(1 - known[symbols.m_i] ** 2)
        self._pieces = model.cost.pieces(known)
        self._theta = None if model.has_offset(self._variance < 1) else 0.0

    def _setting(self, alpha: float, minority: float) -> Setting:
        return Setting(self._pieces, alpha, self._kappa, minority, self._variance, 0.0, self._theta)

    def capacity(self, minority: float) -> float:
        return self.solver.capacity(self._setting(1.0, minority)).setting.alpha

    def errors(self, alpha: float, minority: float, near: Saddle | None = None) -> Errors:
        """Both are zero up to the capacity."""
        saddle = self.solver.saddle(self._setting(alpha, minority), near)
        require_valid(saddle)
        rarer, commoner = saddle.fractions(ERROR).tolist()
        return Errors(rarer, commoner, saddle)


def require_valid(saddle: Saddle) -> None:
    """Refuses the loads between the two capacities of discrete weights."""
    if saddle.phase.at_capacity and saddle.phase != saddle.prior.model.capacity_phase:
        raise NoSolution(
            f"replica symmetry is invalid between alpha_c and alpha = {saddle.setting.alpha:.10g}: "
            'its entropy is negative there, and its error still zero. Use ansatz = "1rsb".'
        )
