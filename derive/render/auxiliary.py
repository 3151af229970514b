"""Auxiliary variables: names for the parts of a large expression, as an author would choose them."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import count

from sympy import Basic, Expr, Function, Indexed, Sum, Symbol

from derive.core.calculus import free_symbols, nodes
from derive.core.special import GaussianIntegral

#: Sizes, in symbols and numbers as printed: of an expression that needs names, and of a part that earns one.
LARGE = 60
WORTH_A_NAME = 6


def size(*expressions: Basic) -> int:
    """The number of leaves that printing would write."""

    @cache
    def leaves(node: Basic) -> int:
        if node.is_Pow and node.exp.is_Rational:
            return leaves(node.base) + (abs(node.exp) != 1)
        return 1 if isinstance(node, Indexed) else sum(map(leaves, node.args)) or int(node != -1)

    return sum(map(leaves, expressions))


class Auxiliaries:
    """The variables chi_1, chi_2, … of some expressions, with their definitions in order of creation.

    A part that holds a variable of integration or summation is named as a function of it: chi_1(t).
    """

    def __init__(self, *expressions: Expr) -> None:
        self.definitions: list[tuple[Expr, Expr]] = []
        self._named: dict[Expr, Expr] = {}
        everything = list(nodes(*expressions))
        self._bound = {
            variable
            for node in everything
            if isinstance(node, GaussianIntegral | Sum)
            for variable in node.bound_symbols
        }
        self._bound |= {index for node in everything if isinstance(node, Indexed) for index in node.indices}
        taken = {node.name for node in everything if node.is_Symbol}
        self._names = (name for n in count(1) if (name := f"chi_{n}") not in taken)

    def name(self, part: Expr) -> Expr:
        if part not in self._named:
            name, variables = next(self._names), [x for x in free_symbols(part) if x in self._bound]
            self._named[part] = Function(name)(*variables) if variables else Symbol(name)
            self.definitions.append((self._named[part], part))
        return self._named[part]

    def name_repeated(self, expressions: Sequence[Expr]) -> list[Expr]:
        """The expressions, with their repeated parts named if they are large."""
        if size(*expressions) < LARGE:
            return list(expressions)
        uses = Counter(argument for node in nodes(*expressions) for argument in node.args)

        @cache
        def walk(node: Expr) -> Expr:
            if not node.args or isinstance(node, Indexed):
                return node
            arguments = tuple(map(walk, node.args))
            rebuilt = node if arguments == node.args else node.func(*arguments)
            is_part = isinstance(node, Expr) and not node.is_Mul and not node.is_Pow
            # Three uses of a short part cost as much as two of a longer one.
            if is_part and size(rebuilt) > 3 and size(rebuilt) * (uses[node] - 1) > WORTH_A_NAME:
                return self.name(rebuilt)
            return rebuilt

        return [walk(expression) for expression in expressions]
