"""The named quantities of an on-line model: names, symbols and definitions, and who derives each."""

from collections.abc import Callable, Iterator
from functools import partial

from sympy import Eq, Symbol, latex

from derive.core.family import Quantity
from derive.core.forms import ClosedForm, Form, Given, Step
from derive.online import escape, fastest
from derive.online.convergence import Convergence, deviations
from derive.online.dynamics import velocities
from derive.online.kernels import Kernel, closed_kernel, kernel_names
from derive.online.plateau import Plateau
from derive.online.reduction import ERROR, order_parameters, reduced
from derive.online.rule import Rule
from derive.online.symbols import T, eta, rate

_ARRAYS = {
    "dQ": (r"\frac{dQ_{ij}}{d\alpha}", "η⟨δ_i x_j + δ_j x_i⟩ + η²⟨δ_i δ_j⟩, for any K and M"),
    "dR": (r"\frac{dR_{in}}{d\alpha}", "η⟨δ_i y_n⟩, for any K and M"),
    "dtheta": (r"\frac{d\theta_i}{d\alpha}", "−η_θ⟨δ_i⟩, for any K and M"),
    "dv": (r"\frac{dv_i}{d\alpha}", "η_v · scale · ⟨(target − output) g_i⟩, for any K and M"),
    "generalization_error": (r"\epsilon_g", "½⟨(target − output)²⟩, for any K and M"),
}
#: Whether Q = C, whether the η² terms are dropped, and where that is.
_PLATEAUS = {
    "truncated": (True, True, "on the plateau of the equations without their η² terms"),
    "symmetric": (False, False, "on the plateau, where R = S and Q > C"),
    "collapsed": (True, False, "at the fixed point with R = S and Q = C"),
}


def quantities(rule: Rule) -> list[Quantity]:
    plateaus = (quantity for name in _PLATEAUS for quantity in _plateau(rule, name))
    return [*_reduced(rule), *_convergence(rule), *plateaus, *_arrays(rule), *_kernels(rule)]


def optimum_latex(parameter: Symbol) -> str:
    return rf"{latex(parameter)}^{{\mathrm{{opt}}}}"


def _arrays(rule: Rule) -> Iterator[Quantity]:
    def form(name: str, given: Given) -> Form:
        from derive.online.arrays import indexed_form

        return indexed_form(rule, name)

    def steps(name: str) -> list[Step]:
        kernels = dict.fromkeys(map(Kernel.of, velocities(rule)[name].products))
        update = Step(
            "The update of unit i, with x its field less its bias:", (Eq(Symbol("delta"), rule.update),)
        )
        sums = Step("Each power of target or output is a sum over units, so the average is a sum of kernels.")
        return [update, sums, *(step for kernel in kernels for step in _kernel_steps(rule, kernel))]

    for name in velocities(rule):
        yield Quantity(name, *_ARRAYS[name], partial(form, name), partial(steps, name), headline=True)


def _kernels(rule: Rule) -> Iterator[Quantity]:
    def form(kernel: Kernel, given: Given) -> Form:
        return ClosedForm(closed_kernel(rule, kernel)[0])

    for kernel, name in kernel_names(rule).items():
        definition = f"The kernel {name} of the general equations, in the overlaps C11, C12, … of its fields"
        symbol = f"{name[0]}_{{{name[1:].replace('_', ',')}}}"
        yield Quantity(
            f"kernel.{name}", symbol, definition, partial(form, kernel), partial(_kernel_steps, rule, kernel)
        )


def _kernel_steps(rule: Rule, kernel: Kernel) -> list[Step]:
    name = kernel_names(rule)[kernel]
    averaged = Step(
        f"{name} is the average of F, over fields u_a with overlaps C_ab:",
        (Eq(Symbol("F"), kernel.integrand),),
    )
    return [averaged, *(Step(identity.value) for identity in closed_kernel(rule, kernel)[1])]


def _reduced(rule: Rule) -> Iterator[Quantity]:
    def form(parameter: Symbol, given: Given) -> Form:
        return ClosedForm(reduced(rule, parameter))

    steps = [
        Step("The ansatz: K = M, T_nm = T δ_nm, Q_ij = Q or C and R_in = R or S, on or off the diagonal."),
        Step("Each summed index equals one of the m indices before it, or is one of the K − m others."),
    ]
    for p in order_parameters(rule):
        symbol = rf"\frac{{d{latex(p)}}}{{d\alpha}}"
        yield Quantity(
            f"reduced.d{p}", symbol, f"d{p}/dα in the symmetric ansatz", partial(form, p), steps.copy
        )
    definition = "The generalization error in the symmetric ansatz"
    yield Quantity(f"reduced.{ERROR}", r"\epsilon_g", definition, partial(form, ERROR), steps.copy)


