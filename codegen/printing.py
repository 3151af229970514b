"""From the graph to Python statements. A node that is used twice gets a name; the rest are written inline."""

import inspect
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from itertools import count

from codegen.graph import Node, Scope, is_literal, walk

LONGEST_INLINE = 70
_ATOM = 9
_PRECEDENCE = {"<": 0, "<=": 0, "==": 0, "!=": 0, "|": 1, "&": 2, "+": 3, "-": 3, "*": 4, "/": 4, "neg": 5}

#: Source text, with the precedence of its outermost operator.
Text = tuple[str, int]


class Source:
    """The functions of one module in one target, and the names that they need from its library."""

    def __init__(self, target: str) -> None:
        self.target = target
        self.functions: list[str] = []
        self.needs: set[str] = set()
        #: Of the needs, those that are functions of numbers, quadrature rules, and constants.
        self.calls: set[str] = set()
        self.quadratures: set[str] = set()
        self.constants: set[str] = set()
        self._numbers = count(1)

    def need(self, name: str) -> str:
        self.needs.add(name)
        return name

    def copy(self, function: Callable[..., object]) -> None:
        text = inspect.getsource(function).strip()
        if text not in self.functions:
            self.functions.append(text)
            self.needs |= {"np", "Any"}

    def define(self, name: str, parameters: dict[Node, str], results: Sequence[Node]) -> None:
        """Adds a function that returns the results as a tuple."""
        body = Body(self, parameters, results)
        returned = as_tuple(body.values(results))
        self.add(f"def {name}({', '.join(parameters.values())}):", [*body.lines, f"return {returned}"])

    def add(self, header: str, lines: Iterable[str]) -> None:
        self.functions.append("\n    ".join([header, *lines]))

    def function(self, stem: str, scope: Scope, variable: Node | None = None) -> str:
        """Defines a function of the variable, if there is one, and of the scope's parameters."""
        name, first = f"{stem}{next(self._numbers)}", {variable: "t"} if variable else {}
        self.define(name, first | {part: f"c{n}" for n, part in enumerate(scope.parameters)}, scope.results)
        return name


class Body:
    """The statements of one function."""

    def __init__(self, source: Source, known: dict[Node, str], roots: Sequence[Node]) -> None:
        self.source = source
        self.lines: list[str] = []
        self.texts: dict[Node, Text] = {node: (name, _ATOM) for node, name in known.items()}
        self.uses = Counter(roots)
        for node in walk(roots, lambda node: node not in known):
            self.uses.update(() if node in known else node.args)
        self._temporaries = count()
        self._indent = ""

    def emit(self, line: str) -> None:
        self.lines.append(self._indent + line)

    @contextmanager
    def block(self, header: str) -> Iterator[None]:
        """An indented block. What is computed in it is forgotten after it."""
        self.emit(header)
        outer, self.texts, self._indent = self.texts, dict(self.texts), self._indent + "    "
        yield
        self.texts, self._indent = outer, self._indent[4:]

    def temporary(self, text: str | None = None) -> str:
        name = f"x{next(self._temporaries)}"
        if text is not None:
            self.emit(f"{name} = {text}")
        return name

    def remember(self, node: Node, name: str) -> None:
        self.texts[node] = name, _ATOM

    def values(self, nodes: Sequence[Node]) -> list[str]:
        for node in walk(nodes, lambda node: node not in self.texts and self.is_eager(node)):
            if node not in self.texts:
                text, precedence = self.spell(node)
                if self.is_named(node, text):
                    text, precedence = self.temporary(text), _ATOM
                self.texts[node] = text, precedence
        return [self.texts[node][0] for node in nodes]

    def is_named(self, node: Node, text: str) -> bool:
        if text.isidentifier() or node.op == "item" or is_literal(node):
            return False
        return node.op in ("quadrature", "sum") or self.uses[node] > 1 or len(text) > LONGEST_INLINE

    def is_eager(self, node: Node) -> bool:
        """Whether all operands are computed first. Scalar targets would raise in a branch not taken."""
        return node.op != "where" or self.source.target in ("numpy", "numba")

    def spell(self, node: Node) -> Text:
        if node.op == "number":
            return self._number(node.label)
        if node.op == "neg":
            return f"-{self.operand(node.args[0], _PRECEDENCE['*'])}", _PRECEDENCE["*"]
        if node.op in _PRECEDENCE:
            rank = _PRECEDENCE[node.op]
            gap = "" if node.op in "*/" else " "
            left, right = self.operand(node.args[0], rank), self.operand(node.args[1], rank + 1)
            if node.op == "/" and self.source.target == "mpmath" and not node.free:
                left = f"{self.source.need('mpf')}(1)*{left}"  # Python would divide whole numbers as floats
            return f"{left}{gap}{node.op}{gap}{right}", rank
        return self.spell_atom(node), _ATOM

    def spell_atom(self, node: Node) -> str:
        if node.op == "symbol":
            raise ValueError(f"{node.label} is not among the arguments.")
        if node.op == "constant":
            self.source.constants.add(node.label)
            return self.source.need(node.label)
        if node.op == "quadrature":
            self.source.quadratures.add(node.label.name)
            integrand = self.source.function("_integrand", node.label, node.label.variable)
            arguments = [integrand, *self.values(node.args), str(node.label.depth)]
            return f"{self.source.need(node.label.name)}({', '.join(arguments)})"
        if node.op == "masked":
            arguments = [self.source.function("_term", node.label), *self.values(node.args)]
            return f"{self.source.need('masked')}({', '.join(arguments)})"
        if node.op == "where" and not self.is_eager(node):
            return self._branches(*node.args)
        operands = self.values(node.args)
        if node.op == "tuple":
            return as_tuple(operands)
        if node.op == "load":
            return f"{operands[0]}[{', '.join(operands[1:])}]"
        if node.op == "item":
            return f"{operands[0]}[{node.label}]"
        self.source.calls.add(node.label or node.op)
        return f"{self.source.need(node.label or node.op)}({', '.join(operands)})"

    def _branches(self, condition: Node, taken: Node, otherwise: Node) -> str:
        result = self.temporary()
        for header, value in ((f"if {self.values([condition])[0]}:", taken), ("else:", otherwise)):
            with self.block(header):
                text = self.values([value])[0]
                exact = self.source.target == "mpmath" and value.op == "number"
                self.emit(f"{result} = {self.source.need('mpf')}({text})" if exact else f"{result} = {text}")
        return result

    def operand(self, node: Node, least: int = _ATOM) -> str:
        text, precedence = self.texts[node]
        return text if precedence >= least else f"({text})"

    def _number(self, value: Fraction) -> Text:
        top, bottom = value.numerator, value.denominator
        if self.source.target == "mpmath":
            spell = str if max(abs(top), bottom) < 2**64 else hex  # Python limits decimal literals
            if bottom > 1:
                return f"{self.source.need('mpf')}({spell(top)})/{spell(bottom)}", _PRECEDENCE["/"]
            return spell(top), _ATOM
        if abs(value) > 1e308:
            return f"{'-' * (top < 0)}{self.source.need('inf')}", _ATOM
        if bottom == 1 and abs(top) < 2**20:
            return str(top), _ATOM
        decimal = repr(float(value))
        if len(decimal) > 12 and max(abs(top), bottom) < 2**20:
            return f"{top}/{bottom}", _PRECEDENCE["/"]
        return decimal, _ATOM


def as_tuple(texts: Sequence[str]) -> str:
    return f"({', '.join(texts)}{',' * (len(texts) == 1)})"
