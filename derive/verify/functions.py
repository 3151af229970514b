"""Function application: which factors are the argument, and what the call is worth."""

from collections.abc import Callable
from dataclasses import replace
from inspect import signature
from typing import TYPE_CHECKING

from sympy import Add, E, Expr, Mul, Rational, S, Symbol, log

from derive.core.calculus import substitute
from derive.core.reading import FUNCTIONS
from derive.core.special import H
from derive.verify.definitions import Definition
from derive.verify.latex import vocabulary as known
from derive.verify.latex.lexer import Letter
from derive.verify.latex.syntax import Bracket, Chain, Command, Factor, factors_in
from derive.verify.latex.tokens import Token, Unreadable, source
from derive.verify.names import INDEX_LETTERS, Name, is_argument_list, name_of
from derive.verify.scope import NotScalar, Scope
from derive.verify.table import Use

if TYPE_CHECKING:
    from derive.verify.meaning import Reader

#: Letters that are functions before a bracket, unless the document defines them otherwise.
_LETTERS = {
    Name("H"): FUNCTIONS["H"],
    Name("Theta"): FUNCTIONS["step"],
    Name("delta"): FUNCTIONS["delta"],
    Name("Phi"): lambda x: H(-x),
    Name("Phi", below=("2",)): FUNCTIONS["Phi2"],
}
_ORDERS = {Name("O"): False, Name("O", frozenset(["mathcal"])): False, Name("o"): True}
_BRACKETS = ("(", "[", r"\{", "{")
_GAUSSIAN = (r"\int", r"\erf", r"\erfc")


def is_function(factor: Factor) -> bool:
    return isinstance(factor.base, Command) and factor.token.text[1:] in {
        *known.FUNCTIONS,
        *known.RECIPROCALS,
    }


def restates(definition: Definition) -> bool:
    """H(x) = ∫_x^∞ Dt does not define H anew, but makes a claim about it."""
    tokens = (factor.token.text for factor in factors_in(definition.body))
    return definition.name in (Name("H"), Name("Phi")) and any(text in _GAUSSIAN for text in tokens)


def apply(reader: "Reader", function: Factor, rest: list[Factor], scope: Scope) -> Expr:
    """A named function of the bracket that follows it, or else of the factors up to the next function."""
    token, name = function.token, function.token.text[1:]
    if function.primes or (function.sub and name != "log"):
        raise NotScalar(token, "an extremum or a derivative")
    if not rest:
        raise NotScalar(token, "a function without its argument")
    if [source(sup) for sup in function.sups] == ["-1"] and f"a{name}" in FUNCTIONS:
        name, function = f"a{name}", replace(function, sups=())
    call = take_arguments(rest, takes_any=True)
    arguments = _values(reader, call, scope) if call else [_bare_argument(reader, name, rest, scope)]
    if name == "exp" and len(arguments) == 1:
        value = reader.power(E, arguments[0], token)
    elif name in known.RECIPROCALS:
        value = reader.power(
            _call(FUNCTIONS[known.RECIPROCALS[name]], arguments, token), S.NegativeOne, token
        )
    else:
        value = _call(FUNCTIONS[known.FUNCTIONS.get(name, name)], arguments, token)
    if function.sub:
        value *= reader.power(log(reader.script(function.sub, scope)), S.NegativeOne, token)
    value = reader.scripted(value, replace(function, sub=()), scope)
    return reader.scripted(value, call, scope) if call else value


def apply_letter(reader: "Reader", letter: Factor, rest: list[Factor], scope: Scope) -> Expr | None:
    """H(x), Θ(x), δ(x), Φ(x), Φ_2(h, k, r) or an order term; None for any other letter."""
    name = name_of(letter, superscripts=0)
    if name not in {*_LETTERS, *_ORDERS} or not (call := take_arguments(rest, takes_any=True)):
        return None
    if name in _ORDERS:
        symbol = Symbol(f"O({letter.token.serial})")
        reader.notes.orders[symbol] = _ORDERS[name]
        return symbol * Add(*_values(reader, call, replace(scope, marked=False)))
    value = _call(_LETTERS[name], _values(reader, call, scope), letter.token)
    return reader.scripted(reader.scripted(value, Factor(letter.base, sups=letter.sups), scope), call, scope)


def take_arguments(rest: list[Factor], takes_any: bool) -> Factor | None:
    """Removes the next factor if it is a bracket, and either `takes_any` or it looks like arguments."""
    if not rest or not isinstance(bracket := rest[0].base, Bracket):
        return None
    return (
        rest.pop(0) if is_argument_list(bracket) or (takes_any and bracket.token.text in _BRACKETS) else None
    )


