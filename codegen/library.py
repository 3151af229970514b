"""Where emitted code finds its functions, and which rewrites make it stable.

A function node is printed as a call of the same name. Each target looks that name up in its own modules:
ours in `codegen.runtime`, and those that the owner of a special function has registered.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from importlib import import_module
from types import ModuleType
from typing import Any

from sympy import Expr

Rule = Callable[[Expr], Expr | None]

_MODULES: dict[str, list[str]] = {
    "math": ["codegen.runtime.floats"],
    "mpmath": ["codegen.runtime.precise"],
    "numpy": ["codegen.runtime.arrays"],
    "numba": ["codegen.runtime.lanes", "codegen.runtime.lane_functions"],
    "other rules": [],
}
# Only whole modules need these. They are searched last, so that a function in mpmath imports no NumPy.
_LOOPS = {
    "mpmath": ["codegen.runtime.calling", "codegen.runtime.precise_loops"],
    "numpy": ["codegen.runtime.calling", "codegen.runtime.array_loops"],
    "numba": ["codegen.runtime.calling", "codegen.runtime.lane_loops"],
}
_RULES = ["codegen.stable"]


class Unsupported(ValueError):
    """The expression has no numeric form in this target."""


def register(modules: Mapping[str, Sequence[str]], rules: str) -> None:
    """Adds modules of numeric forms for each target, and one of rules. None is imported until it is needed.

    The module of rules has two tuples: `AGAINST_CANCELLATION`, for every target, and `AGAINST_OVERFLOW`,
    for those with a bounded exponent.
    """
    for target, names in modules.items():
        _MODULES[target].extend(names)
    _RULES.insert(0, rules)


def modules(target: str) -> Iterator[ModuleType]:
    return map(import_module, [*_MODULES[target], *_LOOPS.get(target, ())])


def home(name: str, target: str) -> ModuleType:
    """The module that gives `name` its meaning in a target."""
    for module in modules(target):
        if hasattr(module, name):
            return module
    raise Unsupported(f"{name} has no numeric form in {target}.")


def namespace(names: Iterable[str], target: str) -> dict[str, Any]:
    return {name: getattr(home(name, target), name) for name in names}


def rules(target: str) -> list[Rule]:
    kinds = ["AGAINST_CANCELLATION"] + ([] if target == "mpmath" else ["AGAINST_OVERFLOW"])
    return [rule for kind in kinds for module in _RULES for rule in getattr(import_module(module), kind)]
