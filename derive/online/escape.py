"""The symmetric phase as forms: values at its fixed point, and the best and largest rates."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

from mpmath import mp, mpf
from sympy import Add, Expr, Symbol

from derive.core.algebra import tidy
from derive.core.calculus import differentiate, free_symbols, jacobian, substitute
from derive.core.errors import InputError, NoSolution
from derive.core.forms import ClosedForm, Form, Given, Implicit, Point, Procedure, Regime, Solution
from derive.numeric.assigning import compose
from derive.numeric.cache import derived
from derive.numeric.precise import evaluator
from derive.numeric.solving import maximise, nearest_root, real_root, within
from derive.online.branch import Branch, State, fastest, settled
from derive.online.plateau import Plateau
from derive.online.spectrum import determinant
from derive.online.symbols import C, K, Q, R, T, eta, rate

_SETTLED = "The fixed point that attracts the flow among such states."


def at_fixed_point(plateau: Plateau, expression: Expr) -> Form:
    if _closed_point(plateau):
        return ClosedForm(_closed_value(plateau, expression))
    return _implicit(plateau, lambda state: plateau.evaluator(expression)(state)[0], expression)


def eigenvalue(plateau: Plateau, number: int) -> Form:
    if number == 1:
        return at_fixed_point(plateau, plateau.escape_rate())
    block, rank = [(block, rank) for block in plateau.blocks() for rank in range(len(block.rows))][number - 1]
    if isinstance(form := block.eigenvalue(rank), ClosedForm):
        return at_fixed_point(plateau, form.expression)

    def root(state: State) -> Any:
        return real_root(plateau.evaluator(*block.coefficients)(state), rank)

    return _implicit(plateau, root, rate, block.characteristic(rate))


def _implicit(plateau: Plateau, compute: Callable[[State], Any], value: Expr, *defining: Expr) -> Implicit:
    """`value` at the fixed point: an expression, or the eigenvalue whose equation is `defining`."""
    unknowns = (*plateau.unknowns, *[rate] * len(defining))

    def locate(point: Point, near: Solution | None) -> Solution:
        state = {**point, **settled(plateau, point)}
        state[rate] = number = compute(state)
        return _solution(plateau, "fixed point", state, unknowns, number, 0.5)

    regime = Regime(unknowns, (*plateau.equations(), *defining), value)
    parameters = tuple(s for s in free_symbols(*plateau.parameters, value, *defining) if s not in unknowns)
    return Implicit(parameters, {"fixed point": lambda: regime}, locate, _SETTLED)


def _solution(
    plateau: Plateau, regime: str, state: State, unknowns: tuple[Symbol, ...], value: Any, share: float
) -> Solution:
    """In float arithmetic, a `share` of the digits of the equations reaches the value."""
    error = plateau.float_digits and float(abs(value)) * 10 ** (-share * plateau.float_digits)
    return Solution(regime, {unknown: state[unknown] for unknown in unknowns}, float(value), error)


@derived
def _closed_point(plateau: Plateau) -> dict[Symbol, Expr] | None:
    """Without the η² terms nothing pushes the weights out of the teachers' span, so Q = K R²/T."""
    from derive.numeric.radicals import closed_root

    if not plateau.truncated or plateau.unknowns != (R, Q) or plateau.float_digits:
        return None

    def locate(point: Point) -> Any:
        return settled(plateau, {K: mpf(3), T: mpf(1), **point})[R]

    domains = plateau.rule.domains.symbolic()
    positive = domains.extended({R: domains[T]})
    overlap = closed_root(
        tidy(substitute(plateau.velocities()[R], {Q: K * R**2 / T}), positive), R, locate, domains
    )
    return None if overlap is None else {R: overlap, Q: tidy(K * overlap**2 / T, domains)}


@derived
def _closed_value(plateau: Plateau, expression: Expr) -> Expr:
    return tidy(substitute(expression, _closed_point(plateau) or {}), plateau.rule.domains.symbolic())


def optimum(plateau: Plateau, value: Symbol, parameter: Symbol | None = None) -> Implicit:
    """The greatest escape rate over η, and over `parameter`. `value` is one of those, or the rate itself.

    λ₁ is stationary among fixed points F = 0 where λ₁ + μ·F is stationary, for some multipliers μ.
    """
    moving = (*plateau.unknowns, eta, *[parameter] * bool(parameter))
    multipliers = tuple(Symbol(f"mu_{p}") for p in plateau.unknowns)

    def regime() -> Regime:
        equations, escape = plateau.equations(), plateau.escape_rate()
        lagrangian = escape + Add(*(mu * each for mu, each in zip(multipliers, equations, strict=True)))
        (stationary,) = jacobian([lagrangian], moving)
        return Regime((*moving, *multipliers), (*equations, *stationary), escape if value == rate else value)

    def locate(point: Point, near: Solution | None) -> Solution:
        state = {**point, **fastest(plateau, point, parameter)}
        state |= zip(multipliers, _multipliers(plateau, state), strict=True)
        return _solution(
            plateau, "maximum", state, (*moving, *multipliers), state[value], 0.5 if value == rate else 0.3
        )

    parameters = tuple(s for s in plateau.parameters if s not in moving)
    return Implicit(parameters, {"maximum": cache(regime)}, locate, "The first maximum as η grows from 0.")


