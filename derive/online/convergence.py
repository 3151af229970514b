"""The convergence phase: the reduced equations, linear about the teacher.

The modes are sought in coordinates that part the students' weights outside the teachers' span,
Z = Q − R T⁻¹ Rᵀ, from the rest. The error is linear in Z and quadratic in the rest, so it decays at the
slower of λ₁, the top eigenvalue on Z, and twice the top eigenvalue on the rest.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement

from sympy import Add, Expr, Matrix, Symbol, oo, sqrt
from sympy import S as Number

from derive.core.algebra import is_zero, tidy
from derive.core.calculus import differentiate, free_symbols, jacobian, substitute
from derive.core.errors import InputError, NoSolution
from derive.core.forms import ClosedForm, Condition, Form, Given
from derive.numeric.assigning import compose
from derive.numeric.cache import derived
from derive.online.linearisation import TEACHER, at_teacher
from derive.online.reduction import ERROR, Ties, order_parameters
from derive.online.rule import Rule
from derive.online.spectrum import Block, Rows, determinant, eigenvector, find_blocks, transformed
from derive.online.symbols import C, K, Q, R, S, T, eta, eta_theta, eta_v, rate, theta, v

#: The thesis measures (T − R, T − Q, S, C, ρ − θ), and u − v follows suit.
DIRECTION = {R: -1, Q: -1, S: 1, C: 1, theta: -1, v: -1}
_DEVIATIONS = {R: "r", Q: "q", S: "s", C: "c", theta: "vartheta", v: "nu"}
_OUTSIDE = {Q: Q - (R**2 + (K - 1) * S**2) / T, C: C - (2 * R * S + (K - 2) * S**2) / T}
_RATES = {theta: eta_theta, v: eta_v}


def deviations(rule: Rule) -> dict[Symbol, Symbol]:
    """The distance of each order parameter from the teacher's. A name that the model has taken gains a 0."""
    names = {p: Symbol(_DEVIATIONS[p]) for p in order_parameters(rule)}
    for p in names:
        while names[p] in rule.parameters:
            names[p] = Symbol(f"{names[p]}0")
    return names


@dataclass(frozen=True)
class Modes:
    """The Jacobian in the coordinates (Z, the rest), and its blocks. On Z it is η·drift + η²·noise."""

    variables: tuple[Symbol, ...]
    matrix: Rows
    change: Rows
    drift: Rows
    noise: Rows
    outside: Block
    inside: tuple[Block, ...]

    def numbered(self, number: int) -> tuple[Block, int]:
        """The block and the rank in it of λ_number. λ₁ and λ₂ belong to Z; a single unit has no λ₂ or λ₄."""
        places = [(block, rank) for block in (self.outside, *self.inside) for rank in range(len(block.rows))]
        labels = [n for n in range(1, len(places) + 3) if C in self.variables or n not in (2, 4)]
        if number not in labels[: len(places)]:
            raise NoSolution("there is no such mode at these values: its variable is absent or eliminated.")
        return places[labels.index(number)]


