"""The intermediate form: a graph of single operations, in which equal nodes are one object."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

COMPARISONS = ("<", "<=", "==", "!=")


@dataclass(frozen=True, eq=False, slots=True, repr=False)
class Node:
    """`op` applied to `args`. `free` holds the symbols that the value depends on.

    op                          label                   args
    symbol, number, constant    Symbol, Fraction, name
    + - * / neg < <= == != & |                          the operands
    call                        the function's name     its arguments
    where                                               condition, value if true, value if false
    tuple, item                 for item, the position  the members; the tuple
    quadrature                  a Quadrature            tuples of its inputs, layers and kinks
    load                        whether symmetric       the array, then its indices
    masked                      a Scope                 condition, tuple of inputs
    sum                         a Loop                  the summand
    transpose                                           a table over an inner index, the outer index
    """

    op: str
    args: tuple["Node", ...]
    label: Any
    free: frozenset[Any]
    serial: int


@dataclass(frozen=True)
class Scope:
    """`results` as a function of the nodes `parameters`. The node with this label supplies their values."""

    parameters: tuple[Node, ...]
    results: tuple[Node, ...]


@dataclass(frozen=True)
class Quadrature(Scope):
    """The results, integrated over one variable. `depth` counts the integrals nested with them."""

    name: str
    variable: Node
    depth: int


class Graph:
    """Builds nodes. Asking twice for one operation gives one node, which eliminates common subexpressions."""

    def __init__(self) -> None:
        self._nodes: dict[tuple[Any, ...], Node] = {}
        self.zero, self.one = self.number(0), self.number(1)

    def node(self, op: str, *args: Node, label: Any = None, binds: Iterable[Any] = ()) -> Node:
        key = (op, label, *args)
        if key not in self._nodes:
            free = frozenset([label] if op == "symbol" else ()).union(*(arg.free for arg in args))
            self._nodes[key] = Node(op, args, label, free.difference(binds), len(self._nodes))
        return self._nodes[key]

    def number(self, value: int | Fraction) -> Node:
        return self.node("number", label=Fraction(value))

    def call(self, name: str, *args: Node) -> Node:
        return self.node("call", *args, label=name)

    def load(self, array: Node, indices: Sequence[Node], symmetric: bool) -> Node:
        ordered = sorted(indices, key=lambda index: index.label.name) if symmetric else indices
        return self.node("load", array, *ordered, label=symmetric)

    def negate(self, a: Node) -> Node:
        if a.op == "number":
            return self.number(-a.label)
        return a.args[0] if a.op == "neg" else self.node("neg", a)

    def add(self, a: Node, b: Node) -> Node:
        if self.zero in (a, b):
            return b if a is self.zero else a
        if b.op == "neg":
            return self.node("-", a, b.args[0])
        return self.node("-", b, a.args[0]) if a.op == "neg" else self.node("+", *_ordered(a, b))

    def multiply(self, a: Node, b: Node) -> Node:
        if self.zero in (a, b):
            return self.zero
        if self.one in (a, b):
            return b if a is self.one else a
        return self.node("*", *_ordered(a, b))

    def divide(self, a: Node, b: Node) -> Node:
        return a if b is self.one or a is self.zero else self.node("/", a, b)

    def power(self, base: Node, exponent: int) -> Node:
        """A positive whole power, by repeated squaring."""
        if exponent < 2:
            return base if exponent else self.one
        half = self.power(base, exponent // 2)
        return self.multiply(self.multiply(half, half), self.power(base, exponent % 2))


def _ordered(a: Node, b: Node) -> tuple[Node, Node]:
    return (a, b) if (bool(a.free), a.serial) <= (bool(b.free), b.serial) else (b, a)


def walk(roots: Iterable[Node], enter: Callable[[Node], bool] = lambda node: True) -> list[Node]:
    """The distinct nodes under `roots`, operands first. Nodes that are not entered are listed as leaves."""
    order: list[Node] = []
    seen: set[Node] = set()
    stack: list[tuple[Node | None, Iterator[Node]]] = [(None, iter(roots))]
    while stack:
        parent, pending = stack[-1]
        node = next(pending, None)
        if node is None:
            stack.pop()
            if parent is not None:
                order.append(parent)
        elif node not in seen:
            seen.add(node)
            stack.append((node, iter(node.args if enter(node) else ())))
    return order


def is_literal(node: Node) -> bool:
    return node.op in ("number", "constant")


def inputs(roots: Iterable[Node], variable: Any) -> list[Node]:
    """The largest parts of `roots` that do not depend on a variable, and are computed outside its scope."""

    def inside(node: Node) -> bool:
        return variable in node.free or node.op == "tuple"

    return [node for node in walk(roots, inside) if not inside(node) and not is_literal(node)]
