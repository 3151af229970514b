"""A program as the source of a Python module: analyse, print, bundle."""

import keyword
import textwrap
from importlib import import_module

from sympy import Add, ceiling, sstr

from codegen import library
from codegen.bundling import bundle
from codegen.deep_sums import without_deep_sums
from codegen.graph import Node, Scope, walk
from codegen.kernels import Kernel, is_operation, kernels, operation_count
from codegen.printing import Source
from codegen.program import Program, Routine
from codegen.targets.signature import Signature

_PRINTERS = {"numpy": "arrays", "numba": "lanes", "mpmath": "precise"}
_WIDTH = 104


def module_source(program: Program, target: str) -> str:
    """A module that stands alone on the target's libraries."""
    public, source = print_program(program, target, optimise=target != "mpmath")
    imports, definitions = bundle(source.needs, target)
    names = ", ".join(f'"{routine.name}"' for routine in program.routines)
    head = f"{_docstring([program.doc], '')}\n\n{imports}\n\n__all__ = [{names}]"
    library_part = f"# Special functions and loops\n\n\n{definitions}"
    return "\n\n\n".join([head, *public, library_part, "# The equations", *source.functions]) + "\n"


def print_program(program: Program, target: str, optimise: bool) -> tuple[list[str], Source]:
    """The public functions, and the private ones that do their work."""
    source, public = Source(target), []
    printer = import_module(f"codegen.targets.{_PRINTERS[target]}")
    for routine in program.routines:
        shallow, parts = without_deep_sums(routine)
        signature = Signature(shallow, target)
        found = kernels(shallow, library.rules(target), optimise)
        lines = printer.print_routine(source, f"_{routine.name}", signature, found)
        names = signature.results
        lines += [f"{names[part.owner]} += {names[part.position]}.sum(axis={part.axes})" for part in parts]
        results = ", ".join(names[: len(routine.outputs)])
        if routine.stacked:
            results = f"{source.need('stack')}({routine.stacked}, {results})"
        source.add(f"def _{routine.name}({', '.join(signature.arguments)}):", [*lines, f"return {results}"])
        public.append(_public_function(routine, found))
    return public, source


def _public_function(routine: Routine, found: list[Kernel]) -> str:
    """Users' names appear here alone, beside one that starts with an underscore, as theirs cannot."""
    names = [argument.symbol.name for argument in routine.arguments]
    for name in names:
        if not name.isidentifier() or keyword.iskeyword(name) or name.startswith("_"):
            raise library.Unsupported(f"{name!r} cannot be the keyword of a function.")
    defaults = ["" if a.default is None else f"={float(a.default)!r}" for a in routine.arguments]
    parameters = ["*"] * bool(names) + [name + default for name, default in zip(names, defaults, strict=True)]
    docstring = _docstring(_description(routine, found), "    ")
    call = f"return _{routine.name}({', '.join(names)})"
    return f"def {routine.name}({', '.join(parameters)}):\n{docstring}\n    {call}"


def _description(routine: Routine, found: list[Kernel]) -> list[str]:
    def shaped(name: str, sizes: object, symmetric: bool) -> str:
        return f"{name} ({'symmetric, ' * symmetric}{sizes})" if sizes else name

    outputs = [
        shaped(o.name, " × ".join(str(size) for _, size in o.indices), o.symmetric) for o in routine.outputs
    ]
    returns = f"Returns {', '.join(outputs)}"
    returns += f", stacked in leading axes of shape {routine.stacked}." if routine.stacked else "."
    if routine.is_indexed:
        arrays = [
            shaped(a.symbol.name, " × ".join(map(str, a.shape)), a.symmetric) for a in routine.arguments
        ]
        terms = (term.as_coeff_Mul() for term in Add.make_args(operation_count(found)))
        count = sstr(Add(*(ceiling(coefficient) * sizes for coefficient, sizes in terms)), order="grlex")
        usage = f"Takes {', '.join(arrays)}. {returns}"
    else:
        count = str(sum(map(is_operation, walk(found[0].results))))
        usage = f"Arguments broadcast. {returns}"
    at_nodes = sum(map(_quadrature_operations, walk(result for kernel in found for result in kernel.results)))
    more = f", and {at_nodes} in terms that hold integrals" if at_nodes else ""
    return [routine.doc, usage, f"Operations: about {count.replace('**', '^').replace('*', ' ')}{more}."]


def _quadrature_operations(node: Node) -> int:
    if not isinstance(node.label, Scope):
        return 0
    outside = set(node.label.parameters)
    inside = [
        part for part in walk(node.label.results, lambda part: part not in outside) if part not in outside
    ]
    return sum(is_operation(part) + _quadrature_operations(part) for part in inside)


def _docstring(paragraphs: list[str], indent: str) -> str:
    """Text that stays text, whatever quotes and backslashes it has."""
    lines = [_plain(line) for line in "\n\n".join(paragraphs).strip().splitlines()]
    wrapped = "\n".join(textwrap.fill(line, _WIDTH, break_long_words=False) for line in lines)
    escaped = wrapped.replace("\\", "\\\\").replace('"""', r"\"\"\"")
    end = "\n" * ("\n" in escaped or escaped.endswith('"'))
    return textwrap.indent(f'"""{escaped}{end}"""', indent)


def _plain(line: str) -> str:
    return "".join(character if character.isprintable() else " " for character in line)
