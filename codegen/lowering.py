"""From SymPy expressions to the graph of single operations.

Sums and products are folded from the operands that change least often to those that change most, so the
part that is invariant in an integral or a loop becomes a node of its own, and is computed outside it.
"""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cache, reduce, singledispatchmethod
from itertools import groupby

import sympy
from sympy import Basic, Expr, Symbol
from sympy.core.relational import Relational

from codegen.features import features
from codegen.graph import Graph, Node, Quadrature, inputs
from codegen.library import Rule, Unsupported

_CONSTANTS = {sympy.pi: "pi", sympy.oo: "inf", sympy.nan: "nan", sympy.zoo: "nan"}
MAX_SQUARED_POWER = 64


def is_integral(expression: Basic) -> bool:
    """A node with an `integrand` and a `variable` is integrated by the function that has its name."""
    return hasattr(type(expression), "integrand")


class Lowering:
    def __init__(self, rules: Sequence[Rule], graph: Graph) -> None:
        self.graph = graph
        self.rules = rules
        self._depths: dict[Symbol, int] = {}
        self._lowered: dict[Basic, Node] = {}
        self._levels: dict[frozenset[Symbol], tuple[int, ...]] = {}
        self._nesting = 0

    def lower_all(self, expressions: Sequence[Expr]) -> list[Node]:
        """Integrals over one variable become one quadrature, which shares nodes and subexpressions."""
        groups: dict[object, list[Expr]] = {}
        for integral in self._outermost_integrals(expressions):
            groups.setdefault(self.group_of(integral), []).append(integral)
        for group in groups.values():
            self._integrate(group)
        return [self.lower(expression) for expression in expressions]

    def lower(self, expression: Basic) -> Node:
        if expression not in self._lowered:
            rewritten = (new for rule in self.rules if (new := rule(expression)) is not None)
            stable = next(rewritten, None) if expression.args else None
            self._lowered[expression] = self.build(expression) if stable is None else self.lower(stable)
        return self._lowered[expression]

    def group_of(self, integral: Expr) -> object:
        return type(integral), integral.variable

    def is_scope(self, expression: Basic) -> bool:
        """Whether the integrals inside are grouped apart from those outside."""
        return False

    def depth(self, symbol: Symbol) -> int:
        """How deep the loop over a bound variable lies; 0 for any other symbol."""
        return self._depths.get(symbol, 0)

    def level(self, node: Node) -> tuple[int, ...]:
        """Sorts nodes by how often they change: constants first, the innermost variable last."""
        if node.free not in self._levels:
            self._levels[node.free] = tuple(sorted(set(map(self.depth, node.free)), reverse=True))
        return self._levels[node.free]

    def _outermost_integrals(self, expressions: Iterable[Basic]) -> list[Expr]:
        found, seen, stack = [], set(), list(expressions)[::-1]
        while stack:
            expression = stack.pop()
            if expression not in seen and expression not in self._lowered:
                seen.add(expression)
                if is_integral(expression):
                    found.append(expression)
                elif not self.is_scope(expression):
                    stack.extend(expression.args[::-1])
        return found

    def _integrate(self, group: Sequence[Expr]) -> None:
        variable = group[0].variable
        self._depths.setdefault(variable, max(self._depths.values(), default=0) + 1)
        self._levels.clear()
        self._nesting += 1
        integrands = tuple(self.lower_all([integral.integrand for integral in group]))
        self._nesting -= 1
        depth = self._nesting + dimension(*group)
        parameters = tuple(inputs(integrands, variable))
        rule = self.graph.node(
            "quadrature",
            self.graph.node("tuple", *parameters),
            *features(self.graph, integrands, variable),
            label=Quadrature(parameters, integrands, type(group[0]).__name__, self.lower(variable), depth),
        )
        for position, integral in enumerate(group):
            self._lowered[integral] = self.graph.node("item", rule, label=position)

    @singledispatchmethod
    def build(self, expression: Basic) -> Node:
        return self.lower_other(expression)

    def lower_other(self, expression: Basic) -> Node:
        if expression in _CONSTANTS:
            return self.graph.node("constant", label=_CONSTANTS[expression])
        if expression == -sympy.oo:
            return self.graph.negate(self.lower(sympy.oo))
        if expression == sympy.E:
            return self.graph.call("exp", self.graph.one)
        if expression == sympy.I:
            return self.graph.call("sqrt", self.graph.number(-1))
        if is_integral(expression):
            return self.lower_all([expression])[0]
        raise Unsupported(f"{type(expression).__name__} has no numeric form.")

    @build.register
    def _(self, symbol: Symbol) -> Node:
        return self.graph.node("symbol", label=symbol)

    @build.register
    def _(self, number: sympy.Rational | sympy.Float) -> Node:
        exact = sympy.Rational(number)
        return self.graph.number(Fraction(int(exact.p), int(exact.q)))

    @build.register
    def _(self, total: sympy.Add) -> Node:
        return self.total(total.args)

    def total(self, summands: Sequence[Expr]) -> Node:
        terms = sorted(map(self.lower, summands), key=self.level)
        return reduce(self.graph.add, (reduce(self.graph.add, run) for _, run in groupby(terms, self.level)))

    @build.register
    def _(self, product: sympy.Mul) -> Node:
        coefficient, factors = product.as_coeff_mul()
        value = self.product([abs(coefficient), *factors])
        return self.graph.negate(value) if coefficient < 0 else value

    def product(self, factors: Iterable[Expr]) -> Node:
        """At most one division for each level, so that inner levels multiply by a reciprocal."""
        graph = self.graph
        operands = [
            (self._power(factor.base, -factor.exp), True)
            if factor.is_Pow and factor.exp.is_Rational and factor.exp < 0
            else (self.lower(factor), False)
            for factor in factors
        ]
        value = graph.one
        operands.sort(key=lambda operand: self.level(operand[0]))
        for level, group in groupby(operands, lambda operand: self.level(operand[0])):
            run = list(group)
            above = reduce(graph.multiply, (node for node, inverse in run if not inverse), graph.one)
            below = reduce(graph.multiply, (node for node, inverse in run if inverse), graph.one)
            if set(self.level(value)) <= set(level):
                value = graph.divide(graph.multiply(value, above), below)
            else:
                value = graph.multiply(value, graph.divide(above, below))
        return value

    @build.register
    def _(self, power: sympy.Pow) -> Node:
        return self._power(power.base, power.exp)

    def _power(self, radix: Expr, exponent: Expr) -> Node:
        graph, base = self.graph, self.lower(radix)
        if not exponent.is_Rational or exponent.q > 2 or abs(exponent) > MAX_SQUARED_POWER:
            return graph.call("power", base, self.lower(exponent))
        value = graph.power(base, abs(exponent.p) // exponent.q)
        if exponent.q == 2:
            value = graph.multiply(value, graph.call("sqrt", base))
        return value if exponent > 0 else graph.divide(graph.one, value)

    @build.register
    def _(self, function: sympy.Function) -> Node:
        """A function that lists its `equivalent_arguments` gets one node for all of them."""
        orders = [
            list(map(self.lower, args)) for args in getattr(function, "equivalent_arguments", [function.args])
        ]
        return self.graph.call(
            type(function).__name__, *min(orders, key=lambda nodes: [n.serial for n in nodes])
        )

    @build.register
    def _(self, step: sympy.Heaviside | sympy.DiracDelta) -> Node:
        return self.graph.call(type(step).__name__, self.lower(step.args[0]))

    @build.register
    def _(self, extreme: sympy.Max | sympy.Min) -> Node:
        def pick(a: Node, b: Node) -> Node:
            kept = (b, a) if isinstance(extreme, sympy.Max) else (a, b)
            return self.graph.node("where", self.graph.node("<", a, b), *kept)

        return reduce(pick, map(self.lower, extreme.args))

    @build.register
    def _(self, cases: sympy.Piecewise) -> Node:
        value = self.lower(sympy.nan)
        for branch, condition in reversed(cases.args):
            taken = self.lower(branch)
            always = condition is sympy.true
            value = taken if always else self.graph.node("where", self.lower(condition), taken, value)
        return value

    @build.register
    def _(self, relation: Relational) -> Node:
        relation = relation.reversed if ">" in relation.rel_op else relation
        return self.graph.node(relation.rel_op, *map(self.lower, relation.args))

    @build.register
    def _(self, junction: sympy.And | sympy.Or) -> Node:
        op = "&" if isinstance(junction, sympy.And) else "|"
        return reduce(lambda a, b: self.graph.node(op, a, b), map(self.lower, junction.args))


def dimension(*expressions: Basic) -> int:
    """How deep integrals nest. A function that is computed by quadrature counts as its `integrations`."""

    @cache
    def visit(node: Basic) -> int:
        return max(
            is_integral(node) + max(map(visit, node.args), default=0), getattr(node, "integrations", 0)
        )

    return max(map(visit, expressions))
