r"""Decorated symbols, reduced to what tells them apart: \eta_{\rm max} and \eta^\text{max} are one name."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache

from sympy import Symbol

from derive.render.symbols import name_latex
from derive.verify.latex import vocabulary as known
from derive.verify.latex.lexer import Letter
from derive.verify.latex.syntax import Bracket, Factor, Fraction, Script, Sum, factors_in, parse
from derive.verify.latex.tokens import Unreadable, source, tokenize

#: Letters that stand for any index in a definition such as ψ_i = 1 + C_ii.
INDEX_LETTERS = frozenset("ijklmnab")

_DECORATION = {"{", "}", *known.UPRIGHT, *known.UPRIGHT_SWITCHES}
_WORDS = {r"\max": "max", r"\min": "min", "*": "star", r"\infty": "inf", r"\dagger": "dagger"}
_SIGNS = {r"\pm": "+-", r"\mp": "-+"}
_DIFFERENTIALS = ("d", "partial")


@dataclass(frozen=True)
class Name:
    stem: str
    #: Accents, primes and words such as "opt", whether they stand above or below.
    marks: frozenset[str] = frozenset()
    below: tuple[str, ...] = ()
    above: tuple[str, ...] = ()
    #: The variable, if this is a derivative such as dR/dα.
    derivative: "Name | None" = None

    @property
    def symbol(self) -> Symbol:
        parts = [self.stem, "".join(self.below), "".join(self.above), *sorted(self.marks)]
        return Symbol("_".join(part for part in parts if part))

    @property
    def has_index_letters(self) -> bool:
        return bool(self.below) and set(self.below) <= INDEX_LETTERS

    def spellings(self) -> Iterator["Name"]:
        r"""Itself, then what it commonly stands for: \varrho for \rho, \eta_w for \eta, \dot R for dR/dα."""
        for stem in dict.fromkeys([self.stem, self.stem.removeprefix("var")]):
            name = replace(self, stem=stem)
            yield name
            if stem == "eta" and self.below == ("w",):
                yield replace(name, below=())
            if "dot" in self.marks or self.derivative in (Name("t"), Name("tau")):
                yield replace(name, marks=self.marks - {"dot"}, derivative=Name("alpha"))
            if stem == "epsilon" and "gen" in self.marks:
                yield replace(name, marks=self.marks - {"gen"}, below=("g",))
            if "Delta" in self.marks:  # as a comment writes Δq
                yield replace(name, marks=self.marks - {"Delta"}, below=(*self.below, "Delta"))
            if self.below == ("0",):
                yield replace(name, below=("o",))
            if self.above and all(part.isalpha() for part in self.above):
                yield replace(name, below=self.below + self.above, above=())

    def with_indices(self, values: Mapping[str, str]) -> "Name":
        return replace(self, below=tuple(values.get(index, index) for index in self.below))

    def indices_for(self, use: "Name") -> dict[str, str] | None:
        """The values of this name's index letters that make it `use`, if there are any."""
        values = {
            own: other for own, other in zip(self.below, use.below, strict=False) if own in INDEX_LETTERS
        }
        return values if self.with_indices(values) == use else None


def name_of(factor: Factor, superscripts: int = 1, branch: int | None = None) -> Name | None:
    r"""The name of a letter with its subscript and its first `superscripts`, or of a derivative.

    With `branch` 0 or 1 it is the upper or lower of the two that \lambda_{1,2} or \lambda_\pm stands for.
    """
    base = factor.base
    if isinstance(base, Fraction):
        return _derivative(base)
    if not isinstance(base, Letter):
        return None
    below, low_words = _parts(factor.sub, branch)
    above, high_words = _parts(tuple(token for sup in factor.sups[:superscripts] for token in sup), branch)
    primes = {"prime" * factor.primes} - {""}
    return Name(base.stem, base.accents | low_words | high_words | primes, below, above)


def is_decoration(script: Script) -> bool:
    """A superscript that can be no power: a word, a star, or what is no formula."""
    if any(token.text in _DECORATION - {"{", "}"} for token in script) and not _parts(script, None)[0][1:]:
        return True
    return (
        re.fullmatch(r"[A-Za-z]{3,}|\\(max|min|infty|dagger|top|intercal|perp|pm|mp)|[-+*]+", source(script))
        is not None
    )


def superscripts(factor: Factor) -> tuple[int, ...]:
    """How many superscripts may belong to the name, the likelier first: x^c is a name, and x^2 a power."""
    if not factor.sups or is_decoration(factor.sups[0]) or source(factor.sups[0]) == "0":
        return (1,)
    return (0, 1) if re.fullmatch(r"[2-9]|-.+|.*(/[0-9]|\\frac).*", source(factor.sups[0])) else (1, 0)


def head_of(side: Sum) -> tuple[Factor, Bracket | None] | None:
    """The symbol and its arguments, if they are all that `side` consists of."""
    match side.factors:
        case (symbol,) if name_of(symbol):
            return symbol, None
        case (symbol, Factor(Bracket() as arguments, (), ())) if name_of(symbol) and is_argument_list(
            arguments
        ):
            return symbol, arguments
    return None


def head_name(side: Sum) -> Name | None:
    head = head_of(side)
    return name_of(head[0]) if head else None


def is_argument_list(bracket: Bracket) -> bool:
    """(κ), (1), (K=3) and (t, 2x) are lists of arguments; (K-1) and (2x) are factors."""
    first = bracket.items[0]
    return bracket.token.text == "(" and (
        len(bracket.items) > 1 or bool(first.relations) or len(first.factors) == 1
    )


@cache
def name_in(latex: str) -> Name | None:
    """The first symbol in the LaTeX of one of the model's quantities or parameters."""
    try:
        tokens = [token for token in tokenize(latex) if token.text not in known.INVISIBLE | known.SIZES]
        factors = factors_in(parse(tokens).members[0]) if tokens else iter(())
    except Unreadable:
        return None
    return next(filter(None, map(name_of, factors)), None)


def name_for(symbol: Symbol) -> Name | None:
    return name_in(name_latex(symbol.name))


def _derivative(fraction: Fraction) -> Name | None:
    match fraction.above.factors, fraction.below.factors:
        case (Factor(Letter(_, top)), function), (Factor(Letter(_, bottom)), variable) if top == bottom:
            name = name_of(function)
            if top in _DIFFERENTIALS and name and name_of(variable):
                return replace(name, derivative=name_of(variable))
    return None


def _parts(script: Script, branch: int | None) -> tuple[tuple[str, ...], frozenset[str]]:
    """The indices of a script, one a character or command, and its words."""
    text = source(token for token in script if token.text not in _DECORATION)
    if branch is not None:
        halves = re.split("[,/]", text)
        text = halves[branch] if len(halves) == 2 else _SIGNS[text][branch] if text in _SIGNS else text
    indices, words = [], set()
    for part in re.findall(r"\\[A-Za-z]+|[A-Za-z]+|[^\s,]", text):
        if (
            part in _WORDS
            or part == "min"
            or (part.isalpha() and part[1:] and not set(part) <= INDEX_LETTERS)
        ):
            words.add(_WORDS.get(part, part))
        else:
            indices += [part[1:].removeprefix("var")] if part.startswith("\\") else list(part)
    return tuple(indices), frozenset(words)
