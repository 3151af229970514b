"""From syntax to SymPy, through the symbol table."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from math import inf

from sympy import Add, E, Expr, Function, Indexed, Mul, Rational, S, Symbol, factorial, nan, oo, pi, zoo

from derive.core.calculus import free_symbols, substitute
from derive.core.reading import FUNCTIONS, MAX_DIGITS, MAX_EXPONENT
from derive.verify import functions, operators
from derive.verify.definitions import Definition
from derive.verify.latex.lexer import DIFFERENCE, Letter
from derive.verify.latex.syntax import (
    Bracket,
    Chain,
    Command,
    Factor,
    Fraction,
    Number,
    Root,
    Script,
    Sum,
    Term,
    parse,
)
from derive.verify.latex.tokens import MAX_NESTING, Token, Unreadable, source
from derive.verify.latex.vocabulary import OPENING
from derive.verify.names import Name, is_argument_list, is_decoration, name_of, superscripts
from derive.verify.scope import Defining, Notes, NotScalar, Scope
from derive.verify.table import Entry, Table, Use

#: After "=", 0.5 and 0.25 are exact, and 0.833 is rounded.
ROUNDED_DIGITS = 3
#: Factors read for one statement, definitions included.
MAX_FACTORS = 20_000

#: Stands between the reader and every sign ("term"), number and parameter: (token, kind, value) → value.
Marker = Callable[[Token, str, Expr], Expr]

_CONSTANTS = {Name("pi"): pi, Name("e"): E, Name("infty"): oo}
_NO_SCALARS = frozenset(["mathbf", "mathbb"])


@dataclass
class Reader:
    """Reads the members of one statement. `branch` is 0 for the upper signs of ±, and 1 for the lower."""

    table: Table
    branch: int = 0
    #: Decimals with this many digits are taken to be rounded.
    rounded_digits: float = ROUNDED_DIGITS
    marker: Marker | None = None
    notes: Notes = field(default_factory=Notes)
    _defined: dict[tuple[Definition, Scope], Expr] = field(default_factory=dict, init=False)
    #: Counts the factors read, those read aside included.
    _factors: Iterator[int] = field(default_factory=itertools.count)

    def aside(self) -> "Reader":
        """One that leaves no trace in the notes, and takes decimals as they stand."""
        return replace(self, notes=Notes(), marker=None, rounded_digits=inf)

    def mark(self, token: Token, kind: str, value: Expr, scope: Scope) -> Expr:
        if not self.marker or not scope.marked or (scope.in_exponent and kind == "symbol"):
            return value
        return self.marker(token, f"{kind} of exponent" if scope.in_exponent else kind, value)

    def sum(self, node: Sum, scope: Scope, in_fraction: bool = False) -> Expr:
        alone = in_fraction and len(node.terms) == 1
        return Add(*(self.term(term, scope, alone) for term in operators.with_whole_summands(node.terms)))

    def term(self, term: Term, scope: Scope, alone: bool) -> Expr:
        """A term that stands `alone` in a fraction is a factor of the term around it, and is marked there."""
        first = term.factors[0]
        if len(term.factors) == 1 and first.token.text == r"\dots":
            self.notes.truncated = True
            return S.Zero
        texts = [sign.text for sign in term.signs]
        self.notes.has_branches |= r"\pm" in texts or r"\mp" in texts
        negative = texts.count("-") + texts.count((r"\mp", r"\pm")[self.branch])
        sign = S.NegativeOne**negative
        if term.signs or not alone:
            sign = self.mark(term.signs[0] if term.signs else first.token, "term", sign, scope)
        return sign * self.product(term.factors, scope)

    def item(self, chain: Chain, scope: Scope) -> Expr:
        if chain.relations:
            raise NotScalar(chain.relations[0], "a relation within a formula")
        return self.sum(chain.members[0], scope)

    def script(self, script: Script, scope: Scope) -> Expr:
        try:
            chain = parse(script)
        except Unreadable:
            if is_decoration(script) or any(token.text == "," for token in script):
                raise NotScalar(script[0], "a mark on more than a letter") from None
            raise
        return self.item(chain, scope)

    def product(self, factors: Sequence[Factor], scope: Scope) -> Expr:
        """As in the journals, a product binds tighter than a slash: 1/2K is 1/(2K)."""
        above: list[Expr] = []
        below: list[Expr] = []
        rest, side, slash = list(factors), above, None
        if (progression := operators.progression(self, factors, scope)) is not None:
            return progression
        while rest:
            token = rest[0].token
            if isinstance(rest[0].base, Command) and token.text in ("/", r"\cdot", r"\times", "*"):
                if len(rest) in (1, len(factors)) or rest[0].sub or rest[0].sups:
                    raise Unreadable(token, "it needs a factor on either side")
                side, slash = (below, token) if token.text == "/" else (above, slash)
                rest.pop(0)
                continue
            if (
                side is below
                and isinstance(rest[0].base, Command)
                and factors[-len(rest) - 1].token.text != "/"
            ):
                side = above
            side.append(self.take(rest, scope))
        return Mul(*above) * (self.power(Mul(*below), S.NegativeOne, slash) if slash else 1)

    def take(self, rest: list[Factor], scope: Scope) -> Expr:
        """Removes the first factor and all that it acts on from `rest`, and returns their value."""
        factor = rest.pop(0)
        if next(self._factors) > MAX_FACTORS:
            raise Unreadable(
                factor.token,
                f"with its definitions, the formula is past the limit of {MAX_FACTORS:,} factors",
            )
        if isinstance(factor.base, Command):
            if scope.depth > MAX_NESTING:
                raise Unreadable(factor.token, f"functions are nested deeper than the limit of {MAX_NESTING}")
            act = functions.apply if functions.is_function(factor) else operators.apply
            return act(self, factor, rest, replace(scope, depth=scope.depth + 1))
        if name_of(factor):
            return self.symbol(factor, rest, scope)
        if factor.token.text == r"\langle":
            return self.scripted(operators.average(self, factor, scope), replace(factor, sub=()), scope)
        return self.scripted(self.base(factor, scope), factor, scope)

    def base(self, factor: Factor, scope: Scope) -> Expr:
        match factor.base:
            case Number(token):
                return self.number(token, scope)
            case Fraction(token, above, below):
                if above.token.text in ("d", r"\partial") and below.token.text == above.token.text:
                    raise Defining(token, "a derivative")
                top, bottom = (self.sum(part, scope, in_fraction=True) for part in (above, below))
                return top * self.power(bottom, S.NegativeOne, token)
            case Root(token, index, radicand):
                degree = self.power(self.script(index, scope), S.NegativeOne, token) if index else S.Half
                return self.power(self.sum(radicand, scope), self.mark(token, "root", degree, scope), token)
            case Bracket(token, (item,), closing) if token.text in ("(", "[", r"\{", "{", r"\lvert"):
                if closing.text != OPENING.get(token.text, "}"):
                    raise Unreadable(closing, f"it does not match the {token.text} of line {token.line}")
                value = self.item(item, scope)
                return FUNCTIONS["abs"](value) if token.text == r"\lvert" else value
        raise NotScalar(factor.token, "a list, a norm or an accent over a formula")

    def number(self, token: Token, scope: Scope) -> Expr:
        if len(token.text) > MAX_DIGITS:
            raise Unreadable(
                token.written(token.text[:20]), f"the number is past the limit of {MAX_DIGITS} digits"
            )
        whole, _, decimals = token.text.partition(".")
        unit = Rational(1, 10 ** len(decimals))
        value = int(whole + decimals) * unit
        if decimals and len((whole + decimals).lstrip("0")) >= self.rounded_digits:
            symbol = Symbol(token.text)
            self.notes.rounded[symbol] = value, unit
            return symbol
        return self.mark(token, "number", value, scope)

    def scripted(self, value: Expr, factor: Factor, scope: Scope) -> Expr:
        """The value under the factor's powers and factorials."""
        if factor.sub or factor.primes:
            raise NotScalar(factor.token, "an index or a prime on more than a letter")
        for sup in factor.sups:
            if is_decoration(sup):
                raise NotScalar(sup[0], "a mark on more than a letter")
            value = self.power(value, self.script(sup, replace(scope, in_exponent=value != E)), sup[0])
        if factor.factorials:
            if factor.factorials > 1 or not (value.is_Integer and 0 <= value <= MAX_EXPONENT // 2):
                raise NotScalar(factor.token, "a factorial")
            return factorial(value)
        return value

    def power(self, base: Expr, exponent: Expr, token: Token) -> Expr:
        for part in Add.make_args(exponent):
            size = abs(part.as_coeff_Mul()[0] if not part.is_number else part.evalf(15))
            numbers = [each for each in Mul.make_args(base) if each.is_Rational]
            bits = max((max(abs(each.p), each.q).bit_length() for each in numbers), default=1)
            nested = max(
                (abs(each.exp) for each in Mul.make_args(base) if each.is_Pow and each.exp.is_Rational),
                default=1,
            )
            if not size.is_finite or size * nested > MAX_EXPONENT or size * bits > 4 * MAX_DIGITS:
                raise Unreadable(
                    token,
                    f"it is past the limit: exponents to {MAX_EXPONENT}, numbers to {MAX_DIGITS} digits",
                )
        value = base**exponent
        if value in (zoo, nan):
            raise Unreadable(token, "it divides by zero")
        return value

    def symbol(self, factor: Factor, rest: list[Factor], scope: Scope) -> Expr:
        """A superscript is part of the name if the table knows the name with it, and else a power."""
        if (
            factor.sups
            and self.name(factor, scope, 0, None) == Name("e")
            and not self.table.is_assigned(Name("e"))
        ):
            return self.scripted(E, factor, scope)
        is_parameter = self.table.is_assigned(self.name(factor, scope, 0, None))
        is_zeroth = is_parameter and [source(sup) for sup in factor.sups] == ["0"]  # as in O(K^0)
        for count in (1, 0) if is_zeroth else superscripts(factor):
            names = dict.fromkeys(self.name(factor, scope, count, branch) for branch in (None, self.branch))
            found = [(entry, name) for name in names if (entry := self.look_up(name, scope)) is not None]
            if found:
                # λ_{1,2} is two quantities, although it is also the left side of an equation.
                entry, name = min(found, key=lambda pair: isinstance(pair[0], tuple))
                self.notes.has_branches |= name != next(iter(names))
                value = self.entry(entry, name, factor.token, rest, scope)
                break
        else:
            if (
                isinstance(letter := factor.base, Letter)
                and DIFFERENCE in letter.accents
                and self.look_up(Name(DIFFERENCE), scope) is not None
            ):
                rest.insert(0, replace(factor, base=replace(letter, accents=letter.accents - {DIFFERENCE})))
                return self.symbol(Factor(Letter(letter.token, DIFFERENCE)), [], scope)
            if (call := functions.apply_letter(self, factor, rest, scope)) is not None:
                return call
            count = min(superscripts(factor))
            value = self.unknown(self.name(factor, scope, count, None), factor.token, rest, scope)
        return self.scripted(value, Factor(factor.base, (), factor.sups[count:], 0, factor.factorials), scope)

    def name(self, factor: Factor, scope: Scope, count: int, branch: int | None) -> Name:
        name = name_of(factor, count, branch)
        if name is None:
            raise NotScalar(factor.token, "something other than a symbol")
        return name.with_indices(dict(scope.indices))

    def look_up(self, name: Name, scope: Scope) -> Entry | None:
        if (value := dict(scope.variables).get(name)) is not None:
            return value
        if name == Name("pi"):
            return pi
        entry = self.table.look_up(name)
        if isinstance(entry, tuple) and (entry[0] in scope.within or functions.restates(entry[0])):
            entry = None
        return _CONSTANTS.get(name) if entry is None else entry

    def entry(self, entry: Entry, name: Name, token: Token, rest: list[Factor], scope: Scope) -> Expr:
        if isinstance(entry, Indexed):
            self.notes.has_entries = True
            return entry
        if isinstance(entry, Expr):
            uses = {symbol: use for symbol in free_symbols(entry) if (use := self.table.use_of(symbol))}
            self.notes.uses |= {use.symbol: use for use in uses.values()}
            self.notes.names_quantity |= bool(uses) and not scope.within
            value = substitute(entry, {symbol: use.symbol for symbol, use in uses.items()})
            is_plain = entry not in (E, oo) and name not in dict(scope.variables)
            return self.mark(token, "symbol", value, scope) if is_plain else value
        takes_any = isinstance(entry, tuple) and entry[0].arguments is not None
        call = functions.take_arguments(rest, takes_any)
        arguments = call.base if call and isinstance(call.base, Bracket) else None
        if isinstance(entry, Use) and arguments and (units := functions.unit_labels(arguments)):
            value = Function(entry.quantity.rpartition(".")[2])(*units)
            self.notes.has_kernels = True
        elif isinstance(entry, Use):
            use = functions.with_arguments(self, entry, name, arguments, scope)
            use = replace(use, indices=name.below) if name.has_index_letters else use
            self.notes.uses[value := use.symbol] = use
            self.notes.names_quantity |= not scope.within
        elif call and not takes_any:
            rest.insert(0, call)
            return self.defined(entry[0], entry[1], None, token, scope)
        else:
            value = self.defined(entry[0], entry[1], arguments, token, scope)
        return self.scripted(value, call, scope) if call else value

    def defined(
        self,
        definition: Definition,
        indices: dict[str, str],
        arguments: Bracket | None,
        token: Token,
        scope: Scope,
    ) -> Expr:
        """The body is read where it is used, so that μ = τ + √q t sees the t of the integral around it."""
        if len(scope.within) > MAX_NESTING:
            raise Unreadable(token, f"definitions are nested deeper than the limit of {MAX_NESTING}")
        inner = scope.binding(functions.bind_arguments(self, definition, arguments, scope))
        inner = replace(inner, indices=tuple(indices.items()), within=(*scope.within, definition))
        if (definition, inner) not in self._defined:
            if self.table.definitions.has_rivals(definition):
                self.notes.choices.append(definition)
            self._defined[definition, inner] = self.sum(definition.body, inner)
        return self._defined[definition, inner]

    def unknown(self, name: Name, token: Token, rest: list[Factor], scope: Scope) -> Expr:
        if name.derivative or name.stem in ("partial", "nabla"):
            raise Defining(token, "a derivative")
        if name.marks & _NO_SCALARS:
            raise Defining(token, "a vector, a matrix or an expectation")
        self.notes.unknown.setdefault(name.symbol, token)
        if rest and isinstance(bracket := rest[0].base, Bracket) and is_argument_list(bracket):
            self.notes.has_calls = True
            for item in bracket.items:
                self.item(item, scope)
            rest.pop(0)
        return name.symbol
