"""A routine as kernels: for each range of indices, the graph of the outputs that have it."""

from collections.abc import Sequence
from dataclasses import dataclass

import sympy
from sympy import Expr, Symbol

from codegen.graph import Graph, Node, is_literal, walk
from codegen.identities import IdentifyingGraph
from codegen.indexed_lowering import IndexedLowering
from codegen.indices import Index, summed_indices
from codegen.library import Rule
from codegen.lowering import Lowering
from codegen.program import Output, Routine


@dataclass(frozen=True)
class Kernel:
    """`results` are the entries of `outputs` at the indices i0, i1, …, which run over `sizes`."""

    outputs: tuple[str, ...]
    sizes: tuple[Symbol, ...]
    symmetric: bool
    results: tuple[Node, ...]

    @property
    def sums(self) -> list[Node]:
        return [node for node in walk(self.results, lambda node: node.op != "sum") if node.op == "sum"]


def kernels(routine: Routine, rules: Sequence[Rule], optimise: bool) -> list[Kernel]:
    """Without `optimise` the sums are done as written, which makes the result a check on the optimiser."""
    if not routine.is_indexed:
        results = Lowering(rules, Graph()).lower_all([output.expression for output in routine.outputs])
        return [Kernel(tuple(output.name for output in routine.outputs), (), False, tuple(results))]
    groups: dict[tuple[tuple[Symbol, ...], bool], list[Output]] = {}
    for output in routine.outputs:
        groups.setdefault((tuple(size for _, size in output.indices), output.symmetric), []).append(output)
    symmetric = {argument.symbol.name for argument in routine.arguments if argument.symmetric}
    found = []
    for (sizes, mirrored), outputs in groups.items():
        graph, results = IdentifyingGraph() if optimise else Graph(), []
        for output in outputs:
            names = {index: Index.of_entry(axis) for axis, (index, _) in enumerate(output.indices)}
            results += IndexedLowering(rules, graph, symmetric, names).lower_all([output.expression])
        found.append(Kernel(tuple(output.name for output in outputs), sizes, mirrored, tuple(results)))
    return found


def is_operation(node: Node) -> bool:
    return not is_literal(node) and node.op not in ("symbol", "load", "tuple", "item", "transpose", "neg")


def operation_count(found: Sequence[Kernel]) -> Expr:
    """Arithmetic operations and function calls in one call, as a polynomial in the sizes."""
    total = sympy.S.Zero
    for kernel in found:
        entries = sympy.prod(kernel.sizes) / (2 if kernel.symmetric else 1)
        symmetric = {node.label.indices for node in kernel.sums if node.label.symmetric}
        for node in filter(is_operation, walk(kernel.results)):
            indices = node.label.indices if node.op == "sum" else tuple(sorted(summed_indices(node), key=str))
            terms = sympy.prod(Symbol(index.size) for index in indices)
            total += entries * terms / (2 if indices in symmetric else 1)
    return total
