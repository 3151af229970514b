"""A graph that recognises equal rational functions, however they are written.

Every node carries its value at one random point modulo a large prime, with each function call as one more
variable. By the Schwartz–Zippel lemma two different functions of degree d collide with probability d/2^127.
"""

from collections.abc import Iterable
from random import Random
from typing import Any

from codegen.graph import Graph, Node, walk

PRIME = 2**127 - 1
ODD = ("erf", "asin", "atan", "sin", "tan", "sinh", "tanh", "sign")


class IdentifyingGraph(Graph):
    def __init__(self) -> None:
        self._random = Random(0)
        self._values: dict[Node, int] = {}
        self._first: dict[tuple[int, frozenset[Any]], Node] = {}
        self._odd: dict[tuple[str, int], int] = {}
        super().__init__()

    def node(self, op: str, *args: Node, label: Any = None, binds: Iterable[Any] = ()) -> Node:
        node = super().node(op, *args, label=label, binds=binds)
        if node not in self._values:
            self._values[node] = self._value(node) % PRIME
        return self._first.setdefault((self._values[node], node.free), node)

    def as_written(self, op: str, *args: Node) -> Node:
        """A new form of a known function. Neither it nor what is built on it is identified with the old."""
        node = super().node(op, *args)
        self._values[node] = self._random.randrange(PRIME)
        return node

    def _value(self, node: Node) -> int:
        match node.op, [self._values[arg] for arg in node.args]:
            case "number", []:
                return node.label.numerator * pow(node.label.denominator, -1, PRIME)
            case "neg", [a]:
                return -a
            case "+", [a, b]:
                return a + b
            case "-", [a, b]:
                return a - b
            case "*", [a, b]:
                return a * b
            case "/", [a, b] if b:
                return a * pow(b, -1, PRIME)
            case "call", [a] if node.label in ODD:
                value = self._odd.setdefault((node.label, min(a, PRIME - a)), self._random.randrange(PRIME))
                return value if 2 * a < PRIME else -value
        return self._random.randrange(PRIME)

    def substitute(self, root: Node, old: Node, new: Node) -> Node:
        """`root` with one symbol in place of another."""
        done = {old: new}
        for node in walk([root], lambda node: old.label in node.free):
            if node not in done:
                operands = [done[arg] for arg in node.args] if old.label in node.free else None
                done[node] = self.rebuilt(node, operands) if operands else node
        return done[root]

    def rebuilt(self, node: Node, operands: list[Node]) -> Node:
        if node.op == "load":
            return self.load(operands[0], operands[1:], node.label)
        return self.node(node.op, *operands, label=node.label)
