"""Displayed equations that fit the page. They need amsmath and nothing else."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from sympy import Basic, Expr, Indexed, Mul, S

from derive.core.calculus import rewrite
from derive.render.auxiliary import Auxiliaries
from derive.render.notation import Notation, is_operator, measure, signed_terms
from derive.render.prefactor import Term, pull_prefactor
from derive.render.width import width

#: In points: the text of a 10 pt `article` is 345 wide, and the equation's number needs its share.
LINE_WIDTH = 305
_SIGN_AND_BRACKETS = 45
_OPEN, _CLOSE = r"\biggl[", r"\biggr]"


def to_latex(expression: Basic) -> str:
    """The expression as it stands, on one line."""
    return str(Notation().doprint(expression))


def equation(left: str, expression: Expr, label: str | None = None) -> str:
    """The display of `left` = `expression`, with its auxiliary variables. `left` is LaTeX."""
    return equations([(left, expression)], label)


def equations(rows: Sequence[tuple[str, Expr]], label: str | None = None) -> str:
    """One display of several equations, which share their auxiliary variables."""
    lefts, rights = zip(*rows, strict=True)
    page = _Display(lefts, rights)
    for left, right in zip(lefts, page.names.name_repeated(rights), strict=True):
        page.add(left, page.pieces(right))
    return page.finish(label)


def series_equation(
    left: str, terms: Sequence[Term], order: Expr | None = None, label: str | None = None
) -> str:
    """The display of a series: the terms in the order given, behind their prefactor, then O(order)."""
    prefactor, terms, order = pull_prefactor(terms, order)
    page = _Display([left], [factor for term in [prefactor, *terms] for factor in term])
    front, *coefficients = page.names.name_repeated(
        [prefactor[0], *(coefficient for coefficient, _ in terms)]
    )
    parts = [
        page.series_term(coefficient, power)
        for coefficient, (_, power) in zip(coefficients, terms, strict=True)
    ]
    if order is not None:
        parts.append([rf"+ \mathcal{{O}}\left({to_latex(order)}\right)"])
    pieces = _unsigned([piece for part in parts for piece in part] or ["0"])
    if (factor := front * prefactor[1]) != 1:
        pieces = [
            Notation().factor(page.narrowed(factor)) if factor.is_Add else page.write(page.narrowed(factor)),
            *_enclosed(pieces),
        ]
    page.add(left, pieces)
    return page.finish(label)


def _unsigned(pieces: list[str]) -> list[str]:
    return [pieces[0].removeprefix("+ "), *pieces[1:]]


def _enclosed(pieces: list[str]) -> list[str]:
    pieces = [f"{_OPEN} {pieces[0]}", *pieces[1:]]
    return [*pieces[:-1], f"{pieces[-1]} {_CLOSE}"]


class _Display:
    """Cuts expressions into pieces between which a line may break, and names what cannot be cut."""

    def __init__(self, lefts: Iterable[str], rights: Sequence[Expr]) -> None:
        self.names = Auxiliaries(*rights)
        self.notation = Notation()
        self.write = self.notation.doprint
        self.room = LINE_WIDTH - max(30, *map(width, lefts)) - width("=")
        self.rows: list[list[str]] = []

    def fits(self, expression: Expr) -> bool:
        return width(self.write(expression)) <= self.room - _SIGN_AND_BRACKETS

    def pieces(self, expression: Expr) -> list[str]:
        """Each piece after the first starts with a sign, or else is a further factor."""
        if width(text := self.write(expression)) <= self.room - _SIGN_AND_BRACKETS:
            return [text]
        return _unsigned(
            [piece for sign, term in signed_terms(expression) for piece in self._term(sign, term)]
        )

    def series_term(self, coefficient: Expr, power: Expr) -> list[str]:
        """A fraction takes in a negative power, and stands before a positive one."""
        if power == 1:
            return [piece for sign, term in signed_terms(coefficient) for piece in self._term(sign, term)]
        sign, magnitude = (
            ("-", -coefficient) if coefficient.as_coeff_Mul()[0].is_negative else ("+", coefficient)
        )
        if power.as_numer_denom()[0] == 1 or magnitude == 1:
            return self._term(sign, magnitude * power)
        *first, last = self._term(sign, magnitude)
        return [*first, f"{last} {self.write(power)}"]

    def _term(self, sign: str, term: Expr) -> list[str]:
        if self.fits(term):
            return [f"{sign} {self.notation.factor(term)}"]
        factors = term.as_ordered_factors()
        sums = [factor for factor in factors if factor.is_Add]
        operators = [factor for factor in factors if is_operator(factor)][-1:]
        rest = Mul(*(factor for factor in factors if factor not in sums + operators))
        pieces = [] if rest is S.One else [self.write(self.narrowed(rest))]
        if any(map(is_operator, Mul.make_args(rest))):
            pieces = _enclosed(pieces)
        for factor in sums:
            pieces += [self.notation.factor(factor)] if self.fits(factor) else _enclosed(self.pieces(factor))
        for operator in operators:
            inner = self.pieces(operator.args[0])
            bare = not operator.args[0].is_Add and not inner[0].startswith("-")
            pieces += [measure(operator), *(inner if bare else _enclosed(inner))]
        return [f"{sign} {pieces[0]}", *pieces[1:]]

    def narrowed(self, expression: Expr) -> Expr:
        """The expression with its widest parts named, until it fits on a line."""
        while not self.fits(expression) and (part := self._widest_part(expression)) is not None:
            expression = _with_part_replaced(expression, part, self.names.name(part))
        return expression

    def _widest_part(self, expression: Expr) -> Expr | None:
        """The widest sum that stands outermost; in a product without sums, half of the factors."""
        if expression.is_Add:
            return expression
        parts = [part for part in expression.args if isinstance(part, Expr) and part.args]
        inner = [
            found
            for part in parts
            if not isinstance(part, Indexed) and (found := self._widest_part(part)) is not None
        ]
        if not inner and expression.is_Mul and len(expression.args) > 3:
            return Mul(*expression.args[len(expression.args) // 2 :])
        return max(inner, key=lambda part: width(self.write(part)), default=None)

    def add(self, left: str, pieces: list[str]) -> None:
        lines = [pieces[0]]
        for piece, following in pairwise([*pieces[1:], "+"]):
            # A term starts a line rather than leave only its first factor behind.
            is_front = piece[0] in "+-" and following[0] not in "+-"
            needed = width(piece) + width(following) * is_front + width(r"\times") * (piece[0] not in "+-")
            if width(lines[-1]) + needed <= self.room:
                lines[-1] += rf" \cdot {piece}" if piece[0].isdigit() else f" {piece}"
            else:
                lines.append(piece if piece[0] in "+-" else rf"\times {piece}")
        self.rows.append(
            [f"{left} ={{}}& {lines[0]}" if left else f"& {lines[0]}", *(f"  & {line}" for line in lines[1:])]
        )

    def finish(self, label: str | None) -> str:
        numbered = len(self.rows)
        for name, part in self.names.definitions:  # the list grows while its parts are cut
            self.add(self.write(name), self.pieces(part))
        if label:
            self.rows[0][-1] += rf" \label{{{label}}}"
        if len(self.rows) == len(self.rows[0]) == 1:
            line = self.rows[0][0].replace("={}&", "=").removeprefix("& ")
            return f"\\begin{{equation}}\n  {line}\n\\end{{equation}}"
        rows = [
            " \\notag \\\\\n  ".join(lines) + r" \notag" * (n >= numbered)
            for n, lines in enumerate(self.rows)
        ]
        return "\\begin{align}\n  " + " \\\\\n  ".join(rows) + "\n\\end{align}"


def _with_part_replaced(expression: Expr, part: Expr, name: Expr) -> Expr:
    """`part` is a node, or some of the factors of one."""
    factors = set(Mul.make_args(part))

    def rule(node: Expr) -> Expr:
        if factors <= set(Mul.make_args(node)):
            return Mul(name, *(factor for factor in Mul.make_args(node) if factor not in factors))
        return node

    return rewrite(expression, rule)
