"""The indices of emitted code, and sums brought to one form: not nested, with invariant factors outside."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from sympy import Add, Basic, Expr, KroneckerDelta, Mul, Sum, Symbol

from codegen.graph import Node
from codegen.library import Unsupported

#: The depths of loops: over an output's entries, then the outer and the inner index of a sum.
ENTRY, OUTER, INNER = 1, 2, 3


class Index(Symbol):
    """An index of the emitted code, named by its loop and its size. No user's symbol equals it."""

    @staticmethod
    def of_entry(axis: int) -> "Index":
        return Index(f"i{axis}")

    @staticmethod
    def of_sum(depth: int, size: Symbol | str) -> "Index":
        return Index(f"{'l' if depth == INNER else 'k'}_{size}")

    @property
    def depth(self) -> int:
        return {"i": ENTRY, "k": OUTER, "l": INNER}[self.name[0]]

    @property
    def size(self) -> str:
        return self.name[2:]


def summed_indices(node: Node) -> set[Index]:
    return {symbol for symbol in node.free if isinstance(symbol, Index) and symbol.depth > ENTRY}


@dataclass(frozen=True)
class PlainSum:
    """Π outside · Σ Π inside, over no index, an inner one, or an outer and an inner one.

    `names` says which index of the emitted code each of the program's indices stands for.
    """

    outside: tuple[Expr, ...]
    inside: tuple[Expr, ...]
    indices: tuple[Index, ...]
    names: Mapping[Symbol, Index]


@lru_cache(maxsize=2**16)
def symbols_in(node: Basic) -> frozenset[Basic]:
    """The symbols in an expression, and the classes Sum and KroneckerDelta if it holds one."""
    own = [node] if isinstance(node, Symbol) else [type(node)] * isinstance(node, Sum | KroneckerDelta)
    return frozenset(own).union(*map(symbols_in, node.args))


def plain_sums(total: Sum, names: Mapping[Symbol, Index], use_deltas: bool) -> Iterator[PlainSum]:
    """The parts of a sum. With `use_deltas`, a δ picks its one term, and there is no loop for it."""
    for factors, sizes in flattened((total,), {}, {Sum, KroneckerDelta} if use_deltas else {Sum}):
        same = _tied(factors, sizes) if use_deltas else {}
        factors = [f for f in factors if not (isinstance(f, KroneckerDelta) and _is_tied(f, same))]
        loops = sorted((index for index in sizes if index not in same), key=lambda i: (sizes[i].name, i.name))
        moving = {index for index in sizes if same.get(index, index) in loops}
        inside = tuple(factor for factor in factors if moving & symbols_in(factor))
        used = {same.get(index, index) for index in moving if any(index in symbols_in(f) for f in inside)}
        outside = (*(f for f in factors if f not in inside), *(sizes[i] for i in loops if i not in used))
        loops = [index for index in loops if index in used]
        if len(loops) > 2 or any(Sum in symbols_in(factor) for factor in factors):
            raise Unsupported("a sum cannot stand inside a function or a power.")
        depths = (OUTER, INNER)[2 - len(loops) :]
        new = {index: Index.of_sum(depth, sizes[index]) for index, depth in zip(loops, depths, strict=True)}
        known = {**names, **new}
        known |= {index: known[other] for index, other in same.items() if other in known}
        yield PlainSum(outside, inside, tuple(new.values()), known)


def flattened(
    factors: Sequence[Expr], sizes: dict[Symbol, Symbol], opened: set[type]
) -> Iterator[tuple[Sequence[Expr], dict[Symbol, Symbol]]]:
    """Products under one sum each. Terms that hold an `opened` class are split from the others."""
    for n, factor in enumerate(factors):
        others = (*factors[:n], *factors[n + 1 :])
        if isinstance(factor, Sum):
            if any(low != 1 or not size.is_Symbol or index in sizes for index, low, size in factor.limits):
                raise Unsupported("a sum must run from 1 to a size, over an index of its own.")
            inner = {index: size for index, _, size in factor.limits}
            yield from flattened((*others, *Mul.make_args(factor.function)), sizes | inner, opened)
            return
        if factor.is_Add and (special := [term for term in factor.args if opened & symbols_in(term)]):
            for part in (*special, Add(*(term for term in factor.args if term not in special))):
                if part != 0:
                    yield from flattened((*others, *Mul.make_args(part)), sizes, opened)
            return
    yield factors, sizes


def _tied(factors: Sequence[Expr], sizes: Mapping[Symbol, Symbol]) -> dict[Symbol, Symbol]:
    """For each summed index that a δ fixes, the index that it equals."""
    same: dict[Symbol, Symbol] = {}
    for delta in (factor for factor in factors if isinstance(factor, KroneckerDelta)):
        kept, gone = sorted(
            (same.get(index, index) for index in delta.args), key=lambda index: index in sizes
        )
        if gone in sizes and gone != kept:
            same = {index: kept if other == gone else other for index, other in same.items()} | {gone: kept}
    return same


def _is_tied(delta: Expr, same: Mapping[Symbol, Symbol]) -> bool:
    return len({same.get(index, index) for index in delta.args}) == 1