def _multipliers(plateau: Plateau, state: State) -> list[Any]:
    """Solves ∇λ₁ + μ·∇F = 0 in the order parameters, with gradients by differences."""
    flow, escape = plateau.evaluator(*plateau.equations()), plateau.evaluator(plateau.escape_rate())
    spacing = mpf(10) ** (-(plateau.float_digits or mp.dps) / 2)
    here, rows = mp.matrix(flow(state) + escape(state)), []
    for p in plateau.unknowns:
        moved = {**state, p: state[p] + spacing * (abs(state[p]) or 1)}
        rows.append(list(mp.matrix(flow(moved) + escape(moved)) - here))
    return list(mp.lu_solve([row[:-1] for row in rows], [-row[-1] for row in rows]))


def largest_rate(plateau: Plateau) -> Implicit:
    unknowns = (*plateau.unknowns, eta)

    def diverging() -> Regime:
        raise InputError("here it is the limit of diverging lengths, which is known to float accuracy only.")

    def locate(point: Point, near: Solution | None) -> Solution:
        regime, state = Branch(plateau, point).end()
        return _solution(plateau, regime, state, unknowns, state[eta], 0.4)

    equations = plateau.equations()
    regimes = {
        "stable": lambda: Regime(unknowns, (*equations, plateau.escape_rate()), eta),
        "fold": lambda: Regime(
            unknowns, (*equations, determinant(jacobian(equations, plateau.unknowns))), eta
        ),
        "divergence": diverging,
    }
    rule = "The first of these above the optimum: λ₁ turns negative, the branch folds, or Q diverges."
    return Implicit(tuple(s for s in plateau.parameters if s != eta), regimes, locate, rule)


def critical_length(plateau: Plateau, given: Given) -> Procedure:
    """The T at which the fastest escape leaves C where the truncated equations have it."""
    parameter, truncated = _left_free(plateau, given), replace(plateau, truncated=True)

    def compute(point: Point) -> float:
        def excess(position: Any) -> Any:
            state = fastest(plateau, {**point, T: mp.exp(position)}, parameter)
            return state[C] / settled(truncated, {s: state[s] for s in (K, T, *truncated.parameters)})[C] - 1

        position = nearest_root(excess, 14, "none was found, as far as the plateau could be followed in T.")
        # An optimum has about a third of the digits of its equations.
        return float(mp.nstr(mp.exp(position), int(0.3 * (plateau.float_digits or mp.dps))))

    return Procedure(tuple(s for s in plateau.parameters if s not in (T, eta, parameter)), compute)


def _left_free(plateau: Plateau, given: Given) -> Symbol | None:
    free = [parameter for parameter in plateau.rule.parameters if parameter not in given]
    if len(free) > 1:
        raise InputError(f"assign all but one of {', '.join(map(str, free))}; the last is optimised.")
    return free[0] if free else None


def unbounded(plateau: Plateau) -> Form:
    raise NoSolution("without the η² terms every rate grows with η. See `symmetric`, which keeps them.")


def truncated_parameter(plateau: Plateau, parameter: Symbol) -> Form:
    """The parameter at which λ₁ of the truncated equations is greatest."""
    domain = plateau.rule.domains[parameter]
    if not _closed_point(plateau):
        raise NoSolution(
            "it needs the truncated fixed point in closed form. Try `symmetric`, or `derive sweep`."
        )
    escape = _closed_value(plateau, plateau.escape_rate() / eta)
    slope = tidy(differentiate(escape, parameter) / escape, plateau.rule.domains.symbolic())

    def best(point: Point) -> Any:
        def height(position: Any) -> Any:
            ones = dict.fromkeys(free_symbols(escape), mpf(2))  # factors that drop out of the slope
            return mp.log(abs(evaluator(escape)({**ones, **point, parameter: within(domain, position)})[0]))

        failure = f"the escape rate has no maximum in {parameter}."
        return within(domain, maximise(height, [0], mpf(10) ** (-mp.dps // 6), failure)[0])

    from derive.numeric.radicals import closed_root

    if (closed := closed_root(slope, parameter, best, plateau.rule.domains.symbolic())) is not None:
        return ClosedForm(closed)
    regime = Regime((parameter,), (slope,), parameter)
    return Implicit(
        tuple(s for s in free_symbols(slope) if s != parameter),
        {"maximum": lambda: regime},
        lambda point, near: Solution("maximum", {parameter: best(point)}),
        "The maximum that is reached uphill from the middle of its range.",
    )


def truncated_rate(plateau: Plateau, given: Given) -> Form:
    """λ₁ at the best value of the model's parameter, unless that is given. It grows with η, which stays."""
    form = eigenvalue(plateau, 1)
    if parameter := _left_free(plateau, given):
        form = compose(form, parameter, truncated_parameter(plateau, parameter))
    return (
        ClosedForm(tidy(form.expression, plateau.rule.domains.symbolic()))
        if isinstance(form, ClosedForm)
        else form
    )
