"""The verb `show`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sympy import Expr, nan, oo, zoo

from derive.api.loaded import LoadedModel, about
from derive.core.errors import InputError, NoSolution
from derive.core.forms import ClosedForm, Form, Implicit, Procedure, Regime
from derive.numeric.assigning import parameters_of

if TYPE_CHECKING:
    from derive.render.displays import Display


class Showing(LoadedModel):
    def show(self, /, *quantities: str, assume: str | Iterable[str] = (), **assignments: object) -> Any:
        """The expression of one quantity, or a dict of several; with none, the model's main equations.

        An implicit quantity is given in the unknowns of its first regime; `equations` has the rest.
        """
        forms = self._forms(quantities, assignments, assume)
        expressions = {name: _expression(name, form) for name, form in forms.items()}
        return next(iter(expressions.values())) if len(quantities) == 1 else expressions

    def equations(self, quantity: str, /, **assignments: object) -> dict[str, Regime]:
        """The unknowns, equations and value of an implicit quantity, in each of its regimes."""
        (form,) = self._forms([quantity], assignments, ()).values()
        if not isinstance(form, Implicit):
            raise InputError(f"{quantity} is not defined by equations. Use `show`.")
        return {name: regime() for name, regime in form.regimes.items()}

    def displays(
        self,
        quantities: Sequence[str],
        assignments: Mapping[str, object],
        assume: str | Iterable[str] = (),
        steps: bool = False,
    ) -> list["Display"]:
        """The quantities laid out for reading, each after the steps of its derivation if asked for."""
        from derive.render.displays import display_form, display_step

        displays: list[Display] = []
        for name, form in self._forms(quantities, assignments, assume).items():
            quantity = self.quantity(name)
            with about(name):
                before = list(map(display_step, quantity.steps())) if steps else []
                displays += [
                    each for each in (*before, *display_form(quantity, form)) if each not in displays
                ]
        return displays

    def _forms(
        self, quantities: Sequence[str], assignments: Mapping[str, object], assume: str | Iterable[str]
    ) -> dict[str, Form]:
        given, domains = self.read_assignments(assignments), self.domains(assume)
        chosen = [self.quantity(name) for name in quantities] or [
            q for q in self.quantities.values() if q.headline
        ]
        forms = {}
        for name in (quantity.name for quantity in chosen):
            with about(name):
                form = self.form(name, given)
                for symbol in parameters_of(form):
                    if given.get(symbol) in (oo, -oo):
                        raise InputError(
                            f"that is a limit. Use `derive expand --limit {symbol}={given[symbol]}`."
                        )
                if isinstance(form, ClosedForm) and form.expression.has(nan, zoo):
                    raise NoSolution("the formula is undefined at these values.")
                if isinstance(form, ClosedForm) and assume:
                    from derive.core.algebra import tidy

                    form = replace(form, expression=tidy(form.expression, domains))
                forms[name] = form
        return forms


def _expression(name: str, form: Form) -> Expr:
    if isinstance(form, Procedure):
        raise InputError(f"{name} is computed by an algorithm, and has no formula. Use `eval`.")
    return next(iter(form.regimes.values()))().value if isinstance(form, Implicit) else form.expression
