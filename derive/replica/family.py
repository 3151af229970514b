"""The family of perceptrons that store random patterns."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from types import ModuleType
from typing import TYPE_CHECKING, Any

from sympy import S

from derive.core.family import Family, Quantity
from derive.core.model_file import ModelFile
from derive.replica.model import KEYS, Perceptron
from derive.replica.quantities import quantities
from derive.replica.reduced import reduced_quantities
from derive.replica.scaling import read_scaling
from derive.replica.solver.phases import Solver
from derive.replica.symbols import kappa, m_i, m_o, temperature

if TYPE_CHECKING:
    from codegen.check import CheckRow
    from codegen.program import Program


class ReplicaFamily(Family):
    defaults = dict.fromkeys((kappa, m_o, m_i, temperature), S.Zero)

    def __init__(self, file: ModelFile) -> None:
        super().__init__(file)
        file.allow(KEYS)
        self.model = Perceptron.read(file)
        self.scaling = read_scaling(file, self.model)
        self.domains = self.model.domains

    @cached_property
    def solver(self) -> Solver:
        return Solver(self.model)

    def quantities(self) -> Sequence[Quantity]:
        reduced = reduced_quantities(self.solver, self.scaling) if self.scaling else ()
        return [*quantities(self.solver), *reduced]

    def program(self) -> "Program":
        from derive.replica.program import program

        return program(self.model)

    def check_points(self, seed: int) -> Sequence[Mapping[str, Any]]:
        from derive.replica.program import check_points

        return check_points(self.model, seed)

    def check_definitions(self, module: ModuleType, seed: int) -> Sequence["CheckRow"]:
        from derive.replica.definitions import check_definitions

        return check_definitions(self.model, module, seed)
