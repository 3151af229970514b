"""The verb `construct`."""

from itertools import islice
from typing import TYPE_CHECKING

from sympy import Symbol

from derive.api.loaded import LoadedModel
from derive.core.errors import InputError, NoSolution, suggestion
from derive.core.forms import Procedure
from derive.numeric.precise import to_point

if TYPE_CHECKING:
    from derive.api.results import Table


class Constructing(LoadedModel):
    def construct(self, algorithm: str, /, **assignments: object) -> "Table":
        """One row for each unit: of the network of K units at its capacity, or of that built at alpha."""
        import numpy as np

        from derive.api.results import Table
        from derive.constructive.algorithms import ALGORITHMS
        from derive.constructive.capacity import MAX_LOAD, MAX_UNITS
        from derive.constructive.family import ConstructiveFamily

        family, name = self.family, algorithm.removeprefix("capacity.")
        if not isinstance(family, ConstructiveFamily):
            raise InputError(f"{self.name} is no single perceptron, so no network is grown from it.")
        if name not in ALGORITHMS:
            raise InputError(f"unknown algorithm {algorithm!r}. {suggestion(name, ALGORITHMS)}")
        given = self.read_assignments(assignments)
        family.require_countable(given)
        sizes = [symbol for symbol in map(Symbol, ("K", "alpha")) if symbol in given]
        if len(sizes) != 1:
            raise InputError("give either K, the number of units, or alpha, the patterns per input.")
        needed = Procedure((*sizes, Symbol("m_o"), *family.fixed), lambda point: 0.0)
        numbers = self.numbers_for(needed, given)
        if not all(value.is_finite for value in numbers.values()):
            raise InputError("a construction needs finite values.")
        point = to_point(numbers)
        construction, size = family.construction(name, point), point[sizes[0]]
        if sizes[0].name == "alpha" and size > MAX_LOAD:
            raise InputError(f"alpha is past the limit of {MAX_LOAD:.0e}.")
        load = construction.at_capacity(int(size)).load if sizes[0].name == "K" else float(size)
        units = list(islice(construction.build(load), MAX_UNITS + 1))
        if len(units) > MAX_UNITS:
            raise NoSolution(f"the construction does not end within {MAX_UNITS:,} units.")
        columns = {key: np.array([getattr(unit, key) for unit in units]) for key in _COLUMNS}
        errors = np.array([unit.remaining for unit in units])
        kinds = dict(zip(("error_off", "error_on"), errors.T, strict=True)) if errors.shape[1] == 2 else {}
        return Table({"unit": np.arange(1, len(units) + 1), **columns, "error": errors.sum(1), **kinds})


_COLUMNS = ("role", "load", "minority", "missed", "spoilt")
