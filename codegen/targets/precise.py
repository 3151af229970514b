"""The mpmath target: one entry at a time, with sums as plain loops and nothing moved out of a mask."""

from collections.abc import Sequence
from contextlib import ExitStack

from codegen.graph import Node
from codegen.indices import Index
from codegen.kernels import Kernel
from codegen.printing import Body, Source, as_tuple
from codegen.targets.signature import Signature


def print_routine(source: Source, name: str, signature: Signature, kernels: Sequence[Kernel]) -> list[str]:
    """Defines the routine's kernels, and returns the statements that call them."""
    lines = signature.reading(source, "as_numbers") if signature.arguments else []
    for number, kernel in enumerate(kernels, 1):
        body = LoopBody(source, signature, kernel.results)
        returned = as_tuple(body.values(kernel.results))
        parameters = [
            *(str(Index.of_entry(axis)) for axis in range(len(kernel.sizes))),
            *signature.names.values(),
        ]
        source.add(f"def {name}_entry{number}({', '.join(parameters)}):", [*body.lines, f"return {returned}"])
        arguments = f"{name}_entry{number}, {signature.shape(kernel)}, {signature.everything}"
        results = ", ".join(map(signature.result, kernel.outputs))
        lines.append(f"[{results}] = {source.need('entry_by_entry')}({arguments})")
    return lines


class LoopBody(Body):
    def __init__(self, source: Source, signature: Signature, roots: Sequence[Node]) -> None:
        super().__init__(source, signature.known(roots), roots)
        self.signature = signature

    def is_eager(self, node: Node) -> bool:
        return node.op != "sum" and super().is_eager(node)

    def spell_atom(self, node: Node) -> str:
        if node.op != "sum":
            return super().spell_atom(node)
        total = self.temporary(f"{self.source.need('mpf')}(0)")
        with ExitStack() as loops:
            for index in node.label.indices:
                loops.enter_context(
                    self.block(f"for {index} in range(int({self.signature.size(index.size)})):")
                )
            self.emit(f"{total} += {self.values(node.args)[0]}")
        return total
