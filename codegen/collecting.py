"""Polynomials collected by their innermost index, so that coefficients are computed in outer loops."""

from collections.abc import Callable
from functools import cache

from sympy import Add, Expr, Indexed, Mul, S

from codegen.indices import ENTRY, INNER, Index, index_finder

MAX_MONOMIALS = 64

#: Coefficients by monomial.
Terms = dict[Expr, Expr]


class _TooLarge(Exception):
    pass


def collector(cost: Callable[[Expr], tuple[int, ...]]) -> Callable[[Expr], Expr]:
    """A function that rewrites each sum and product in the cheapest of a few equal forms."""
    indices = index_finder()

    def summed(node: Expr) -> frozenset[Index]:
        return frozenset(index for index in indices(node) if index.depth > ENTRY)

    @cache
    def collect(node: Expr) -> Expr:
        if isinstance(node, Indexed) or not node.args:
            return node
        arguments = tuple(map(collect, node.args))
        forms = [node if arguments == node.args else node.func(*arguments)]
        if summed(node) and (node.is_Add or node.is_Mul):
            for deep in (False, True):
                try:
                    forms.append(separated(node, deep))
                except _TooLarge:
                    break
        return min(dict.fromkeys(forms), key=cost) if len(set(forms)) > 1 else forms[0]

    def separated(node: Expr, deep: bool) -> Expr:
        """Σ coefficient · monomial. Unless `deep`, sums that lack the outer index count as variables."""
        innermost = max(summed(node), key=lambda index: index.depth)

        def opens(part: Expr) -> bool:
            return deep or summed(part) == summed(node)

        kept = S.One
        if node.is_Mul:  # only its outer factors move into its one sum
            moving = [factor for factor in node.args if factor.is_Add and summed(factor) == summed(node)]
            if len(moving) != 1 or innermost.depth != INNER or len(summed(node)) < 2:
                raise _TooLarge
            outer = [f for f in node.args if innermost not in indices(f) and not _is_mask(f)]
            kept = Mul(*(collect(f) for f in node.args if f not in outer and f not in moving))
            terms = {monomial: Mul(c, *outer) for monomial, c in split(moving[0], innermost, opens).items()}
        else:
            terms = split(node, innermost, opens)
        return kept * Add(*(collect(coefficient) * monomial for monomial, coefficient in terms.items()))

    def split(node: Expr, index: Index, opens: Callable[[Expr], bool]) -> Terms:
        if index not in indices(node):
            return {S.One: node}
        if node.is_Add and opens(node):
            return _merged([item for term in node.args for item in split(term, index, opens).items()])
        if node.is_Mul and not any(map(_is_mask, node.args)):
            factors = node.args
        elif node.is_Pow and node.base.is_Add and node.exp == 2 and opens(node):
            factors = (node.base, node.base)
        elif node.is_Mul:
            return {Mul(*map(collect, node.args)): S.One}
        else:
            return {collect(node): S.One}
        product: Terms = {S.One: S.One}
        for factor in factors:
            terms = split(factor, index, opens).items()
            product = _merged([(m * n, a * b) for m, a in product.items() for n, b in terms])
        return product

    return collect


def _is_mask(factor: Expr) -> bool:
    return factor.is_Function and isinstance(factor.args[0], Index)


def _merged(terms: list[tuple[Expr, Expr]]) -> Terms:
    gathered: dict[Expr, list[Expr]] = {}
    for monomial, coefficient in terms:
        gathered.setdefault(monomial, []).append(coefficient)
    if len(gathered) > MAX_MONOMIALS:
        raise _TooLarge
    return {monomial: Add(*coefficients) for monomial, coefficients in gathered.items()}
