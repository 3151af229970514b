"""Copies of the library's definitions, so that a generated module stands alone."""

import ast
import inspect
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module

from codegen import library


@dataclass(frozen=True)
class _Statement:
    text: str
    defines: frozenset[str]
    uses: frozenset[str]


@dataclass
class _Module:
    statements: list[_Statement] = field(default_factory=list)
    #: By the name that it binds, each import as (module it comes from or "", what is imported).
    imports: dict[str, tuple[str, str]] = field(default_factory=dict)


def bundle(names: Iterable[str], target: str) -> tuple[str, str]:
    """The imports and the definitions that give `names` their meaning in a target."""
    ours = [module.__name__ for module in library.modules(target)]
    copied: dict[str, set[_Statement]] = {}
    imports: set[tuple[str, str]] = set()
    pending = [(library.home(name, target).__name__, name) for name in names]
    while pending:
        path, name = pending.pop()
        module, taken = _parsed(path), copied.setdefault(path, set())
        if name in module.imports and module.imports[name][0] in ours:
            pending.append((module.imports[name][0], name))
        elif name in module.imports:
            imports.add(module.imports[name])
        for statement in module.statements:
            if statement not in taken and (name in statement.defines or not statement.defines):
                taken.add(statement)
                pending.extend((path, used) for used in statement.uses)
    texts = [s.text for path in ours for s in _parsed(path).statements if s in copied.get(path, ())]
    return _import_lines(imports), "\n\n\n".join(texts)


@cache
def _parsed(path: str) -> _Module:
    source, module = inspect.getsource(import_module(path)), _Module()
    lines, tree = source.splitlines(), ast.parse(source)
    for node in tree.body[1:]:
        if isinstance(node, ast.Import | ast.ImportFrom):
            origin = getattr(node, "module", "")
            module.imports |= {
                alias.asname or alias.name: (origin, ast.unparse(alias)) for alias in node.names
            }
            continue
        start = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])]) - 1
        while lines[start - 1].startswith("#"):
            start -= 1
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            defines = frozenset([node.name])
        else:
            defines = _names(*getattr(node, "targets", []))
        module.statements.append(_Statement("\n".join(lines[start : node.end_lineno]), defines, _names(node)))
    return module


def _names(*trees: ast.AST) -> frozenset[str]:
    return frozenset(node.id for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Name))


def _import_lines(imports: set[tuple[str, str]]) -> str:
    blocks: dict[bool, list[str]] = {True: [], False: []}
    for origin in sorted({origin for origin, _ in imports}):
        names = sorted(name for other, name in imports if other == origin)
        lines = (
            [f"from {origin} import {', '.join(names)}"] if origin else [f"import {name}" for name in names]
        )
        for line in lines:
            blocks[line.split()[1].partition(".")[0] in sys.stdlib_module_names].append(line)
    return "\n\n".join("\n".join(block) for block in blocks.values() if block)
