"""Sums over more than two indices. The spare ones become axes of an array, which is added up afterwards."""

from dataclasses import dataclass, replace

from sympy import Add, Mul, Sum

from codegen.indices import flattened
from codegen.program import Output, Routine, summed

DEEPEST = 2


@dataclass(frozen=True)
class Part:
    """The output at `position`, summed over its `axes`, belongs to the output at `owner`."""

    owner: int
    position: int
    axes: tuple[int, ...]


def without_deep_sums(routine: Routine) -> tuple[Routine, list[Part]]:
    """The routine with an extra output for each deep sum, and where those belong."""
    outputs, parts = list(routine.outputs), []
    for owner, output in enumerate(routine.outputs if routine.is_indexed else ()):
        shallow = []
        for term in Add.make_args(output.expression):
            products = list(flattened(Mul.make_args(term), {}, {Sum}))
            if all(len(sizes) <= DEEPEST for _, sizes in products):
                shallow.append(term)
                continue
            for factors, sizes in products:
                indices = sorted(sizes.items(), key=str)
                spare, kept = indices[:-DEEPEST], [(index, 1, size) for index, size in indices[-DEEPEST:]]
                total = summed(Mul(*factors), *kept) if kept else Mul(*factors)
                parts.append(Part(owner, len(outputs), tuple(range(-len(spare), 0))))
                outputs.append(Output(f"{len(outputs)}", total, (*output.indices, *spare), output.symmetric))
        if parts and parts[-1].owner == owner:
            outputs[owner] = replace(output, expression=Add(*shallow))
    return replace(routine, outputs=tuple(outputs)), parts