def _convergence(rule: Rule) -> Iterator[Quantity]:
    present, deviation = order_parameters(rule), deviations(rule)
    numbers = range(1, len(present) + 1)
    steps = [
        Step("The equations are made linear about the teacher by Price's theorem, ∂⟨F⟩/∂C_ab = ⟨∂_a∂_b F⟩."),
        Step("The Jacobian is block triangular in Z = Q − R T⁻¹ Rᵀ and the rest. λ₁ and λ₂ belong to Z."),
        Step("The error is linear in Z and quadratic in the rest, so it decays at the rate max(λ₁, 2λ₃)."),
    ]

    def quantity(
        name: str, latex: str, definition: str, form: Callable[[Convergence], Form], *varies: Symbol
    ) -> Quantity:
        def derive(given: Given) -> Form:
            return form(Convergence.under(rule, given, eta, *varies))

        return Quantity(f"convergence.{name}", latex, definition, derive, steps.copy, varies=varies)

    def entry(row: Symbol, column: Symbol, phase: Convergence) -> Form:
        return ClosedForm(phase.entry(row, column))

    yield quantity(
        "eta_max", r"\eta_{\max}", "The rate η at which λ₁ turns positive", Convergence.eta_max, eta
    )
    definition = "The η at which the error decays fastest"
    yield quantity("eta_opt", optimum_latex(eta), definition, partial(fastest.optimum, value=eta), eta)
    definition = "min over η of max(λ₁, 2λ₃), the fastest rate of decay"
    yield quantity(
        "lambda_opt", r"\lambda^{\mathrm{opt}}", definition, partial(fastest.optimum, value=rate), eta
    )
    definition = "The T at which the optimum changes from the minimum of λ₁ to the crossing λ₁ = 2λ₃"
    yield quantity("T_crit", r"T^{\mathrm{crit}}", definition, fastest.critical_length, eta, T)
    for p in (T, *rule.parameters):
        best = partial(fastest.optimal_parameter, parameter=p)
        yield quantity(f"{p}_opt", optimum_latex(p), f"The {p} at which λ_opt is most negative", best, eta, p)
    definition = (
        f"The error to second order in the deviations {', '.join(deviation[p].name for p in present)}"
    )
    yield quantity(ERROR.name, r"\epsilon_g", definition, Convergence.error_expansion)
    for n in numbers:
        eigenvalue = partial(Convergence.eigenvalue, number=n)
        yield quantity(
            f"lambda{n}", rf"\lambda_{n}", "An eigenvalue of the Jacobian at the teacher", eigenvalue
        )
    for a, row in zip(numbers, present, strict=True):
        for b, column in zip(numbers, present, strict=True):
            definition = f"∂(d{deviation[row]}/dα)/∂{deviation[column]} at the teacher"
            yield quantity(f"m{a}{b}", f"m_{{{a}{b}}}^{{c}}", definition, partial(entry, row, column))
    for n in numbers:
        for b, column in zip(numbers, present, strict=True):
            component = partial(Convergence.eigenvector, number=n, component=column)
            yield quantity(
                f"v{n}{b}",
                f"v_{{{n}{b}}}^{{c}}",
                f"Component {b} of eigenvector {n}, unnormalised",
                component,
            )


def _plateau(rule: Rule, kind: str) -> Iterator[Quantity]:
    collapsed, truncated, where = _PLATEAUS[kind]
    plateau = Plateau(rule, collapsed, truncated)
    numbers = range(1, len(plateau.variables) + 1)

    def quantity(name: str, symbol: str, what: str, form: Callable[[], Form], *varies: Symbol) -> Quantity:
        return Quantity(f"{kind}.{name}", symbol, f"{what} {where}", lambda given: form(), varies=varies)

    def value(p: Symbol) -> Form:
        return escape.at_fixed_point(plateau, plateau.ties.get(p, p))

    def error() -> Form:
        return escape.at_fixed_point(plateau, reduced(rule, ERROR, tuple(plateau.ties.items())))

    def entry(a: int, b: int) -> Form:
        return escape.at_fixed_point(plateau, plateau.jacobian()[a - 1][b - 1])

    for p in plateau.variables:
        yield quantity(p.name, latex(p) + "_0" * truncated + "^{*}", p.name, partial(value, p))
    yield quantity(ERROR.name, r"\epsilon_g^{*}", "The generalization error", error)
    for n in numbers:
        what = "The escape rate" if n == 1 else "An eigenvalue of the Jacobian"
        symbol = rf"\lambda_{n}" + "^{0}" * truncated
        yield quantity(f"lambda{n}", symbol, what, partial(escape.eigenvalue, plateau, n))
    largest: Callable[[], Form]
    best: Callable[[], Form]
    if truncated:
        what = f"The escape rate at the best value of the model's parameter, {where}"
        yield Quantity(
            f"{kind}.lambda_opt", r"\lambda_0^{\mathrm{opt}}", what, partial(escape.truncated_rate, plateau)
        )
        largest = best = partial(escape.unbounded, plateau)
    else:
        greatest = partial(escape.optimum, plateau, rate)
        yield quantity("lambda_opt", r"\lambda^{\mathrm{opt}}", "The greatest escape rate", greatest, eta)
        largest, best = partial(escape.largest_rate, plateau), partial(escape.optimum, plateau, eta)
    yield quantity("eta_opt", optimum_latex(eta), "The η of the fastest escape", best, eta)
    yield quantity("eta_max", r"\eta_{\max}", "The η at which escape ends", largest, eta)
    if not (collapsed or truncated):
        what = f"The T at which the fastest escape leaves C at its truncated value, {where}"
        critical = partial(escape.critical_length, plateau)
        yield Quantity(f"{kind}.T_crit", r"T_s^{\mathrm{crit}}", what, critical, varies=(eta, T))
    for p in rule.parameters:
        form = (
            partial(escape.truncated_parameter, plateau, p)
            if truncated
            else partial(escape.optimum, plateau, p, p)
        )
        yield quantity(f"{p}_opt", optimum_latex(p), f"The {p} of the fastest escape", form, eta, p)
    for a, row in zip(numbers, plateau.variables, strict=True):
        for b, column in zip(numbers, plateau.variables, strict=True):
            yield quantity(f"m{a}{b}", f"m_{{{a}{b}}}^{{s}}", f"∂(d{row}/dα)/∂{column}", partial(entry, a, b))
