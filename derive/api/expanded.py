"""What `expand` returns: a series that can print, draw and compile itself."""

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path

from sympy import Add, Expr, Float, Rational, Symbol, exp, log

from derive.api.generating import Generated, header, require_passed, require_replaceable
from derive.core.calculus import free_symbols, nodes, substitute
from derive.core.errors import InputError
from derive.core.files import write_text
from derive.core.forms import Form
from derive.core.reading import read_value
from derive.numeric.precise import evaluate
from derive.render.displays import Display, Row, as_latex, as_text
from derive.render.latex import series_equation
from derive.render.plots import Curve, Panel, draw, require_format
from derive.render.text import series_text, to_json
from derive.series.expansion import Expansion, Rate
from derive.series.limits import Setting, describe

DIGITS, SHOWN_DIGITS = 30, 12
#: The most distinct parts of an exact number that is shown as it is.
MAX_SHOWN_PARTS = 80


def _is_long_number(coefficient: Expr) -> bool:
    return not free_symbols(coefficient) and len(list(nodes(coefficient))) > MAX_SHOWN_PARTS


@dataclass(frozen=True, repr=False)
class Expanded:
    """`expression` is the sum of the terms, and the remainder is O(`order`). An exact sum has the order 0."""

    expansion: Expansion
    name: str
    symbol_latex: str
    form: Form
    setting: Setting
    command: Callable[[], list[str]]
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

    def _shown(self) -> list[tuple[Expr, Expr]]:
        """For reading, an exact number that would fill lines is rounded."""
        return [
            (Float(evaluate(c, {}).real, SHOWN_DIGITS) if _is_long_number(c) else c, power)
            for c, power in self._pairs(SHOWN_DIGITS)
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
        first, *definitions = series_text(self._shown(), self.expansion.order or None).split("\n")
        lines = [f"{self.name} = " * bool(self.name) + f"{first}   as {self.approach}", *definitions]
        return "\n".join([*lines, as_text(self._notes())]).rstrip()

    def latex(self) -> str:
        series = series_equation(self.symbol_latex, self._shown(), self.expansion.order or None)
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
        if rate.excess is None:
            outcome = "is below the stated order" if self.expansion.order else "is zero"
        elif rate.stated is None or self.expansion.order.has(exp, log):
            outcome = f"falls as the stated order (their ratio is {', then '.join(rate.ratios)})"
        else:
            base = limit.distance if limit.distance.is_Symbol else f"({limit.distance})"
            turn = -1 if limit.infinite else 1
            measured, stated = turn * (rate.stated + rate.excess), turn * rate.stated
            outcome = f"goes as {base}^{measured:z.4f} (stated: {stated:z.4f})"
        also = " and".join(self._place(other.point) for other in others if self._place(other.point))
        return (
            f"confirmed{self._place(rate.point)}: the remainder {outcome}"
            + f"; it holds also{also}" * bool(also)
        )

    def plot(self, path: str | PathLike[str]) -> None:
        """The exact curve against each truncation, and their remainders. Symbols take generic values."""
        from derive.series.curves import truncations

        require_format(Path(path))
        curves, limit = truncations(self.expansion, self.form, self.setting), self.expansion.limit
        values, errors = [Curve(curves.x, curves.exact, "exact", color=7)], []
        for n, (partial, error) in enumerate(zip(curves.sums, curves.errors, strict=True)):
            label = f"{n + 1} term{'s' * (n > 0)}"
            values.append(Curve(curves.x, partial, label, "dashed", n))
            errors.append(Curve(curves.x, error, label, color=n))
        x = str(limit.distance)
        panels = [Panel(values, x, self.name, log_x=True), Panel(errors, x, "|remainder|", "", True, True)]
        draw(Path(path), panels, f"{self.name} as {self.approach}{self._place(curves.point)}".strip())

    def generate(self, path: str | PathLike[str]) -> Generated:
        """Writes a NumPy module with the functions `series` and `order`, if it agrees with mpmath."""
        from codegen.check import compare
        from codegen.program import Argument, Output, Program, Routine
        from derive.numeric.modules import import_source, program_source

        path = Path(path).expanduser()
        require_replaceable(path)
        if self.constants:
            raise InputError("its coefficients have no closed form. Give the other parameters values.")
        found = self.expansion
        total = read_value(
            Add(*(coefficient * power for coefficient, power in self._pairs(DIGITS))), "series"
        )
        symbols = free_symbols(total, found.order, found.limit.symbol, found.limit.point)
        subject = f"{self.name or 'an expression'} as {self.approach}"
        routines = tuple(
            Routine(name, doc, tuple(map(Argument, symbols)), (Output(name, expression),))
            for name, doc, expression in [
                ("series", f"The first {len(found.terms)} terms of {subject}.", total),
                ("order", "The order of the remainder.", found.order),
            ]
        )
        program = Program(f"The expansion of {subject}.", routines)
        source = program_source(program, lambda: program, "numpy")[0]
        rows = compare(program, import_source(source, "numpy"), list(self._check_points(symbols)))
        require_passed(rows, subject, path)
        command = shlex.join([*self.command(), "--generate", path.name])
        write_text(path, header(f"the series of {subject}", command) + source)
        return Generated(path, "numpy", rows)

    def _check_points(self, symbols: Sequence[Symbol]) -> Iterator[dict[str, float]]:
        limit = self.expansion.limit
        samples = replace(self.setting, facts=self.setting.facts + self.expansion.assumed).samples(symbols)
        for point, small in zip(samples, (3, 5, 7, 10, 14, 20), strict=False):
            point[limit.symbol] = substitute(limit.at(Rational(1, small)), point)
            yield {symbol.name: float(value) for symbol, value in point.items()}