@dataclass(frozen=True)
class Convergence:
    """The phase under the assignments that change its structure."""

    rule: Rule
    ties: Ties

    @classmethod
    def under(cls, rule: Rule, given: Given, *varied: Symbol) -> "Convergence":
        """Zeros, infinite rates, a single unit and ties to the `varied` symbols apply now; the rest wait."""
        _require_fixed_point(rule, given)
        ties = {
            symbol: value
            for symbol, value in given.items()
            if symbol in rule.domains.keys() - {*varied, *TEACHER}
            and (
                value == 0 or value.has(*varied) or (symbol, value) in ((K, 1), (eta_theta, oo), (eta_v, oo))
            )
        }
        return cls(rule, tuple(sorted(ties.items(), key=str)))

    @property
    def fingerprint(self) -> str:
        return repr((self.rule.fingerprint, self.ties))

    def entry(self, row: Symbol, column: Symbol) -> Expr:
        try:
            return DIRECTION[row] * DIRECTION[column] * at_teacher(self.rule, row, column)
        except NoSolution:
            raise NoSolution(
                "the equations have no derivative at the teacher, since the rule jumps."
            ) from None

    @derived
    def modes(self) -> Modes:
        ties, domains = dict(self.ties), self.rule.domains.symbolic()
        present = [p for p in order_parameters(self.rule) if ties.get(K) != 1 or p not in (S, C)]
        coordinates = sorted(present, key=lambda p: p not in _OUTSIDE)
        slopes = jacobian([_OUTSIDE.get(p, p) for p in coordinates], present)
        change = [
            [substitute(s, TEACHER) * DIRECTION[p] for s, p in zip(row, present, strict=True)]
            for row in slopes
        ]
        matrix = transformed([[self.entry(a, b) for b in present] for a in present], change)
        for fast in [p for p in coordinates if ties.get(_RATES.get(p)) == oo]:
            matrix = _eliminated(matrix, coordinates.index(fast))
            coordinates.remove(fast)
        finite = {symbol: value for symbol, value in ties.items() if value != oo}
        matrix = [[tidy(substitute(entry, finite), domains) for entry in row] for row in matrix]
        span = range(sum(p in _OUTSIDE for p in coordinates))
        blocks = find_blocks(matrix)
        if any(block.rows[0] in span and block.rows[-1] not in span for block in blocks):
            raise NoSolution("the modes do not separate: the update does not vanish smoothly at the teacher.")
        drift, noise = ([[self._order(matrix[a][b], n) for b in span] for a in span] for n in (1, 2))
        outside = Block(
            tuple(span), tuple(tuple(eta * drift[a][b] + eta**2 * noise[a][b] for b in span) for a in span)
        )
        inside = tuple(block for block in blocks if block.rows[0] not in span)
        return Modes(tuple(present), matrix, change, drift, noise, outside, inside)

    def _order(self, entry: Expr, power: int) -> Expr:
        slope = substitute(differentiate(entry, *[eta] * power), {eta: Number.Zero})
        return tidy(slope / power, self.rule.domains.symbolic())

    def eigenvalue(self, number: int) -> Form:
        block, rank = self.modes().numbered(number)
        return block.eigenvalue(rank)

    def eigenvector(self, number: int, component: Symbol) -> Form:
        modes = self.modes()
        if len(modes.matrix) < len(modes.variables) or component not in modes.variables:
            raise InputError("eigenvectors need finite rates, and K > 1 for their S and C.")
        block, rank = modes.numbered(number)
        vector = Matrix(modes.change).inv() * Matrix(eigenvector(modes.matrix, rate, block.rows[0]))
        return compose(ClosedForm(vector[modes.variables.index(component)]), rate, block.eigenvalue(rank))

    def eta_max(self) -> ClosedForm:
        """The least positive root of det(drift + η·noise) = c + bη + aη², where λ₁ turns positive."""
        modes = self.modes()
        stable = "the teacher is not a stable fixed point at any learning rate."
        unbounded = "no learning rate makes the teacher unstable."
        trace = Add(*(row[n] for n, row in enumerate(modes.drift)))
        if len(modes.drift) == 1:
            noise = modes.noise[0][0]
            return ClosedForm(-trace / noise, (Condition(-trace, stable), Condition(noise, unbounded)))
        a, c = determinant(modes.noise), determinant(modes.drift)
        b = determinant([modes.drift[0], modes.noise[1]]) + determinant([modes.noise[0], modes.drift[1]])
        denominator = sqrt(b**2 - 4 * a * c) - b
        value = 2 * c / denominator
        if free_symbols(*modes.drift[0], *modes.noise[0]) == (K,):  # else multiplying out makes it longer
            value = tidy(value, self.rule.domains.symbolic())
        conditions = (Condition(-trace, stable), Condition(c, stable), Condition(denominator, unbounded))
        return ClosedForm(value, conditions)

    def error_expansion(self) -> ClosedForm:
        """The generalization error to second order in the deviations."""
        present = order_parameters(self.rule)
        step = {p: DIRECTION[p] * deviation for p, deviation in deviations(self.rule).items()}
        terms = [at_teacher(self.rule, ERROR, p) * step[p] for p in present]
        try:
            for a, b in combinations_with_replacement(present, 2):
                terms.append(at_teacher(self.rule, ERROR, a, b) * step[a] * step[b] / (2 if a == b else 1))
        except NoSolution:
            raise NoSolution(
                "the error of a kinked activation has no second derivative at the teacher."
            ) from None
        return ClosedForm(Add(*terms))


def _eliminated(matrix: Rows, fast: int) -> Rows:
    """The Schur complement: a variable with an infinite rate stays where its own velocity vanishes."""
    kept = [n for n in range(len(matrix)) if n != fast]
    return [
        [matrix[a][b] - matrix[a][fast] * matrix[fast][b] / matrix[fast][fast] for b in kept] for a in kept
    ]


def _require_fixed_point(rule: Rule, given: Given) -> None:
    values = {symbol: given[symbol] for symbol in rule.parameters if symbol in given}

    def vanishes(expression: Expr) -> bool:
        return expression == 0 or is_zero(substitute(expression, values), rule.domains.symbolic())

    causes = (
        (rule.noise_variance, "noise keeps moving the weights"),
        (rule.weight_decay, "weight decay pulls the weights away from it"),
        (rule.activation - rule.teacher_activation, "its activation differs from the student's"),
    )
    for residual, cause in causes:
        if not vanishes(residual):
            raise NoSolution(f"the teacher is not a fixed point, because {cause}. Try `derive run`.")
    if not all(vanishes(at_teacher(rule, p)) for p in order_parameters(rule)):
        raise NoSolution("the teacher is not a fixed point, because the update does not vanish there.")
