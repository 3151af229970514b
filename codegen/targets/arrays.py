"""The NumPy target. Values have three axes: the outer index of a sum, its inner index, and the entry."""

from collections.abc import Sequence

from codegen.graph import Node, Scope, is_literal, walk
from codegen.indices import ENTRY, INNER, Index
from codegen.indexed_lowering import is_paired
from codegen.kernels import Kernel
from codegen.printing import Body, Source, as_tuple
from codegen.targets.signature import Signature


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
    indices = [node.label for node in known if isinstance(node.label, Index) and node.label.depth > ENTRY]
    for index in sorted(indices, key=str):
        along = source.need("inner_index" if index.depth == INNER else "outer_index")
        body.emit(f"{index} = {along}({signature.size(index.size)})")
    returned = as_tuple(body.values(kernel.results))
    parameters = [
        *(str(Index.of_entry(axis)) for axis in range(len(kernel.sizes))),
        *signature.names.values(),
    ]
    source.add(f"def {name}({', '.join(parameters)}):", [*body.lines, f"return {returned}"])


class ArrayBody(Body):
    def is_eager(self, node: Node) -> bool:
        return node.op != "sum" or len(node.label.indices) == 1

    def spell_atom(self, node: Node) -> str:
        if node.op == "transpose":
            return f"{self.operand(node.args[0])}[:, None]"
        if node.op != "sum":
            return super().spell_atom(node)
        if len(node.label.indices) == 1:
            return f"{self.source.need('single_sum')}({self.values(node.args)[0]})"
        parts = [part for part in walk(node.args, is_paired) if not is_paired(part) and not is_literal(part)]
        summand = self.source.function("_summand", Scope(tuple(parts), node.args))
        arguments = f"{summand}, {as_tuple(self.values(parts))}, {node.label.symmetric}"
        return f"{self.source.need('double_sum')}({arguments})"
