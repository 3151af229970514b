"""Replica models, with the capacities of the networks that can be grown from them."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from math import exp

from sympy import Heaviside, Symbol, log

from derive.constructive.algorithms import ALGORITHMS
from derive.constructive.capacity import Construction
from derive.constructive.units import LEAST_MINORITY, Units
from derive.core.domains import COUNT
from derive.core.errors import InputError, NoSolution
from derive.core.family import Quantity
from derive.core.forms import ClosedForm, Form, Given, Point, Procedure
from derive.core.model_file import ModelFile
from derive.replica.family import ReplicaFamily
from derive.replica.storage import Storage
from derive.replica.symbols import alpha, kappa, m_i, m_o, margin, temperature

K = Symbol("K")

#: The name, the symbol and the meaning of each measure of an algorithm, with the way to it.
_MEASURES: tuple[tuple[str, str, str, Callable[[Construction, int], float]], ...] = (
    ("capacity.{}", r"\alpha_c^{K}", "The capacity per weight of K units", Construction.capacity),
    ("last_bias.{}", r"\tilde{m}_K", "1 − |m_o| of the last unit at capacity", Construction.last_bias),
    ("exponent.{}", "n_l", "The local n in capacity ∝ (log K)^n", lambda of, size: of.exponent(size).local),
    (
        "exponent.{}.extrapolated",
        "n_e",
        "That n, extrapolated in 1/K",
        lambda of, size: of.exponent(size).extrapolated,
    ),
    (
        "bias_exponent.{}",
        r"\tilde{n}_l",
        "The local n, estimated from last_bias",
        lambda of, size: of.bias_exponent(size).local,
    ),
    (
        "bias_exponent.{}.extrapolated",
        r"\tilde{n}_e",
        "That n, extrapolated in 1/K",
        lambda of, size: of.bias_exponent(size).extrapolated,
    ),
)


class ConstructiveFamily(ReplicaFamily):
    def __init__(self, file: ModelFile) -> None:
        super().__init__(file)
        self.domains = self.domains.extended({} if K in self.domains else {K: COUNT})
        #: What a single perceptron depends on, besides its load and its bias.
        self.fixed = (kappa, m_i, *self.model.parameters)
        self._units = lru_cache(maxsize=16)(self._new_units)

    def quantities(self) -> Sequence[Quantity]:
        return [*super().quantities(), *self._of_networks()]

    def _of_networks(self) -> Iterator[Quantity]:
        for pattern, latex, meaning, measure in _MEASURES:
            for name, algorithm in ALGORITHMS.items():
                form = partial(self._measured, name, measure)
                marked = rf"{latex}(\mathrm{{{name}}})"
                yield Quantity(pattern.format(name), marked, f"{meaning}, for {algorithm.description}", form)
        yield Quantity(
            "capacity.mitchison_durbin",
            r"\alpha_{\mathrm{MD}}",
            "The growth of Mitchison and Durbin's upper bound on the capacity per weight of any K units",
            lambda given: ClosedForm(log(K) / log(2)),
        )
        yield Quantity(
            "saturating_bias",
            r"\tilde{m}_c",
            "The 1 − |m_o| at which one perceptron has the capacity alpha",
            lambda given: Procedure((alpha, *self.fixed), self._saturating_bias),
        )

    def _measured(self, name: str, measure: Callable[[Construction, int], float], given: Given) -> Form:
        self.require_countable(given)
        return Procedure(
            (K, m_o, *self.fixed), lambda point: measure(self.construction(name, point), int(point[K]))
        )

    def require_countable(self, given: Given) -> None:
        """A unit must minimise the number of its errors, with nothing held fixed."""
        if self.model.cost.expression != Heaviside(kappa - margin) or K in self.model.parameters:
            raise InputError('networks are grown from perceptrons with cost = "step(kappa - margin)" only.')
        held = [name for name in self.model.all_order_parameters if name in given]
        if held or given.get(temperature, 0) != 0:
            raise InputError(
                f"every unit is trained freely at zero temperature. Leave out {(*held, temperature)[0]}."
            )

    def construction(self, name: str, point: Point) -> Construction:
        return Construction(ALGORITHMS[name], self.units(point), float(1 - abs(point[m_o])))

    def units(self, point: Point) -> Units:
        return self._units(*(float(point[name]) for name in self.fixed))

    def _new_units(self, *values: float) -> Units:
        return Units(Storage(self.model, dict(zip(self.fixed, values, strict=True))))

    def _saturating_bias(self, point: Point) -> float:
        from scipy.optimize import brentq

        capacity, load = self.units(point).capacity, float(point[alpha])
        if not capacity(1.0) <= load <= capacity(LEAST_MINORITY):
            raise NoSolution(
                f"alpha must lie between {capacity(1.0):.6g} and {capacity(LEAST_MINORITY):.3g}."
            )
        return exp(brentq(lambda y: capacity(exp(y)) / load - 1, float(log(LEAST_MINORITY)), 0, xtol=1e-13))
