"""The verb `diff`: which derived terms change from one model to another."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sympy import Add, Expr, Sum
from sympy.core.function import AppliedUndef

from derive.api.showing import Showing
from derive.core.calculus import expanded_size
from derive.core.errors import InputError


@dataclass(frozen=True)
class Change:
    """The terms of one equation that only the first model has, and those that only the second has."""

    removed: tuple[Expr, ...]
    added: tuple[Expr, ...]
    #: The kernels in it that have changed.
    kernels: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.removed or self.added or self.kernels)


class Comparing(Showing):
    def diff(self, other: Showing, /, *quantities: str, **assignments: object) -> dict[str, Change]:
        """For each equation that `show` gives of either model, the terms that differ.

        An assignment applies to the models that have its name.
        """
        from derive.core.algebra import is_zero

        models = (self, other)
        if self.family.file.content["kind"] != other.family.file.content["kind"]:
            raise InputError(f"{self.name} and {other.name} are models of different kinds.")
        for name in quantities:
            if name not in other.quantities:
                self.quantity(name)
        foreign = [
            other.parameters.keys() - self.parameters.keys(),
            self.parameters.keys() - other.parameters.keys(),
        ]
        first, second = (
            _equations(model, quantities, {name: v for name, v in assignments.items() if name not in skipped})
            for model, skipped in zip(models, foreign, strict=True)
        )
        domains = self.domains().extended(other.domains())
        changes = {}
        for name in first | second:
            old, new = (Add.make_args(side[name]) if name in side else () for side in (first, second))
            change = Change(tuple(t for t in old if t not in new), tuple(t for t in new if t not in old))
            gap = Add(*change.removed) - Add(*change.added)
            comparable = old and new and not gap.has(Sum, AppliedUndef) and expanded_size(gap) < 1e6
            changes[name] = Change((), ()) if comparable and is_zero(gap, domains) else change
        for name in first.keys() & second.keys():
            used = sorted({f"kernel.{call.func}" for call in first[name].atoms(AppliedUndef)})
            changes[name] = replace(changes[name], kernels=tuple(each for each in used if changes.get(each)))
        return changes


def _equations(model: Showing, quantities: Sequence[str], assignments: dict[str, object]) -> dict[str, Expr]:
    own = [name for name in quantities if name in model.quantities]
    displays = model.displays(own, assignments) if own or not quantities else []
    return {row.name: row.expression for display in displays for row in display.rows if row.name}
