"""The family of two perceptrons that are trained one after the other."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import ModuleType
from typing import TYPE_CHECKING, Any

from derive.core.family import Family, Quantity
from derive.core.model_file import ModelFile
from derive.replica.coupled.model import Pair
from derive.replica.coupled.quantities import of_first_unit, quantities
from derive.replica.family import ReplicaFamily

if TYPE_CHECKING:
    from codegen.check import CheckRow
    from codegen.program import Program


class CoupledFamily(Family):
    def __init__(self, file: ModelFile) -> None:
        super().__init__(file)
        alone = {key: value for key, value in file.content.items() if key != "second"}
        self.first = ReplicaFamily(replace(file, content=alone))
        self.pair = Pair(file, self.first.model)
        self.domains = self.pair.domains
        self.defaults = {**self.first.defaults, **self.pair.defaults}

    def quantities(self) -> Sequence[Quantity]:
        return [*quantities(self.pair, self.first.solver), *map(of_first_unit, self.first.quantities())]

    def program(self) -> "Program":
        from derive.replica.coupled.program import program

        return program(self.pair)

    def check_points(self, seed: int) -> Sequence[Mapping[str, Any]]:
        from derive.replica.coupled.program import EXTREMES, sample_points

        return sample_points(self.pair, seed, 2, EXTREMES)

    def check_definitions(self, module: ModuleType, seed: int) -> Sequence["CheckRow"]:
        from derive.replica.coupled.definitions import check_definitions

        return check_definitions(self.pair, module, seed)
