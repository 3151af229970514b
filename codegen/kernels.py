"""A routine as kernels: for each range of indices, the graph of the outputs that have it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import sympy
from sympy import Basic, Expr, Indexed, KroneckerDelta, Symbol

from codegen.collecting import collector
from codegen.graph import Graph, Node, is_literal, walk
from codegen.identities import IdentifyingGraph
from codegen.indices import ENTRY, INNER, OUTER, Index, Total, index_finder, renamed, with_totals
from codegen.library import Rule, Unsupported
from codegen.lowering import Lowering
from codegen.program import Distinct, Output, Routine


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


@dataclass(frozen=True)
class Loop:
    """The label of a sum. If `symmetric`, the terms are unchanged when its two indices are swapped."""

    indices: tuple[Index, ...]
    symmetric: bool


def kernels(routine: Routine, rules: Sequence[Rule], optimise: bool) -> list[Kernel]:
    """Without `optimise` the sums are done as written, which makes the result a check on the optimiser."""
    groups: dict[tuple[tuple[Symbol, ...], bool], list[Output]] = {}
    for output in routine.outputs:
        groups.setdefault((tuple(size for _, size in output.indices), output.symmetric), []).append(output)
    symmetric = {argument.symbol.name for argument in routine.arguments if argument.symmetric}
    found = []
    for (sizes, mirrored), outputs in groups.items():
        entries = [with_totals(o.expression, [index for index, _ in o.indices], optimise) for o in outputs]
        if optimise and routine.is_indexed:
            entries = list(map(collector(IndexedLowering((), symmetric, Graph()).cost), entries))
        graph = IdentifyingGraph() if optimise and routine.is_indexed else Graph()
        results = IndexedLowering(rules, symmetric, graph).lower_all(entries)
        found.append(Kernel(tuple(output.name for output in outputs), sizes, mirrored, tuple(results)))
    return found


class IndexedLowering(Lowering):
    """Adds array entries, masks and sums. An `IdentifyingGraph` turns on the use of index symmetries."""

    def __init__(self, rules: Sequence[Rule], symmetric: set[str], graph: Graph) -> None:
        super().__init__(rules, graph)
        self.symmetric = symmetric
        self.indices = index_finder()

    def lower(self, expression: Basic) -> Node:
        if expression.is_Mul and (masks := [factor for factor in expression.args if _is_mask(factor)]):
            return self._masked(masks, sympy.Mul(*(f for f in expression.args if f not in masks)))
        return self._masked([expression], sympy.S.One) if _is_mask(expression) else super().lower(expression)

    def build(self, expression: Basic) -> Node:
        if isinstance(expression, Indexed):
            array = Symbol(expression.base.name)
            indices = [self._index(index) for index in expression.indices]
            return self.graph.load(self.lower(array), indices, array.name in self.symmetric)
        if isinstance(expression, Index):
            raise Unsupported("an index may appear only in an array entry or a mask.")
        return self._sum(expression) if isinstance(expression, Total) else super().build(expression)

    def is_scope(self, expression: Basic) -> bool:
        return isinstance(expression, Total)

    def group_of(self, integral: Expr) -> object:
        return super().group_of(integral), self.indices(integral)

    def depth(self, symbol: Symbol) -> int:
        return symbol.depth if isinstance(symbol, Index) else INNER * 2 * super().depth(symbol)

    def cost(self, expression: Expr) -> tuple[int, ...]:
        """How many operations depend on two summed indices, on one, and on none."""
        nodes = [node for node in walk([self.lower(expression)]) if is_operation(node)]
        counts = Counter(len(summed_indices(node)) for node in nodes)
        return counts[2], counts[1], counts[0]

    def _index(self, index: Basic) -> Node:
        if not isinstance(index, Index):
            raise Unsupported(f"{index} is not an index of the output or of a sum.")
        return self.graph.node("symbol", label=index)

    def _masked(self, masks: Sequence[Expr], value: Expr) -> Node:
        tests = {
            ("!=" if isinstance(mask, Distinct) else "==", *pair)
            for mask in masks
            for pair in combinations(sorted(mask.args, key=str), 2)
        }
        nodes = [self.graph.node(op, self._index(a), self._index(b)) for op, a, b in sorted(tests, key=str)]
        if not nodes:
            return self.lower(value)
        condition, *others = sorted(nodes, key=self.level)
        for other in others:
            condition = self.graph.node("&", condition, other)
        return self.graph.node("where", condition, self.lower(value), self.graph.zero)

    def _sum(self, total: Total) -> Node:
        summand, *indices = total.args
        [body], symmetric = self.lower_all([summand]), False
        if len(indices) == 2 and isinstance(self.graph, IdentifyingGraph):
            symmetric = indices[0].size == indices[1].size and self._is_symmetric(summand, *indices)
            body = self._transposed(body, indices[0])
        return self.graph.node("sum", body, label=Loop(tuple(indices), symmetric), binds=indices)

    def _is_symmetric(self, summand: Expr, outer: Index, inner: Index) -> bool:
        scratch = IndexedLowering((), self.symmetric, IdentifyingGraph())
        return scratch.lower(summand) is scratch.lower(renamed(summand, {outer: inner, inner: outer}))

    def _transposed(self, body: Node, outer: Index) -> Node:
        """Parts with the outer index alone, read from the table over the inner index that has the same size."""
        assert isinstance(self.graph, IdentifyingGraph)
        old, new = self._index(outer), self._index(Index.of_sum(INNER, outer.size))
        done: dict[Node, Node] = {}
        for node in walk([body], is_paired):
            if is_paired(node):
                done[node] = self.graph.rebuilt(node, [done[arg] for arg in node.args])
            elif summed_indices(node) == {outer} and node.op not in ("symbol", "tuple"):
                table = self.graph.substitute(node, old, new)
                done[node] = self.graph.node("transpose", table, old, binds=[new.label])
            else:
                done[node] = node
        return done[body]


def _is_mask(expression: Basic) -> bool:
    return isinstance(expression, KroneckerDelta | Distinct)


def summed_indices(node: Node) -> set[Index]:
    return {symbol for symbol in node.free if isinstance(symbol, Index) and symbol.depth in (OUTER, INNER)}


def has_entry_index(node: Node) -> bool:
    return any(isinstance(symbol, Index) and symbol.depth == ENTRY for symbol in node.free)


def is_paired(node: Node) -> bool:
    """Whether the node is computed in the innermost loop of a double sum."""
    return node.op != "load" and (node.op == "tuple" or len(summed_indices(node)) == 2)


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
