"""What `expand` returns: a series that can print, draw and compile itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import isinf
from os import PathLike
from pathlib import Path

from sympy import Expr, S, Symbol

from derive.core.calculus import free_symbols, substitute
from derive.core.forms import Form
from derive.series.expansion import Expansion, Rate
from derive.series.limits import Setting, describe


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
        """Constants that have no closed form and depend on no symbol are given as Floats."""
        return substitute(self.expansion.expression, {**self.symbols, **self._numbers})

    @property
    def order(self) -> Expr:
        return substitute(self.expansion.order, self.symbols)

    @property
    def terms(self) -> list[Expr]:
        """Largest first."""
        return [substitute(c * power, {**self.symbols, **self._numbers}) for c, power in self.expansion.terms]

    @property
    def rates(self) -> tuple[Rate, ...]:
        """The measured and the stated exponent of the remainder, at each point of the numerical check."""
        return self.expansion.rates

    @property
    def _numbers(self) -> dict[Symbol, Expr]:
        found = self.expansion
        fixed = set(free_symbols(*found.equations)) <= set(found.constants)
        return dict(zip(found.constants, found.values, strict=True)) if fixed else {}

    @property
    def approach(self) -> str:
        """The limits, in words."""
        found = self.expansion
        last = str(found.limit).rstrip("+") if found.both_sides else str(found.limit)
        return ", then ".join([*map(str, found.earlier), last])

    def __repr__(self) -> str:
        from derive.render.text import series_text, to_text

        found = self.expansion
        first, *definitions = series_text(found.terms, found.order or None).split("\n")
        lines = [f"{self.name} = " * bool(self.name) + f"{first}   as {self.approach}", *definitions]
        if found.constants:
            values = ", ".join(
                f"{c} = {value.evalf(12)}" for c, value in zip(found.constants, found.values, strict=True)
            )
            lines.append(f"  with {values}{describe(found.rates[0].point)}, from")
            lines += [f"    0 = {to_text(equation)}" for equation in found.equations]
        return "\n".join(lines)

    def latex(self) -> str:
        from derive.render.latex import equations, series_equation

        found = self.expansion
        series = series_equation(self.symbol_latex or "f", found.terms, found.order or None)
        return series + (
            "\n" + equations([("0", each) for each in found.equations]) if found.equations else ""
        )

    def _repr_latex_(self) -> str:
        return self.latex()

    def json(self) -> dict[str, object]:
        from derive.render.text import to_json

        found = self.expansion
        result: dict[str, object] = {"expression": to_json(self.expression), "order": to_json(self.order)}
        if found.constants and not self._numbers:
            result |= {
                "constants": list(map(str, found.constants)),
                "equations": list(map(to_json, found.equations)),
            }
        return result

    def confirmation(self) -> list[str]:
        """The numerical check, one line for each point."""
        variable = self.expansion.limit
        base = variable.symbol if variable.infinite else variable.small(S.One)
        base = f"({base})" if base.is_Add else str(base)
        lines = []
        for rate in self.rates:
            if isinf(rate.stated):
                outcome = "is below the stated order" if self.expansion.order else "is zero"
            else:
                outcome = (
                    f"falls as {base}^{rate.measured:.6g}, and the stated order as {base}^{rate.stated:.6g}"
                )
            lines.append(f"confirmed{describe(rate.point)}: the remainder {outcome}")
        return lines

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
        draw(Path(path), panels, f"{self.name} as {self.approach}{describe(curves.point)}".strip())
