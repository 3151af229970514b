"""Where a function of one variable has kinks or jumps, and its derivative across them."""

from sympy import DiracDelta, Expr, Heaviside, S, Symbol, sign

from derive.core.calculus import differentiate, nodes, rewrite, substitute
from derive.gaussian.terms import Splitter


def edges(function: Expr, variable: Symbol) -> list[Expr]:
    """The places at which a step in the function switches."""
    return list(
        dict.fromkeys(edge for step in _steps(function) for edge in _switches(step.args[0], variable))
    )


def kinked_slope(function: Expr, variable: Symbol) -> Expr:
    """The derivative, with δ functions only where `function` jumps: (x Θ(x))′ = Θ(x)."""
    slope = differentiate(function, variable)
    if function.has(DiracDelta) or any(_jumps(function, step, variable) for step in _steps(function)):
        return slope
    return substitute(slope, dict.fromkeys(slope.atoms(DiracDelta), S.Zero))


def _steps(function: Expr) -> list[Expr]:
    return [node for node in nodes(function) if isinstance(node, Heaviside | sign)]


def _sides(step: Expr) -> tuple[Expr, Expr]:
    return S.NegativeOne if isinstance(step, sign) else S.Zero, S.One


def _switches(argument: Expr, variable: Symbol) -> list[Expr]:
    """The zeros of a step's argument, on every side of the steps inside it. Some may not be reached."""
    if inner := _steps(argument):
        cases = (substitute(argument, {inner[-1]: side}) for side in _sides(inner[-1]))
        return [edge for case in cases for edge in _switches(case, variable)]
    splitter = Splitter((variable,))
    forms = (splitter.affine(factor.as_base_exp()[0]) for factor in argument.factor().as_ordered_factors())
    return [-form.offset / form.slopes[0] for form in forms if form and form.slopes[0] != 0]


def _jumps(function: Expr, step: Expr, variable: Symbol) -> bool:
    """Whether the function may jump where this step switches, with any step that switches there too."""
    places = _switches(step.args[0], variable)
    if not places:
        return step.has(variable)
    for edge in places:
        below, above = (_beside(function, variable, edge, side) for side in (-1, 1))
        if (above - below).expand() != 0:
            return True
    return False


def _beside(function: Expr, variable: Symbol, edge: Expr, side: int) -> Expr:
    """The limit from one side."""

    def decide(node: Expr) -> Expr:
        if not isinstance(node, Heaviside | sign):
            return node
        value = substitute(node.args[0], {variable: edge}).expand()
        slope = substitute(differentiate(node.args[0], variable), {variable: edge})
        return node.func(side * slope if value == 0 else value)

    return substitute(rewrite(function, decide), {variable: edge})
