"""What `expand` returns: a series that can print, draw and compile itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from sympy import Add, Expr, S, Symbol, exp, log

from derive.core.calculus import free_symbols, substitute
from derive.core.forms import Form
from derive.render.displays import Display, Row, as_latex, as_text
from derive.render.latex import series_equation
from derive.render.text import series_text, to_json
from derive.series.expansion import Expansion, Rate
from derive.series.limits import Setting, describe

DIGITS, SHOWN_DIGITS = 30, 12


@dataclass(frozen=True, repr=False)
class Expanded:
    """`expression` is the sum of the terms, and the remainder is O(`order`). An exact sum has the order 0."""

    expansion: Expansion
    name: str
    symbol_latex: str
    form: Form
    setting: Setting
    #: The caller's own SymPy symbols, where they carry assumptions.
    symbols: Mapping[Symbol, Symbol] = field(default_factory=dict)

    @property
    def expression(self) -> Expr:
        return Add(*self.terms)

    @property
    def order(self) -> Expr:
        return substitute(self.expansion.order, self.symbols)

    @property
    def terms(self) -> list[Expr]:
        """Largest first. A coefficient that has no closed form and depends on no symbol is a Float."""
        return [substitute(coefficient * power, self.symbols) for coefficient, power in self._pairs(DIGITS)]

    @property
    def constants(self) -> tuple[Symbol, ...]:
        """Symbols in the coefficients that have no closed form. They make `equations` vanish."""
        fixed = set(free_symbols(*self.expansion.equations)) <= set(self.expansion.constants)
        return () if fixed else self.expansion.constants

    @property
    def equations(self) -> tuple[Expr, ...]:
        return self.expansion.equations if self.constants else ()

    @property
    def rates(self) -> tuple[Rate, ...]:
        """The points of the numerical check. The first has the remainder's measured and stated exponent."""
        return self.expansion.rates

    def _pairs(self, digits: int) -> list[tuple[Expr, Expr]]:
        found = self.expansion
        if self.constants or not found.constants:
            return list(found.terms)
        return [
            (substitute(c, found.values).evalf(digits) if c.has(*found.constants) else c, power)
            for c, power in found.terms
        ]

    @property
    def approach(self) -> str:
        """The limits, in words."""
        found = self.expansion
        last = str(found.limit).rstrip("+") if found.both_sides else str(found.limit)
        return ", then ".join([*map(str, found.earlier), last])

    def _place(self, point: Mapping[Symbol, Expr]) -> str:
        gone = {limit.symbol for limit in self.expansion.earlier}
        return describe({symbol: value for symbol, value in point.items() if symbol not in gone})

    def _notes(self) -> list[Display]:
        """What the series depends on: signs that were not proved, and the equations of its constants."""
        found = self.expansion
        notes = [
            Display(
                "This is taken to be positive. It is at all points tried, but that is not proved.",
                (Row("", "", "", each),),
            )
            for each in found.assumed
        ]
        if self.constants:
            values = ", ".join(
                f"{name} = {found.values[name].evalf(SHOWN_DIGITS)}" for name in self.constants
            )
            caption = f"The constants solve these equations, with {values}{self._place(self.rates[0].point)}."
            notes.append(Display(caption, tuple(Row("", "0", "0", each) for each in self.equations)))
        return notes

    def __repr__(self) -> str:
        first, *definitions = series_text(self._pairs(SHOWN_DIGITS), self.expansion.order or None).split("\n")
        lines = [f"{self.name} = " * bool(self.name) + f"{first}   as {self.approach}", *definitions]
        return "\n".join([*lines, as_text(self._notes())]).rstrip()

    def latex(self) -> str:
        series = series_equation(self.symbol_latex, self._pairs(SHOWN_DIGITS), self.expansion.order or None)
        return f"{series}\n{as_latex(self._notes())}".rstrip()

    def _repr_latex_(self) -> str:
        return self.latex()

    def json(self) -> dict[str, object]:
        result: dict[str, object] = {"expression": to_json(self.expression), "order": to_json(self.order)}
        if self.expansion.assumed:
            result["assumed_positive"] = list(map(to_json, self.expansion.assumed))
        if self.constants:
            result |= {
                "constants": list(map(str, self.constants)),
                "equations": list(map(to_json, self.equations)),
            }
        return result

    def confirmation(self) -> str:
        """The numerical check, in words. It is empty if there was none."""
        if not self.rates:
            return ""
        limit, (rate, *others) = self.expansion.limit, self.rates
        base = limit.small(S.NegativeOne if limit.infinite else S.One)
        if rate.stated is None or rate.excess is None:
            outcome = "is below the stated order" if self.expansion.order else "is zero"
        elif self.expansion.order.has(exp, log):
            outcome = f"falls as the stated order (their ratio is {', then '.join(rate.ratios)})"
        else:
            turn, power = -1 if limit.infinite else 1, f"{base}^" if base.is_Symbol else f"({base})^"
            outcome = f"goes as {power}{turn * (rate.stated + rate.excess):z.4f} (stated: {turn * rate.stated:z.4f})"
        also = " and".join(self._place(other.point) for other in others if self._place(other.point))
        return (
            f"confirmed{self._place(rate.point)}: the remainder {outcome}"
            + f"; it holds also{also}" * bool(also)
        )

    def plot(self, path: str | PathLike[str]) -> None:
        """The exact curve against each truncation, and their remainders. Symbols take generic values."""
        from derive.render.plots import Curve, Panel, draw, require_format
        from derive.series.curves import truncations

        require_format(Path(path))
        curves = truncations(self.expansion, self.form, self.setting)
        limit, labels = (
            self.expansion.limit,
            [f"{n + 1} term{'s' * (n > 0)}" for n in range(len(curves.sums))],
        )
        x = str(limit.small(S.NegativeOne if limit.infinite else S.One))
        values = [Curve(curves.x, curves.exact, "exact", color=7)]
        values += [
            Curve(curves.x, y, label, "dashed", n)
            for n, (y, label) in enumerate(zip(curves.sums, labels, strict=True))
        ]
        errors = [
            Curve(curves.x, y, label, color=n)
            for n, (y, label) in enumerate(zip(curves.errors, labels, strict=True))
        ]
        panels = [
            Panel(values, x, self.name, log_x=True),
            Panel(errors, x, "|remainder|", log_x=True, log_y=True),
        ]
        draw(Path(path), panels, f"{self.name} as {self.approach}{self._place(curves.point)}".strip())
