"""The verb `eval`."""

from collections.abc import Mapping, Sequence
from typing import Any

from mpmath import mp
from sympy import Float

from derive.api.loaded import LoadedModel, about
from derive.core.errors import InputError, NoSolution
from derive.numeric.values import Value, value_at


class Evaluating(LoadedModel):
    def eval(self, /, *quantities: str, digits: int | None = None, **assignments: object) -> Any:
        """The value of one quantity, or a dict of several: floats, or SymPy Floats with `digits`."""
        values = self.values(quantities, assignments, digits)
        numbers = {name: as_number(name, value, digits) for name, value in values.items()}
        return numbers[quantities[0]] if len(quantities) == 1 else numbers

    def values(
        self, quantities: Sequence[str], assignments: Mapping[str, object], digits: int | None = None
    ) -> dict[str, Value]:
        """As `eval`, with each value's regime and estimated error."""
        if not quantities:
            raise InputError(f"name a quantity to evaluate. `derive list {self.name}` names them all.")
        given = self.read_assignments(assignments)
        for name in quantities:
            self.quantity(name)
        values = {}
        for name in quantities:
            with about(name):
                form = self.form(name, given, numbers=False)
                values[name] = value_at(form, self.numbers_for(form, given), digits)
        return values


def as_number(name: str, value: Value, digits: int | None) -> Any:
    if digits is not None:
        return Float(value.number, digits)
    if value.number and mp.isfinite(value.number) and not 1e-307 < abs(value.number) < 1e308:
        raise NoSolution(f"{name}: {mp.nstr(value.number, 6)} does not fit a float. Ask for --digits.")
    return float(value.number)
