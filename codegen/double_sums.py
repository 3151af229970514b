"""Rewrites of the summand of a double sum, which move work out of its innermost loop."""

from collections import Counter

from codegen.graph import Node, walk
from codegen.identities import IdentifyingGraph
from codegen.indices import INNER, OUTER, Index, summed_indices


def is_paired(node: Node) -> bool:
    """Whether the node is computed in the innermost loop."""
    return node.op != "load" and (node.op == "tuple" or len(summed_indices(node)) == 2)


def with_tables(graph: IdentifyingGraph, body: Node, outer: Index) -> Node:
    """Parts with the outer index alone are read from the table over the inner index of the same size."""
    old, new = (graph.node("symbol", label=index) for index in (outer, Index.of_sum(INNER, outer.size)))
    done: dict[Node, Node] = {}
    for node in walk([body], is_paired):
        if is_paired(node):
            done[node] = graph.rebuilt(node, [done[arg] for arg in node.args])
        elif summed_indices(node) == {outer} and node.op != "symbol":
            done[node] = graph.node("transpose", graph.substitute(node, old, new), old, binds=[new.label])
        else:
            done[node] = node
    return done[body]


def with_outer_factors_inside(graph: IdentifyingGraph, body: Node) -> Node:
    """(a_k x_l + b_k y_l)·(c_k·z_l) = ((a_k c_k) x_l + (b_k c_k) y_l)·z_l, which saves one product."""
    order = walk([body], is_paired)
    uses = Counter(arg for node in order if is_paired(node) for arg in node.args)

    def scaled(node: Node, factor: Node) -> Node | None:
        if uses[node] > 1:
            return None
        if node.op in ("+", "-"):
            left, right = (scaled(arg, factor) for arg in node.args)
            return graph.node(node.op, left, right) if left and right else None
        for fixed, moving in _both_orders(node):
            if _depths(fixed) <= {OUTER}:
                return graph.multiply(graph.multiply(fixed, factor), moving)
        return None

    done: dict[Node, Node] = {}
    for node in order:
        done[node] = graph.rebuilt(node, [done[arg] for arg in node.args]) if is_paired(node) else node
        for total, factors in _both_orders(node):
            for outer, inner in _both_orders(factors):
                separate = (_depths(outer), _depths(inner)) == ({OUTER}, {INNER})
                if separate and is_paired(total) and (inside := scaled(total, outer)):
                    done[node] = graph.as_written("*", inside, inner)
    return done[body]


def _both_orders(product: Node) -> list[tuple[Node, ...]]:
    return [product.args, product.args[::-1]] if product.op == "*" else []


def _depths(node: Node) -> set[int]:
    return {index.depth for index in summed_indices(node)}
