"""The free energy at a large load, under a scaling of the order parameters that the model file states.

Each order parameter u ~ α^p is written u·t^(−p), and the patterns' term and the prior's are expanded in t
separately, since α stands between them. Each series is cut after its first term that holds an order
parameter, and t is then set to 1. Logarithms of α need not be stated: they come out of the equations.
"""

from collections.abc import Mapping
from contextlib import suppress
from math import inf

from sympy import Add, Expr, Rational, S, Symbol

from derive.core.algebra.field import Field, with_field
from derive.core.algebra.writing import to_expression
from derive.core.calculus import differentiate, rewrite, substitute
from derive.core.errors import suggestion
from derive.core.model_file import ModelFile
from derive.core.special import H
from derive.replica.model import Perceptron
from derive.replica.symbols import Q_hat, alpha, tau
from derive.replica.theory import Case, Theory

Scaling = Mapping[Symbol, Rational]
#: How many terms of a series may cancel, or hold no order parameter.
LONGEST_SERIES = 8
MAX_POWER, MAX_DENOMINATOR = 4, 12


def read_scaling(file: ModelFile, model: Perceptron) -> Scaling:
    """The power of α for each order parameter in the table [scaling]."""
    table, scaling = file.table("scaling"), {}
    known = [each.name for each in model.order_parameters(model.cold_phases[0]) if each != Q_hat]
    for key in table.content:
        if key not in known:
            hint = suggestion(key, known, "Other keys belong above the line [scaling].")
            table.fail(key, f"not one of the order parameters {', '.join(known)}. {hint}")
        base, power = table.expression(key, ["alpha"]).as_base_exp()
        if base != alpha or not (
            power.is_Rational and abs(power) <= MAX_POWER and power.q <= MAX_DENOMINATOR
        ):
            table.fail(
                key,
                f'expected a power of alpha, such as "1/sqrt(alpha)": at most {MAX_POWER} in size, with a '
                f"denominator up to {MAX_DENOMINATOR}. Leave out factors and logarithms.",
            )
        scaling[Symbol(key)] = power
    return scaling


class ReducedTheory(Theory):
    """Its expressions are in the same order parameters as those of the full theory."""

    def __init__(self, model: Perceptron, case: Case, scaling: Scaling) -> None:
        super().__init__(model, case)
        self.scaling = scaling

    def kept(self, term: Expr) -> Expr:
        from derive.series.expander import SMALL, Expander
        from derive.series.limits import NoExpansion, Setting
        from derive.series.truncated import TooShort

        powers = {symbol: symbol * SMALL**-power for symbol, power in self.scaling.items()}
        scaled, domains = substitute(rewrite(term, _as_upper_tail), powers), self.pattern.domains
        unknowns = set(self.model.order_parameters(self.phase))

        def compute(field: Field) -> Expr:
            expander = Expander(field, Setting(domains), {})
            for length in range(1, LONGEST_SERIES + 1):
                with suppress(TooShort):
                    series, terms = expander.restarted(length).series(scaled), []
                    for _, coefficient in series.terms:
                        terms.append(to_expression(coefficient))
                        if coefficient.symbols & unknowns:
                            break
                    else:
                        if series.order < inf:
                            continue
                    return substitute(Add(*terms), dict.fromkeys(expander.logarithm.symbols, S.Zero))
            raise NoExpansion("under this scaling the order parameters drop out of the free energy.")

        return with_field(domains, compute)


def _as_upper_tail(node: Expr) -> Expr:
    """Every H with an argument that grows with τ, so that the algebra sees H(a) + H(−a) = 1."""
    if isinstance(node, H) and differentiate(node.args[0], tau).could_extract_minus_sign():
        return 1 - H(-node.args[0])
    return node