def bind_arguments(
    reader: "Reader", definition: Definition, call: Bracket | None, scope: Scope
) -> dict[Name, Expr]:
    """The definition's variables. In a formal argument that is a product, as ζθ, the first letter is one."""
    if call is None or definition.arguments is None:
        return {}
    if len(call.items) != len(definition.arguments.items):
        line = definition.arguments.token.line
        raise NotScalar(
            call.token, f"a call with other arguments than those of its definition in line {line}"
        )
    values = {}
    for formal, actual in zip(definition.arguments.items, call.items, strict=True):
        value = reader.item(actual, scope)
        if formal.factors and (name := name_of(formal.factors[0])):
            others = reader.product(formal.factors[1:], replace(scope, marked=False))
            values[name] = value / others if others != 0 else S.One
        elif reader.item(formal, replace(scope, marked=False)) != reader.item(
            actual, replace(scope, marked=False)
        ):
            raise NotScalar(call.token, "a function that is defined for other values only")
    return values


def unit_labels(call: Bracket) -> list[Symbol]:
    """The i, n and k of the kernel I_3(i, n, k); none for arguments of any other kind."""
    texts = [item.factors[0].token.text if len(item.factors) == 1 else "" for item in call.items]
    return [Symbol(text) for text in texts] if texts[1:] and set(texts) <= INDEX_LETTERS else []


def with_arguments(reader: "Reader", use: Use, name: Name, call: Bracket | None, scope: Scope) -> Use:
    """λ(1) sets the parameter that λ(β) names elsewhere in the document. α_c(κ) sets nothing."""
    labels = [item.members[0].token.text for item in call.items] if call else []
    if call is None or (labels[1:] and labels == [str(n + 1) for n in range(len(labels))]):
        return use  # the 1, 2, 3 of I_3(1, 2, 3) only number the fields of a kernel
    table = reader.table

    def parameter_in(item: Chain, bare: bool) -> Symbol | None:
        letter = name_of(item.factors[0]) if len(item.factors) == 1 else None
        return (
            table.notation.parameter(replace(letter, marks=frozenset()) if bare else letter)
            if letter
            else None
        )

    signatures = (
        [parameter_in(item, bare=True) for item in definition.arguments.items]
        for definition, _ in table.definitions.named(name)
        if definition.arguments and len(definition.arguments.items) == len(call.items)
    )
    arguments = []
    for parameter, item in zip(
        next(filter(all, signatures), [None] * len(call.items)), call.items, strict=True
    ):
        if named := parameter_in(item, bare=False):
            reader.notes.seen.add(named)
            continue
        if item.relations:
            parameter = parameter_in(Chain(item.members[:1], ()), bare=False)
            if item.relations[0].text != "=":
                if parameter is None or parameter.name not in table.directive.limits:
                    raise Unreadable(item.relations[0], "only the left side may have a limit as its argument")
                continue
        aside = reader.aside()
        value = aside.sum(item.members[-1], scope)
        if parameter and not aside.notes.unknown:
            quantities = {symbol: Symbol(each.quantity) for symbol, each in aside.notes.uses.items()}
            if table.given.get(parameter) != value:
                arguments.append((parameter, substitute(value, quantities)))
        elif value.is_number and value not in [*table.given.values(), *table.notation.defaults.values()]:
            cause = "name the parameter that has this value, as in `% derive: kappa=0`"
            raise Unreadable(item.members[0].token, cause)
    return Use(use.quantity, tuple(arguments))


def _values(reader: "Reader", call: Factor, scope: Scope) -> list[Expr]:
    if isinstance(call.base, Bracket) and len(call.base.items) > 1:
        return [reader.item(item, scope) for item in call.base.items]
    return [reader.base(call, scope)]


def _bare_argument(reader: "Reader", name: str, rest: list[Factor], scope: Scope) -> Expr:
    """ln 2π and ln 2 cosh x are one logarithm; sin x cos y and ln x / 2 are not one function."""
    values = [reader.take(rest, scope)]
    after_number = name in ("ln", "log") and isinstance(values[0], Rational)
    while rest and (not isinstance(rest[0].base, Command) or (after_number and is_function(rest[0]))):
        if isinstance(rest[0].base, Letter) and name_of(rest[0], 0) in _LETTERS and not after_number:
            break
        values.append(reader.take(rest, scope))
        after_number = False
    return Mul(*values)


def _call(function: Callable[..., Expr], arguments: list[Expr], token: Token) -> Expr:
    expected = len(signature(function).parameters)
    if len(arguments) != expected:
        raise NotScalar(token, f"a function of {len(arguments)} arguments in place of {expected}")
    try:
        return function(*arguments)
    except ValueError:
        raise Unreadable(token, "its argument is not real") from None
