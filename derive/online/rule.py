"""An `online` model file, read into expressions."""

import re
from dataclasses import dataclass
from functools import cached_property

from sympy import DiracDelta, Expr, Float, Heaviside, Symbol, oo, sign

from derive.core.calculus import substitute
from derive.core.domains import Domain, Domains
from derive.core.model_file import ModelFile
from derive.gaussian.kinks import kinked_slope
from derive.gaussian.terms import Splitter
from derive.online import symbols
from derive.online.symbols import output, target, x

MAX_DEGREE = 3
#: Outwards, so that a tower of exponentials is refused before it is too large to evaluate.
_TRIAL_FIELDS = (0.37, -0.37, 1.31, -1.31, 3.17, -3.17, 7.39, -7.39)

_KEYS = (
    *("activation", "teacher_activation", "scale", "update", "biases", "second_layer"),
    *("input_variance", "noise_variance", "weight_decay"),
)
_RESERVED = {symbol.name for symbol in vars(symbols).values() if isinstance(symbol, Symbol)} | {"g", "dg"}


@dataclass(frozen=True)
class Rule:
    """The networks and their update δ_i, in target, output and x, the field less its bias."""

    activation: Expr
    teacher_activation: Expr
    scale: Expr
    update: Expr
    biases: bool
    second_layer: bool
    input_variance: Expr
    noise_variance: Expr
    weight_decay: Expr
    parameters: tuple[Symbol, ...]
    parameter_domains: tuple[Domain, ...]

    @cached_property
    def fingerprint(self) -> str:
        return repr(self)

    @property
    def domains(self) -> Domains:
        return Domains(
            symbols.DOMAINS
            | (symbols.BIAS_DOMAINS if self.biases else {})
            | (symbols.WEIGHT_DOMAINS if self.second_layer else {})
            | dict(zip(self.parameters, self.parameter_domains, strict=True))
        )

    @property
    def kinked(self) -> bool:
        return any(
            part.has(Heaviside, sign) for part in (self.activation, self.teacher_activation, self.update)
        )


def read_rule(file: ModelFile) -> Rule:
    file.allow(_KEYS)
    parameters = file.parameters(_RESERVED)
    names = [symbol.name for symbol in parameters]
    for name in names:
        if re.fullmatch(r"C[1-9][1-9]|theta[1-9]|u_[1-9]|mu_([RQCv]|theta)", name):
            file.fail("parameters", f"the name {name!r} is taken. Choose another, such as '{name}_0'.")
    activation = file.expression("activation", [*names, "x"])
    teacher = file.expression("teacher_activation", [*names, "x"], str(file.content["activation"]))
    for key, expression in (("activation", activation), ("teacher_activation", teacher)):
        _check_activation(file, key, expression)
    scale = file.expression("scale", [*names, "K"], "1/sqrt(K)")
    input_variance = file.expression("input_variance", names, "1")
    noise_variance = file.expression("noise_variance", names, "0")
    if input_variance.is_number and not 0 < input_variance < oo:
        file.fail("input_variance", "must be positive.")
    if noise_variance.is_number and not 0 <= noise_variance < oo:
        file.fail("noise_variance", "cannot be negative.")
    return Rule(
        activation,
        teacher,
        scale,
        substitute(_read_update(file, names, activation), {symbols.scale: scale}),
        file.flag("biases", False),
        file.flag("second_layer", False),
        input_variance,
        noise_variance,
        file.expression("weight_decay", names, "0"),
        tuple(parameters),
        tuple(parameters.values()),
    )


def _check_activation(file: ModelFile, key: str, activation: Expr) -> None:
    if activation.has(DiracDelta, oo, -oo) or not activation.has(x):
        file.fail(key, "must be an ordinary function of x.")
    for field in _TRIAL_FIELDS if activation.free_symbols == {x} else ():
        value = activation.xreplace({x: Float(field)}).evalf()
        if not value.is_real:
            file.fail(key, f"must be real for every x, and is not at x = {field}.")
        if abs(value) > 1e300:
            file.fail(key, f"grows too fast for Gaussian averages: it is past 1e300 at x = {field}.")


def _read_update(file: ModelFile, names: list[str], activation: Expr) -> Expr:
    slope = kinked_slope(activation, x)
    update = file.expression(
        "update",
        [*names, "x", "target", "output", "scale", "K"],
        "scale*(target - output)*dg(x)",
        {
            "g": lambda value: substitute(activation, {x: value}),
            "dg": lambda value: substitute(slope, {x: value}),
        },
    )
    if update.has(DiracDelta):
        file.fail(
            "update", "holds a δ function, whose square has no average. If g jumps, give a rule without dg."
        )
    if Splitter((target, output)).degree(update) > MAX_DEGREE:
        file.fail("update", f"must be a polynomial in target and output, of degree {MAX_DEGREE} at most.")
    return update
