"""The `online` family."""

from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any

from derive.core.domains import REAL
from derive.core.family import Family, Quantity
from derive.core.model_file import ModelFile
from derive.online.convergence import deviations
from derive.online.kernels import kernel_names, needs_quadrature
from derive.online.quantities import quantities
from derive.online.rule import read_rule

if TYPE_CHECKING:
    from codegen.check import CheckRow
    from codegen.program import Program


class OnlineFamily(Family):
    def __init__(self, file: ModelFile) -> None:
        super().__init__(file)
        self.rule = read_rule(file)
        self.domains = self.rule.domains.extended(dict.fromkeys(deviations(self.rule).values(), REAL))
        for kernel in kernel_names(self.rule):
            self.domains |= {
                s: domain
                for s, domain in kernel.domains.items()
                if self.rule.biases or s not in kernel.biases
            }

    def quantities(self) -> Sequence[Quantity]:
        return quantities(self.rule)

    def program(self) -> "Program":
        from derive.online.arrays import program

        return program(self.rule)

    def check_points(self, seed: int) -> Sequence[Mapping[str, Any]]:
        from derive.online.states import check_states

        return check_states(self.rule, seed, self.rule.kinked or needs_quadrature(self.rule))

    def check_definitions(self, module: ModuleType, seed: int) -> Sequence["CheckRow"]:
        from derive.online.definitions import check_definitions

        return check_definitions(self.rule, module, seed)
