"""The syntax of one statement: relations between sums of terms, each term a row of factors.

The grammar stops there. Whether K(K-1) is a product and H(x) a call, or whether a superscript is a power,
is for the symbol table to say, so scripts stay tokens until they are needed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import lark

from derive.verify.latex.lexer import Letter, lexemes
from derive.verify.latex.tokens import MAX_NESTING, Token, Unreadable

_GRAMMAR = r"""
    chain:    sum (RELATION sum)*
    sum:      first term*
    first:    SIGN* factors -> term
    term:     SIGN+ factors
    factors:  factor+
    factor:   base (SUB | SUP | PRIME | BANG)*
    ?base:    NUMBER -> number | LETTER | COMMAND -> command | bracket
            | FRAC _BEGIN sum _END _BEGIN sum _END -> fraction
            | ROOT _BEGIN sum _END -> root
            | ACCENT _BEGIN chain _END -> accented
    bracket:  OPEN chain (_COMMA chain)* CLOSE
    %declare RELATION SIGN SUB SUP PRIME BANG NUMBER LETTER COMMAND FRAC ROOT ACCENT OPEN CLOSE
    %declare _BEGIN _END _COMMA
"""

Script = tuple[Token, ...]


@dataclass(frozen=True)
class Number:
    token: Token


@dataclass(frozen=True)
class Command:
    """A function, an operator such as ∫, a sign of multiplication, dots, or a matrix."""

    token: Token


@dataclass(frozen=True)
class Fraction:
    token: Token
    above: "Sum"
    below: "Sum"


@dataclass(frozen=True)
class Root:
    token: Token
    index: Script
    radicand: "Sum"


@dataclass(frozen=True)
class Bracket:
    """Its token is the opening bracket, or an accent over more than a letter."""

    token: Token
    items: tuple["Chain", ...]
    closing: Token


@dataclass(frozen=True)
class Factor:
    base: Number | Letter | Command | Fraction | Root | Bracket
    sub: Script = ()
    #: More than one only in {x^a}^b.
    sups: tuple[Script, ...] = ()
    primes: int = 0
    factorials: int = 0

    @property
    def token(self) -> Token:
        return self.base.token


@dataclass(frozen=True)
class Term:
    signs: tuple[Token, ...]
    factors: tuple[Factor, ...]


@dataclass(frozen=True)
class Sum:
    terms: tuple[Term, ...]

    @property
    def token(self) -> Token:
        return self.terms[0].factors[0].token

    @property
    def factors(self) -> tuple[Factor, ...]:
        """The factors of a sum that is one unsigned term, else none."""
        return self.terms[0].factors if len(self.terms) == 1 and not self.terms[0].signs else ()


@dataclass(frozen=True)
class Chain:
    """a = b ≈ c has three members and two relations."""

    members: tuple[Sum, ...]
    relations: tuple[Token, ...]

    @property
    def factors(self) -> tuple[Factor, ...]:
        return () if self.relations else self.members[0].factors


def parse(tokens: Sequence[Token]) -> Chain:
    parser = _parser().parse_interactive("")
    opened: list[Token] = []
    for kind, token, value in lexemes(tokens):
        lexeme = lark.Token(kind, token.text)
        lexeme.value = value
        try:
            parser.feed_token(lexeme)
        except lark.UnexpectedToken:
            unopened = kind == "CLOSE" and not opened
            unclosed = kind == "_END" and opened and opened[-1].text != "{"
            if unclosed:
                raise Unreadable(opened[-1], "it is never closed") from None
            raise Unreadable(token, "it closes nothing" if unopened else "it cannot stand here") from None
        if kind in ("OPEN", "_BEGIN"):
            opened.append(token if kind == "OPEN" else token.written("{"))
        elif kind in ("CLOSE", "_END"):
            opened.pop()
        if len(opened) > MAX_NESTING:
            raise Unreadable(token, f"brackets are nested deeper than the limit of {MAX_NESTING}")
    try:
        chain: Chain = parser.feed_eof()
    except lark.UnexpectedToken:
        cause = "it is never closed" if opened else "something must follow it"
        raise Unreadable((opened or tokens)[-1], cause) from None
    return chain


def sums_in(part: Sum) -> Iterator[Sum]:
    """The sum, and all that stand within its brackets, fractions and roots, from the outside in."""
    yield part
    for factor in (factor for term in part.terms for factor in term.factors):
        match factor.base:
            case Fraction(_, above, below):
                inner = [above, below]
            case Root(_, _, radicand):
                inner = [radicand]
            case Bracket(_, items, _):
                inner = [member for item in items for member in item.members]
            case _:
                inner = []
        for each in inner:
            yield from sums_in(each)


def factors_in(part: Sum) -> Iterator[Factor]:
    return (factor for inner in sums_in(part) for term in inner.terms for factor in term.factors)


class _Builder(lark.Transformer):  # one method for each rule of the grammar
    def chain(self, parts: list[Any]) -> Chain:
        return Chain(tuple(parts[::2]), tuple(relation.value for relation in parts[1::2]))

    def sum(self, terms: list[Term]) -> Sum:
        return Sum(tuple(terms))

    def term(self, parts: list[Any]) -> Term:
        return Term(tuple(sign.value for sign in parts[:-1]), parts[-1])

    def factors(self, factors: list[Factor]) -> tuple[Factor, ...]:
        return tuple(factors)

    def factor(self, parts: list[Any]) -> Factor:
        base = parts[0].value if isinstance(parts[0], lark.Token) else parts[0]
        factor = base if isinstance(base, Factor) else Factor(base)
        for mark in parts[1:]:
            match mark.type:
                case "SUB":
                    factor = replace(factor, sub=factor.sub + mark.value)
                case "SUP":
                    factor = replace(factor, sups=(*factor.sups, mark.value))
                case "PRIME":
                    factor = replace(factor, primes=factor.primes + 1)
                case "BANG":
                    factor = replace(factor, factorials=factor.factorials + 1)
        return factor

    def number(self, parts: list[Any]) -> Number:
        return Number(parts[0].value)

    def command(self, parts: list[Any]) -> Command:
        return Command(parts[0].value)

    def fraction(self, parts: list[Any]) -> Fraction:
        return Fraction(parts[0].value, parts[1], parts[2])

    def root(self, parts: list[Any]) -> Root:
        token, index = parts[0].value
        return Root(token, index, parts[1])

    def bracket(self, parts: list[Any]) -> Bracket:
        return Bracket(parts[0].value, tuple(parts[1:-1]), parts[-1].value)

    def accented(self, parts: list[Any]) -> Factor | Bracket:
        accent, inside = parts[0].value, parts[1]
        if len(inside.factors) == 1 and isinstance(letter := inside.factors[0].base, Letter):
            return replace(
                inside.factors[0], base=replace(letter, accents=letter.accents | {accent.text[1:]})
            )
        return Bracket(accent, (inside,), accent)


@cache
def _parser() -> lark.Lark:
    return lark.Lark(_GRAMMAR, start="chain", parser="lalr", lexer="basic", transformer=_Builder())
