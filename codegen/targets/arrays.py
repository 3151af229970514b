"""The NumPy target. Values have three axes: the outer index of a sum, its inner index, and the entry."""

import re
from collections.abc import Sequence

from codegen.double_sums import is_paired
from codegen.graph import Node, Scope, is_literal, walk
from codegen.indices import ENTRY, INNER, OUTER, Index
from codegen.kernels import Kernel
from codegen.printing import Body, Source, as_tuple
from codegen.targets.signature import Signature

_AXES = {INNER: "inner_index", OUTER: "outer_index"}


def print_routine(source: Source, name: str, signature: Signature, kernels: Sequence[Kernel]) -> list[str]:
    """Defines the routine's kernels, and returns the statements that call them."""
    if not signature.routine.is_indexed:
        [kernel] = kernels
        _define(source, f"{name}_values", signature, kernel)
        call = f"{source.need('adapt')}({name}_values)({signature.everything})"
        return [f"[{', '.join(signature.results)}] = {call}"]
    lines = signature.reading(source)
    for number, kernel in enumerate(kernels, 1):
        _define(source, f"{name}_entries{number}", signature, kernel)
        arguments = (
            f"{name}_entries{number}, {signature.shape(kernel)}, {kernel.symmetric}, {signature.everything}"
        )
        results = ", ".join(map(signature.result, kernel.outputs))
        lines.append(f"[{results}] = {source.need('over_entries')}({arguments})")
    return lines


def _define(source: Source, name: str, signature: Signature, kernel: Kernel) -> None:
    known = signature.known(kernel.results)
    body = ArrayBody(source, known, kernel.results)
    returned = as_tuple(body.values(kernel.results))
    text = "\n".join([*body.lines, returned])
    summed = [node.label for node in known if isinstance(node.label, Index) and node.label.depth > ENTRY]
    body.lines[:0] = [
        f"{index} = {source.need(_AXES[index.depth])}({signature.size(index.size)})"
        for index in sorted(summed, key=str)
        if re.search(rf"\b{index}\b", text)
    ]
    parameters = [
        *(str(Index.of_entry(axis)) for axis in range(len(kernel.sizes))),
        *signature.names.values(),
    ]
    source.add(f"def {name}({', '.join(parameters)}):", [*body.lines, f"return {returned}"])


class ArrayBody(Body):
    def is_eager(self, node: Node) -> bool:
        return node.op != "sum" or len(node.label.indices) == 1

    def _whole_rows(self, array: Node, *indices: Node, symmetric: bool) -> str | None:
        """A[l, i] and A[k, l] by slicing, which is several times faster than indexing with two arrays."""
        name, depths = self.operand(array), tuple(index.label.depth for index in indices)
        if sorted(depths) == [OUTER, INNER]:
            return f"{name}{'.T' * (depths[0] == INNER)}[:, :, None]"
        if sorted(depths) == [ENTRY, INNER]:
            transposed = depths[0] == ENTRY and not symmetric
            return f"{name}{'.T' * transposed}.take({indices[depths.index(ENTRY)].label}, axis=1)"
        return None

    def spell_atom(self, node: Node) -> str:
        if node.op == "transpose":
            return f"{self.operand(node.args[0])}[:, None]"
        if node.op == "load" and (text := self._whole_rows(*node.args, symmetric=node.label)):
            return text
        if node.op != "sum":
            return super().spell_atom(node)
        if len(node.label.indices) == 1:
            return f"{self.source.need('single_sum')}({self.values(node.args)[0]})"
        parts = [part for part in walk(node.args, is_paired) if not is_paired(part) and not is_literal(part)]
        summand = self.source.function("_summand", Scope(tuple(parts), node.args))
        arguments = f"{summand}, {as_tuple(self.values(parts))}, {node.label.symmetric}"
        return f"{self.source.need('double_sum')}({arguments})"
