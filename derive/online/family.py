"""The `online` family."""

from collections.abc import Mapping, Sequence
from inspect import signature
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

#: Gauss–Legendre nodes per panel of the brute-force rule. A sharp activation needs the later ones.
_NODES = (28, 40, 56)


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
        import numpy as np

        from codegen.check import CheckRow
        from derive.online.definitions import by_quadrature
        from derive.online.states import random_state

        tolerance = 1e-8 if needs_quadrature(self.rule) else 1e-9
        states = [random_state(self.rule, seed, *sizes, length=0.5) for sizes in ((2, 2), (3, 1))]
        errors: dict[str, list[float]] = {}
        for state in states:
            wanted = {name: state[name] for name in signature(module.generalization_error).parameters}
            computed = (*module.rhs(**state), module.generalization_error(**wanted))
            for nodes in _NODES:
                expected = by_quadrature(self.rule, state, nodes)
                gaps = [
                    np.abs(a - b).max() / np.abs(b).max()
                    for a, b in zip(computed, expected.values(), strict=True)
                ]
                if not tolerance < np.max(gaps) < 1e-2:
                    break
            for name, gap in zip(expected, gaps, strict=True):
                errors.setdefault(name, []).append(gap)
        against = "quadrature of the update rule"
        return [
            CheckRow(name, against, float(np.max(gaps)), tolerance, len(states))
            for name, gaps in errors.items()
        ]
