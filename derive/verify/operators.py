"""Integrals, sums, limits and averages. Each acts on the rest of its term."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import cycle, groupby, takewhile
from typing import TYPE_CHECKING

from sympy import Add, Expr, Heaviside, Indexed, Mul, S, Symbol, exp, oo
from sympy import Sum as SymbolicSum
from sympy.core.function import AppliedUndef

from derive.core.calculus import free_symbols, nodes
from derive.core.special import GaussianIntegral, normal_density
from derive.verify.latex.lexer import Letter
from derive.verify.latex.syntax import (
    Bracket,
    Chain,
    Factor,
    Fraction,
    Number,
    Script,
    Sum,
    Term,
    factors_in,
    parse,
)
from derive.verify.latex.tokens import Unreadable, source
from derive.verify.names import Name, name_of
from derive.verify.scope import Defining, NotScalar, Scope
from derive.verify.units import usual_range

if TYPE_CHECKING:
    from derive.verify.meaning import Reader

MAX_TERMS = 100
#: Of an infinite sum, which is then judged as an expansion.
FIRST_TERMS = 8


def apply(reader: "Reader", operator: Factor, rest: list[Factor], scope: Scope) -> Expr:
    text, body = operator.token.text, rest[:]
    rest.clear()
    if text == r"\int":
        return _integral(reader, operator, body, replace(scope, marked=False))
    if text in (r"\sum", r"\prod") and body:
        return _series(reader, operator, body, scope)
    if text == r"\lim" and body and operator.sub:
        return _limit(reader, operator, body, scope)
    what = "a matrix, or a definition by cases," if text.startswith(r"\begin") else f"the operation {text}"
    raise NotScalar(operator.token, what)


def average(reader: "Reader", factor: Factor, scope: Scope) -> Expr:
    """⟨…⟩_ζ over a sign whose mean a comment gives. ⟨f⟩ of a quantity, which is an average already, is f."""
    bracket = factor.base
    if isinstance(bracket, Bracket) and len(bracket.items) == 1:
        name = Name(source(factor.sub).lstrip("\\"))
        if (mean := reader.table.means.get(name)) is not None:
            mean = reader.entry(
                mean.xreplace(reader.table.values), name, factor.token, [], replace(scope, marked=False)
            )
            values = {sign: reader.item(bracket.items[0], scope.binding({name: S(sign)})) for sign in (1, -1)}
            return Add(*((1 + sign * mean) / 2 * value for sign, value in values.items()))
        with suppress(NotScalar):
            value = reader.item(bracket.items[0], replace(scope, marked=False))
            if not factor.sub and value.as_coeff_Mul()[1] in reader.notes.uses:
                return value
    raise Defining(factor.token, "an average")


def progression(reader: "Reader", factors: Sequence[Factor], scope: Scope) -> Expr | None:
    """1 × 3 × … × (2k − 1), for a number k; None for any other product."""
    if (
        len(factors) != 7
        or factors[4].token.text != r"\dots"
        or any(each.token.text not in (r"\times", r"\cdot") for each in factors[1::2])
    ):
        return None
    first, second, last = (reader.product([factors[n]], replace(scope, marked=False)) for n in (0, 2, 6))
    if (
        not all(each.is_Integer for each in (first, second, last))
        or not second - first > 0
        or last - first > MAX_TERMS
    ):
        raise NotScalar(factors[4].token, "a product of a symbolic number of factors")
    return Mul(*range(first, last + 1, second - first))


def _integral(reader: "Reader", sign: Factor, body: list[Factor], scope: Scope) -> Expr:
    """Every integral is written over the Gaussian measure, with steps for its limits."""
    signs = [sign]
    while body and body[0].token.text == r"\int":
        signs.append(body.pop(0))
    end = next((n for n, factor in enumerate(body) if factor.token.text == r"\int"), len(body))
    own, differentials, trailing = _without_differentials(body[:end])
    if not differentials or (
        len(differentials) != len(signs) and any(each.sub or each.sups for each in signs)
    ):
        raise NotScalar(sign.token, "an integral without a differential for each sign")
    variables = {name: _fresh(reader, name, scope) for name, _ in differentials}
    inner = scope.binding(variables)
    integrand = reader.product(own + body[end:], inner)
    for each, variable in zip(signs[::-1] if trailing else signs, variables.values(), strict=False):
        lower, upper = _bound(reader, each.sub, -oo, inner), _bound(reader, sum(each.sups, ()), oo, inner)
        above = S.One if lower == -oo else Heaviside(variable - lower)
        integrand *= (
            Heaviside(upper - variable)
            if lower == -oo and upper != oo
            else above - (0 if upper == oo else Heaviside(variable - upper))
        )
    for name, gaussian in differentials:
        if not gaussian:
            if not any(isinstance(node, exp) and node.has(variables[name]) for node in nodes(integrand)):
                raise NotScalar(sign.token, "an integral that is not Gaussian")
            integrand /= normal_density(variables[name])
    for variable in reversed(variables.values()):
        integrand = GaussianIntegral(integrand, variable)
    return integrand


def _bound(reader: "Reader", script: Script, otherwise: Expr, scope: Scope) -> Expr:
    if not script or re.fullmatch(r"\\mathbb\{?R\}?", source(script)):
        return otherwise
    value = reader.script(script, scope)
    if value.has(oo, -oo) and value != otherwise:
        raise NotScalar(script[0], "an integral along another path")
    return value


def _fresh(reader: "Reader", name: Name, scope: Scope) -> Symbol:
    """A variable of integration that hides no parameter and no outer variable."""
    symbol = name.symbol
    taken = {
        *reader.table.setting.domains,
        *reader.table.values,
        *free_symbols(*(value for _, value in scope.variables)),
    }
    while symbol in taken:
        symbol = Symbol(f"{symbol}_prime")
    return symbol


def _without_differentials(factors: list[Factor]) -> tuple[list[Factor], list[tuple[Name, bool]], bool]:
    """The other factors; each variable and whether its measure is Dt; and whether those come last."""
    others: list[Factor] = []
    found: list[tuple[Name, bool]] = []
    rest, trailing = factors[:], False
    while rest:
        factor = rest.pop(0)
        base = factor.base
        if isinstance(base, Letter) and base.stem in ("d", "D") and not factor.sups:
            variable = parse(factor.sub).factors[:1] if factor.sub and base.stem == "D" else rest[:1]
            if variable and (name := name_of(variable[0])):
                if name.marks & {"mathbf"}:
                    raise NotScalar(factor.token, "an integral over a vector")
                trailing = trailing or (bool(others) and not found)
                found.append((name, base.stem == "D"))
                del rest[: 0 if factor.sub else 1]
                continue
        if isinstance(base, Fraction) and base.above.factors:
            above, inner, _ = _without_differentials(list(base.above.factors))
            if inner:
                found += inner
                top = Term((), tuple(above) or (Factor(Number(base.token.written("1"))),))
                factor = replace(factor, base=replace(base, above=Sum((top,))))
        others.append(factor)
    return others, found, trailing


def _series(reader: "Reader", operator: Factor, body: list[Factor], scope: Scope) -> Expr:
    """Between numbers it is written out. Σ_{k,n=1}^{K,M} or Σ_{kn} over hidden units stays a sum."""
    refusal = NotScalar(operator.token, "a sum or a product over such a range")
    indices, is_sum = _indices(operator), operator.token.text == r"\sum"
    if not indices or bool(operator.sups) != ("=" in source(operator.sub)):
        raise refusal
    first, lasts = _range(reader, operator, replace(scope, marked=False))
    if lasts == [oo] and is_sum:
        lasts = [first + FIRST_TERMS - 1]
        reader.notes.truncated = reader.notes.endless = True
    inner = scope.binding({Name(index): Symbol(index) for index in indices})
    if is_sum and len(lasts) in (1, len(indices)) and _is_over_units(reader, body, inner):
        limits = ((Symbol(index), first, last) for index, last in zip(indices, cycle(lasts)))
        return SymbolicSum(reader.product(body, inner), *limits)
    if indices[1:] or not (first.is_Integer and lasts[0].is_Integer and lasts[0] - first < MAX_TERMS):
        raise refusal
    scopes = (
        replace(scope.binding({Name(indices[0]): S(n)}), indices=(*scope.indices, (indices[0], str(n))))
        for n in range(first, lasts[0] + 1)
    )
    return (Add if is_sum else Mul)(*(reader.product(body, each) for each in scopes))


def _is_over_units(reader: "Reader", body: list[Factor], scope: Scope) -> bool:
    with suppress(NotScalar):
        return bool(reader.aside().product(body, scope).has(AppliedUndef, Indexed))
    return False


def _range(reader: "Reader", operator: Factor, scope: Scope) -> tuple[Expr, list[Expr]]:
    """The first value of the indices, and the last of each."""
    if not operator.sups:
        counts = map(usual_range, _indices(operator))
        return S.One, [reader.table.values.get(count, count) for count in counts]
    first = operator.sub[[token.text for token in operator.sub].index("=") + 1 :]
    parts = groupby(operator.sups[0], lambda token: token.text == ",")
    return reader.script(first, scope), [
        reader.script(tuple(part), scope) for comma, part in parts if not comma
    ]


def _indices(operator: Factor) -> list[str]:
    found = re.fullmatch(r"([a-z](?:,?[a-z])*)(=[^,=]+)?", source(operator.sub))
    return list(found[1].replace(",", "")) if found and operator.token.text in (r"\sum", r"\prod") else []


def with_whole_summands(terms: Sequence[Term]) -> Iterator[Term]:
    """Σ_k a(k) + b(k) is one sum, since its second term holds the index."""
    rest = list(terms)
    while rest:
        term = rest.pop(0)
        at = next((n for n, factor in enumerate(term.factors[:-1]) if _indices(factor)), None)
        more = list(takewhile(partial(_holds_index, term.factors[at]), rest)) if at is not None else []
        if at is not None and more:
            del rest[: len(more)]
            token, summand = term.factors[at + 1].token, Sum((Term((), term.factors[at + 1 :]), *more))
            bracket = Bracket(token.written("("), (Chain((summand,), ()),), token.written(")"))
            term = Term(term.signs, (*term.factors[: at + 1], Factor(bracket)))
        yield term


def _holds_index(operator: Factor, term: Term) -> bool:
    texts = {factor.token.text for factor in factors_in(Sum((term,)))}
    return r"\sum" not in texts and not texts.isdisjoint(_indices(operator))


def _limit(reader: "Reader", operator: Factor, body: list[Factor], scope: Scope) -> Expr:
    """The operand. The statement becomes an expansion in that limit."""
    plain = replace(scope, marked=False)
    try:
        chain = parse(operator.sub)
        variable, point = (reader.sum(member, plain) for member in chain.members)
    except (Unreadable, ValueError):
        raise NotScalar(operator.token, "a limit in several variables") from None
    if not variable.is_Symbol or not point.is_number:
        raise NotScalar(operator.token, "a limit that is not that of a parameter at a number")
    reader.notes.limits = {variable: point, **reader.notes.limits}
    return reader.product(body, scope)
