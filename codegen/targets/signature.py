"""The keywords of a routine, and the names that they go by inside the emitted code."""

import builtins
import re
from collections.abc import Iterable

from sympy import Symbol

from codegen import library
from codegen.graph import Node, walk
from codegen.indices import Index
from codegen.kernels import Kernel
from codegen.printing import Source
from codegen.program import Routine

_EMITTED = re.compile(r"[acix]\d+|[kl]_\w+|(out|table|indices)_?\w*|t|start|part|parts|shape|_.*")


class Signature:
    """A keyword keeps its name inside unless emitted code could mean something else by it."""

    def __init__(self, routine: Routine, target: str) -> None:
        self.routine = routine
        self.sizes = list(dict.fromkeys(size for argument in routine.arguments for size in argument.shape))
        symbols = [argument.symbol for argument in routine.arguments]
        step = routine.prepare and routine.prepare.function.__name__
        self.names: dict[Symbol, str] = {
            Symbol(symbol.name): f"a{n}"
            if symbol.name == step or _is_taken(symbol.name, target)
            else symbol.name
            for n, symbol in enumerate([*symbols, *self.sizes])
        }
        self.arguments = [self.names[Symbol(symbol.name)] for symbol in symbols]

    def size(self, size: Symbol | str) -> str:
        return self.names[Symbol(str(size))]

    @property
    def everything(self) -> str:
        """The arguments, then the sizes."""
        return ", ".join(self.names.values())

    def known(self, roots: Iterable[Node]) -> dict[Node, str]:
        """The names of the symbols under `roots`."""
        symbols = [node for node in walk(roots) if node.op == "symbol"]
        return {node: node.label.name for node in symbols if isinstance(node.label, Index)} | {
            node: self.names[node.label] for node in symbols if node.label in self.names
        }

    def reading(self, source: Source, convert: str = "as_floats") -> list[str]:
        """Statements that convert the arguments of an indexed routine, and read its sizes from them."""
        layout = " ".join(
            argument.symbol.name + (f"[{','.join(map(str, argument.shape))}]" if argument.shape else "")
            for argument in self.routine.arguments
        )
        shapes = ", ".join(f"{name}.shape" for name in self.arguments)
        lines = [
            *(f"{name} = {source.need(convert)}({name})" for name in self.arguments),
            f"[{', '.join(map(self.size, self.sizes))}] = {source.need('read_sizes')}({layout!r}, {shapes})",
        ]
        if step := self.routine.prepare:
            source.copy(step.function)
            names = [self.names[Symbol(symbol.name)] for symbol in step.arguments]
            passed = [*(f"{source.need('as_floats')}({name})" for name in names), *map(repr, step.constants)]
            lines.append(
                f"[{', '.join(names)}] = map({convert}, {step.function.__name__}({', '.join(passed)}))"
            )
        return lines

    def shape(self, kernel: Kernel) -> str:
        return f"({', '.join(map(self.size, kernel.sizes))}{',' * (len(kernel.sizes) == 1)})"

    def result(self, name: str) -> str:
        return f"out{[output.name for output in self.routine.outputs].index(name)}"

    @property
    def results(self) -> list[str]:
        return [self.result(output.name) for output in self.routine.outputs]


def _is_taken(name: str, target: str) -> bool:
    return (
        hasattr(builtins, name)
        or _EMITTED.fullmatch(name) is not None
        or any(hasattr(module, name) for module in library.modules(target))
    )
