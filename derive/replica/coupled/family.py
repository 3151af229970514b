"""The family of two perceptrons that are trained one after the other."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import ModuleType
from typing import TYPE_CHECKING, Any

from derive.core.family import Family, Quantity
from derive.core.model_file import ModelFile
from derive.replica.coupled.model import Pair
from derive.replica.coupled.quantities import quantities
from derive.replica.family import ReplicaFamily

if TYPE_CHECKING:
    from codegen.check import CheckRow
    from codegen.program import Program


class CoupledFamily(Family):
    defaults = ReplicaFamily.defaults

    def __init__(self, file: ModelFile) -> None:
        super().__init__(file)
        alone = {key: value for key, value in file.content.items() if key != "second"}
        self.first = ReplicaFamily(replace(file, content=alone))
        self.pair = Pair(file, self.first.model)
        self.domains = self.pair.domains

    def quantities(self) -> Sequence[Quantity]:
        """The second unit cannot act back on the first, which is a single perceptron."""
        of_first = [
            replace(
                each,
                name=f"first.{each.name}",
                latex=f"{{{each.latex}}}^{{(1)}}",
                definition=f"Of the first unit: {each.definition}",
                headline=False,
            )
            for each in self.first.quantities()
        ]
        return [*quantities(self.pair, self.first.solver), *of_first]

    def program(self) -> "Program":
        from derive.replica.coupled.program import program

        return program(self.pair)

    def check_points(self, seed: int) -> Sequence[Mapping[str, Any]]:
        from derive.replica.coupled.program import EXTREMES, sample_points

        return sample_points(self.pair, seed, 2, EXTREMES)

    def check_definitions(self, module: ModuleType, seed: int) -> Sequence["CheckRow"]:
        from derive.replica.coupled.definitions import check_definitions

        return check_definitions(self.pair, module, seed)
