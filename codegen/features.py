"""Where an integrand changes quickly, read from the arguments of its functions.

An argument that is a polynomial of degree 1 or 2 in the variable marks a layer, or a kink if the function
is not smooth. The quadrature rule receives the coefficients, and places its panels by them.
"""

from functools import reduce
from itertools import zip_longest

from sympy import Symbol

from codegen.graph import COMPARISONS, Graph, Node, walk
from codegen.library import Unsupported

KINKED = ("Abs", "sign", "Heaviside", "DiracDelta")
Polynomial = tuple[Node, ...]


def features(graph: Graph, integrands: tuple[Node, ...], variable: Symbol) -> tuple[Node, Node]:
    """The layers and the kinks, each a tuple of tuples of coefficients in rising powers."""
    roots, moving = list(integrands), {variable}
    for root in roots:
        for node in walk([root], lambda node: variable in node.free):
            if node.op == "quadrature" and variable in node.free and node.label.variable.label not in moving:
                roots.extend(node.label.results)
                moving.add(node.label.variable.label)
    polynomials: dict[Node, Polynomial | None] = {}
    layers: dict[Polynomial | None, None] = {}
    kinks: dict[Polynomial | None, None] = {}
    for node in walk(roots, lambda node: not moving.isdisjoint(node.free)):
        if moving.isdisjoint(node.free):
            polynomials[node] = (node,)
            continue
        operands = [polynomials[arg] for arg in node.args]
        if node.op == "symbol":  # inner variables stand at their mean
            polynomials[node] = (graph.zero, graph.one) if node.label == variable else (graph.zero,)
        else:
            polynomials[node] = _combine(graph, node.op, operands)
        if variable not in node.free:
            continue
        if node.op in COMPARISONS:
            kinks[_combine(graph, "-", operands)] = None
        elif node.op == "call" and node.label == "DiracDelta":
            raise Unsupported(f"a δ function of {variable} cannot be integrated numerically.")
        elif node.op == "call":
            (kinks if node.label in KINKED else layers).update(dict.fromkeys(operands))
    if None in kinks:
        raise Unsupported(f"cannot locate a step or kink whose argument is not quadratic in {variable}.")
    return _packed(graph, layers), _packed(graph, kinks)


def _packed(graph: Graph, found: dict[Polynomial | None, None]) -> Node:
    return graph.node("tuple", *(graph.node("tuple", *each) for each in found if each and len(each) > 1))


def _combine(graph: Graph, op: str, operands: list[Polynomial | None]) -> Polynomial | None:
    known = [operand for operand in operands if operand is not None]
    if not known or len(known) < len(operands):
        return None
    a, b = known[0], known[-1]
    if op == "neg":
        return tuple(map(graph.negate, a))
    if op in ("+", "-"):
        signed = b if op == "+" else map(graph.negate, b)
        return tuple(graph.add(x, y) for x, y in zip_longest(a, signed, fillvalue=graph.zero))
    if op == "/" and len(b) == 1:
        return tuple(graph.divide(x, b[0]) for x in a)
    if op == "*" and len(a) + len(b) <= 4:
        return tuple(
            reduce(graph.add, (graph.multiply(x, b[n - m]) for m, x in enumerate(a) if 0 <= n - m < len(b)))
            for n in range(len(a) + len(b) - 1)
        )
    return None
