"""What the algorithms know of a perceptron: its errors at a load and a bias, and its capacity at a bias.

A large network asks for the errors a million times, nearly always far above capacity, where they are
smooth. There they are interpolated, in cells whose Chebyshev series are seen to have converged.
"""

from functools import lru_cache
from math import acos, exp, floor, isclose, log

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from derive.core.errors import NoSolution
from derive.replica.solver.saddle import Saddle
from derive.replica.storage import Storage

#: A rarer target than this is taken to be this rare. No load in reach comes near its capacity.
LEAST_MINORITY = 1e-12
#: This close above capacity the saddle point is hard to find. Its errors are then so few that one
#: more unit stores them whatever their number, so a token stands for them.
BARELY = 2e-4
#: The spacing, in the logarithm of the minority, of the capacities that are kept for comparison.
RUNG = 0.25
#: Interpolation pays where so many patterns per weight lie between a unit and both ends of the bias's range.
CROWDED = 12.0
#: The size of a cell in the logarithm of the load and in the logit of the minority, and its nodes in each.
CELL = (0.35, 1.0)
NODES = (6, 9)
#: The last Chebyshev coefficients, relative to the first, below which a cell is trusted.
CONVERGED = 1e-6

_ORDERS = tuple(np.arange(count) for count in NODES)


class Units:
    """`minority` is 1 − |m_o|, and errors are fractions of all patterns."""

    def __init__(self, storage: Storage) -> None:
        self.storage = storage
        self.capacity = lru_cache(maxsize=4096)(self._capacity)
        self._solved = lru_cache(maxsize=4096)(self._solve)
        self._cells: dict[tuple[int, int], np.ndarray | None] = {}
        self._near: Saddle | None = None

    def _capacity(self, minority: float) -> float:
        return self.storage.capacity(max(minority, LEAST_MINORITY))

    def errors(self, load: float, minority: float) -> tuple[float, float]:
        """On patterns of the rarer target, and of the commoner."""
        if load * min(minority, 1 - minority) / 2 < CROWDED:
            return self._solved(load, minority)
        x, y = log(load) / CELL[0], log(minority / (1 - minority)) / CELL[1]
        cell = (floor(x), floor(y))
        if cell not in self._cells:
            self._cells[cell] = self._fit(*cell)
        if (series := self._cells[cell]) is None:
            return self._solved(load, minority)
        across, along = np.cos(_ORDERS[0] * acos(2 * (x % 1) - 1)), np.cos(_ORDERS[1] * acos(2 * (y % 1) - 1))
        learnt, spoilt = series.dot(along).dot(across).tolist()
        return minority / 2 - learnt / load, spoilt / load

    def _solve(self, load: float, minority: float) -> tuple[float, float]:
        if not self._exceeds(load / (1 + BARELY), minority):
            token = LEAST_MINORITY * minority * self._exceeds(load, minority)
            return token, token
        rarer, commoner, self._near = self.storage.errors(load, minority, self._near)
        symmetric = minority == 1 and isclose(rarer, commoner, rel_tol=1e-9)
        return (rarer, rarer) if symmetric else (rarer, commoner)

    def _exceeds(self, load: float, minority: float) -> bool:
        """Whether a load is above capacity. That grows with the bias, so a few known ones mostly decide."""
        # At capacity the rare patterns are never more than without bias.
        if load * minority > 2 * self.capacity(1.0):
            return True
        rung = floor(-log(minority) / RUNG)
        if load > self.capacity(exp(-(rung + 1) * RUNG)):
            return True
        return load > self.capacity(exp(-rung * RUNG)) and load > self.capacity(minority)

    def _fit(self, column: int, row: int) -> np.ndarray | None:
        """Of the rare patterns learnt and the common ones spoilt, per weight: both stay of order one."""
        across, along = map(chebpts1, NODES)
        values = np.empty((2, *NODES))
        for j in reversed(range(NODES[1])):
            minority = 1 / (1 + exp(-(row + (along[j] + 1) / 2) * CELL[1]))
            for i in range(NODES[0])[:: (-1) ** j]:  # back and forth, so that each start is close
                load = exp((column + (across[i] + 1) / 2) * CELL[0])
                try:
                    rarer, commoner = self._solve(load, minority)
                except NoSolution:
                    return None
                values[:, i, j] = load * (minority / 2 - rarer), load * commoner
        left, right = (np.linalg.inv(chebvander(nodes, len(nodes) - 1)) for nodes in (across, along))
        series = left @ values @ right.T
        tail = max(np.abs(series[:, -1]).max(), np.abs(series[..., -1]).max())
        return series if tail < CONVERGED * abs(series[0, 0, 0] - series[1, 0, 0]) else None
