"""Lowering of array entries, masks and sums."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from itertools import combinations

from sympy import Basic, Expr, Indexed, KroneckerDelta, Mul, Sum, Symbol

from codegen.collecting import Term, collected
from codegen.double_sums import with_outer_factors_inside, with_tables
from codegen.graph import Graph, Node, Scope, walk
from codegen.identities import IdentifyingGraph
from codegen.indices import INNER, Index, PlainSum, plain_sums, summed_indices, symbols_in
from codegen.library import Rule, Unsupported
from codegen.lowering import Lowering, dimension
from codegen.program import Distinct


@dataclass(frozen=True)
class Loop:
    """The label of a sum. If `symmetric`, the terms are unchanged when its two indices are swapped."""

    indices: tuple[Index, ...]
    symmetric: bool


class IndexedLowering(Lowering):
    """One for each scope of indices. An `IdentifyingGraph` turns on the use of δs and index symmetries."""

    def __init__(
        self, rules: Sequence[Rule], graph: Graph, symmetric: Collection[str], names: Mapping[Symbol, Index]
    ) -> None:
        super().__init__(rules, graph)
        self.symmetric, self.names = symmetric, names

    def lower(self, expression: Basic) -> Node:
        if _is_masked(expression):
            return self._masked(Mul.make_args(expression))
        return super().lower(expression)

    def lower_other(self, expression: Basic) -> Node:
        if isinstance(expression, Indexed):
            array = Symbol(expression.base.name)
            indices = [self._index(index) for index in expression.indices]
            return self.graph.load(self.lower(array), indices, array.name in self.symmetric)
        if isinstance(expression, Sum):
            parts = plain_sums(expression, self.names, isinstance(self.graph, IdentifyingGraph))
            return reduce(self.graph.add, map(self._sum, parts), self.graph.zero)
        return super().lower_other(expression)

    def total(self, summands: Sequence[Expr]) -> Node:
        return collected(self.graph, list(map(self._term, summands)), self.level)

    def is_scope(self, expression: Basic) -> bool:
        return isinstance(expression, Sum) or _is_masked(expression)

    def group_of(self, integral: Expr) -> object:
        return super().group_of(integral), symbols_in(integral).intersection(self.names)

    def depth(self, symbol: Symbol) -> int:
        if isinstance(symbol, Index):
            return symbol.depth
        return (nesting := super().depth(symbol)) and INNER + nesting

    def _term(self, term: Expr) -> Term:
        """A product with functions in it stays whole, for the rules that keep it stable."""
        coefficient, factors = term.as_coeff_mul()
        if any(factor.is_Function or (factor.is_Pow and factor.base.is_Function) for factor in factors):
            return Fraction(1), {self.lower(term): 1}
        powers: dict[Node, int] = {}
        for factor in factors:
            whole = factor.is_Pow and factor.exp.is_Integer and factor.exp > 0
            node = self.lower(factor.base if whole else factor)
            powers[node] = powers.get(node, 0) + (int(factor.exp) if whole else 1)
        return Fraction(int(coefficient.p), int(coefficient.q)), powers

    def _index(self, index: Basic) -> Node:
        if index not in self.names:
            raise Unsupported(f"{index} is not an index of the output or of a sum.")
        return self.graph.node("symbol", label=self.names[index])

    def _masked(self, factors: Sequence[Expr]) -> Node:
        """The product. Integrals under a mask are computed only where it holds."""
        graph, tests = self.graph, []
        for mask in filter(_is_mask, factors):
            for a, b in combinations(sorted(map(self._index, mask.args), key=lambda i: i.label.name), 2):
                if a is not b:
                    tests.append(graph.node("!=" if isinstance(mask, Distinct) else "==", a, b))
                elif isinstance(mask, Distinct):
                    return graph.zero
        rest = Mul(*(factor for factor in factors if not _is_mask(factor)))
        [value] = self.lower_all([rest])
        if not tests:
            return value
        tests = sorted(set(tests), key=lambda test: (self.level(test), test.serial))
        condition = reduce(lambda a, b: graph.node("&", a, b), tests)
        if not dimension(rest):
            return graph.node("where", condition, value, graph.zero)
        leaves = walk([value], lambda node: node.op != "load")
        given = tuple(node for node in leaves if node.op in ("load", "symbol"))
        return graph.node("masked", condition, graph.node("tuple", *given), label=Scope(given, (value,)))

    def _sum(self, part: PlainSum) -> Node:
        scope = IndexedLowering(self.rules, self.graph, self.symmetric, part.names)
        if not part.indices:
            return scope._masked(part.outside)
        masks = [factor for factor in part.outside if _is_mask(factor)]
        body, symmetric = scope._masked([*part.inside, *masks]), False
        if body is self.graph.zero:
            return body
        if summed_indices(body) != set(part.indices):
            raise Unsupported("an index cancels out of its sum. Simplify the summand first.")
        if len(part.indices) == 2 and isinstance(self.graph, IdentifyingGraph):
            symmetric = self._is_symmetric(part)
            body = with_tables(self.graph, with_outer_factors_inside(self.graph, body), part.indices[0])
        total = self.graph.node("sum", body, label=Loop(part.indices, symmetric), binds=part.indices)
        return self.graph.multiply(scope._masked(part.outside), total)

    def _is_symmetric(self, part: PlainSum) -> bool:
        outer, inner = part.indices
        if outer.size != inner.size:
            return False
        swapped = {name: {outer: inner, inner: outer}.get(index, index) for name, index in part.names.items()}
        graph = IdentifyingGraph()
        scopes = [_AsWritten((), graph, self.symmetric, names) for names in (part.names, swapped)]
        return scopes[0]._masked(part.inside) is scopes[1]._masked(part.inside)


class _AsWritten(IndexedLowering):
    """For comparing expressions, which needs no good form of them."""

    total = Lowering.total


def _is_mask(expression: Basic) -> bool:
    return isinstance(expression, KroneckerDelta | Distinct)


def _is_masked(expression: Basic) -> bool:
    return any(map(_is_mask, expression.args)) if expression.is_Mul else _is_mask(expression)
