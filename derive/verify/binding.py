"""Which symbol on the left a comment's quantity stands for."""

from collections.abc import Iterator, Sequence

from sympy import Symbol

from derive.verify.directives import Directive
from derive.verify.latex.lexer import Letter
from derive.verify.latex.syntax import Bracket, Chain, Factor, Sum, Term, factors_in, sums_in
from derive.verify.names import Name, head_name, head_of, name_for, name_of, superscripts
from derive.verify.subject import Notation

_NOT_SYMBOLS = {Name("pi"), Name("e"), Name("infty")}


def bind(directive: Directive, statements: Sequence[Chain], notation: Notation) -> dict[Name, str]:
    """Each quantity goes to its own symbol if a left side has it, and the rest to the left sides in order.

    An order parameter, which is a quantity and a parameter too, is the quantity where it stands alone.
    """
    unbound = [name for name in directive.names if name not in notation.groups or name in notation.quantities]
    assigned = {name_for(Symbol(name)) for name in directive.assignments}
    sides = [
        [
            name
            for name in _names(chain, branch)
            if name not in _NOT_SYMBOLS and not assigned & {*name.spellings()}
        ]
        for chain in statements
        for branch in ((0, 1) if len(unbound) > 1 else (None,))
    ]
    bound: dict[Name, str] = {}
    for name in (name for side in sides for name in side):
        if name not in bound and (own := [each for each in unbound if each in notation.candidates(name)]):
            bound[name] = unbound.pop(unbound.index(own[0]))
    for side in sides:
        if unbound and side and not bound.keys() & set(side):
            bound[min(side, key=lambda name: notation.parameter(name) is not None)] = unbound.pop(0)
    for chain in statements:
        alone = head_name(chain.members[0])
        parameter = notation.parameter(alone) if alone and alone not in assigned else None
        if alone and parameter and notation.is_order_parameter(parameter):
            bound.setdefault(alone, parameter.name)
    return bound


def with_average_as_symbol(chain: Chain) -> Chain:
    """A left side such as ⟨Δw₁ Δw₂⟩ or E[Δw | w] is one symbol, for a comment to bind. ⟨−f⟩ stays."""
    match chain.members[0].factors:
        case (Factor(Letter(token, "E")), Factor(Bracket(opening), sups=())) if opening.text != "(":
            pass
        case (Factor(Bracket(token), sups=()),) if token.text == r"\langle":
            inside = [factor for factor in factors_in(chain.members[0]) if factor.token.text != token.text]
            if len(inside) == 1 and name_of(inside[0]) and superscripts(inside[0])[0] == 1:
                return chain
        case _:
            return chain
    symbol = Factor(Letter(token, f"average{token.serial}"))
    return Chain((Sum((Term((), (symbol,)),)), *chain.members[1:]), chain.relations)


def _names(chain: Chain, branch: int | None) -> Iterator[Name]:
    """λ_{1,2} is two names only where the formula has a ± to tell them apart."""
    signs = (
        sign.text
        for member in chain.members
        for part in sums_in(member)
        for term in part.terms
        for sign in term.signs
    )
    chosen = branch if {r"\pm", r"\mp"} & set(signs) else None
    return filter(
        None, (name_of(factor, superscripts(factor)[0], chosen) for factor in _symbols(chain.members[0]))
    )


def _symbols(side: Sum) -> list[Factor]:
    if head := head_of(side):
        return [head[0]]
    factors = list(factors_in(side))
    derivatives = [factor for factor in factors if (name := name_of(factor)) and name.derivative]
    return derivatives or factors
