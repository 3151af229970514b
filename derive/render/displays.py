"""Forms of quantities laid out for reading, as text, LaTeX or JSON."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from sympy import Eq, Expr

from derive.core.family import Quantity
from derive.core.forms import ClosedForm, Form, Implicit, IndexedArray, Step
from derive.render.latex import equations, to_latex
from derive.render.symbols import sentence_latex
from derive.render.text import rows_text, to_json, to_text


@dataclass(frozen=True)
class Row:
    """`name` is its key in JSON; `text` and `latex` are its left-hand sides, which may be empty."""

    name: str
    text: str
    latex: str
    expression: Expr


@dataclass(frozen=True)
class Display:
    """A sentence, and the equations that it introduces."""

    caption: str
    rows: tuple[Row, ...] = ()


def display_step(step: Step) -> Display:
    return Display(step.description, tuple(_row("", each) for each in step.equations))


def display_form(quantity: Quantity, form: Form) -> Iterator[Display]:
    def own(expression: Expr, indices: str = "") -> Row:
        return Row(quantity.name, quantity.name + indices, quantity.latex, expression)

    caption = quantity.definition.rstrip(".") + "."
    if isinstance(form, ClosedForm):
        yield Display(caption, (own(form.expression),))
    elif isinstance(form, IndexedArray):
        yield Display(caption, (own(form.expression, str(list(form.indices)) * bool(form.indices)),))
        kernels = tuple(_row(f"kernel.{kernel.lhs.func}", kernel) for kernel in form.kernels)
        yield Display("The kernels, where C_ab is the overlap of units a and b:", kernels)
    elif isinstance(form, Implicit):
        yield Display(f"{caption} {form.rule}")
        for number, (name, derive) in enumerate(form.regimes.items(), 1):
            regime = derive()
            key = quantity.name + f".regime{number}" * (number > 1)
            zeros = [Row(f"{key}.equation{n}", "0", "0", zero) for n, zero in enumerate(regime.equations, 1)]
            solved = f", solved for {', '.join(map(str, regime.unknowns))}" * bool(zeros)
            value = Row(key, quantity.name, quantity.latex, regime.value)
            yield Display(f"Regime '{name}'{solved}:", (value, *zeros))
    else:
        yield Display(f"{caption} It is computed by an algorithm, and has no formula.")


def _row(name: str, equation: Eq | Expr) -> Row:
    if isinstance(equation, Eq):
        return Row(name, to_text(equation.lhs), to_latex(equation.lhs), equation.rhs)
    return Row(name, "", "", equation)


def without_repeats(displays: Iterable[Display], shown: set[object]) -> Iterator[Display]:
    """Leaves out what was `shown`, and adds to that. Quantities share their steps, kernels and equations."""
    for display in displays:
        keys = [(row.latex, row.expression) for row in display.rows]
        rows = [row for row, key in zip(display.rows, keys, strict=True) if not row.name or key not in shown]
        if display not in shown and (rows or not display.rows):
            shortened = f"{display.caption.rstrip(':.')}, beside the equations above:"
            yield Display(shortened, tuple(rows)) if len(rows) < len(keys) else display
        shown.update([display, *keys])


def as_text(displays: Iterable[Display]) -> str:
    def paragraph(display: Display) -> str:
        lines = rows_text([(row.text, row.expression) for row in display.rows])
        return f"# {display.caption}\n{lines}".rstrip()

    return "\n\n".join(map(paragraph, displays))


def as_latex(displays: Iterable[Display], captions: bool = False) -> str:
    """Captions are comments, unless `captions` makes them text."""
    lines = []
    for each in displays:
        lines.append(
            "\n" + sentence_latex(each.caption) if captions else f"% {' '.join(each.caption.split())}"
        )
        if each.rows:
            lines.append(equations([(row.latex, row.expression) for row in each.rows]))
    return "\n".join(lines)


def as_json(displays: Iterable[Display]) -> str:
    return json.dumps(
        {row.name: to_json(row.expression) for each in displays for row in each.rows if row.name}
    )
