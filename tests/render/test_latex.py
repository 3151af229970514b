import pytest
from sympy import Add, Rational, S, exp, pi, sqrt, symbols

import derive
from derive.render.latex import LINE_WIDTH, equation, series_equation, to_latex
from derive.render.symbols import escape, name_latex
from derive.render.width import width

K, T, eta = symbols("K T eta")


@pytest.mark.parametrize(
    "name, latex",
    [("eta_max", r"\eta_{\max}"), ("rho_hat", r"\hat{\rho}"), ("C11", "C_{11}"), ("Q_star", "Q^{*}")],
)
def test_names_are_written_as_in_the_field(name, latex):
    assert name_latex(name) == latex


def test_a_formula_reads_as_on_paper():
    assert to_latex(2 * eta / (pi * K * sqrt(T + 1))) == r"\frac{2 \eta}{\pi K \sqrt{1 + T}}"


def test_a_series_has_its_prefactor_in_front_and_its_order_last():
    terms = [(pi * K, S.One), (pi * K, T), (-Rational(7, 6) * pi * K, T**2)]
    expected = r"\pi K \biggl[ 1 + T - \frac{7}{6} T^{2} + \mathcal{O}\left(T^{3}\right) \biggr]"
    assert expected in series_equation("y", terms, T**3)


def test_a_long_formula_is_broken_and_its_repeated_parts_are_named():
    part = exp(-(K**2 + 3 * K * T + T**2) / (1 + 2 * T))
    latex = equation("y", Add(*((n + K) * eta**n * part / (1 + n * T) for n in range(1, 15))))
    lines = latex.splitlines()[1:-1]
    assert latex.count("3 K T") == 1 and len(lines) > 3
    assert (
        max(width(line.replace(r"\notag", "").rstrip("\\ ").replace("&", "")) for line in lines) < LINE_WIDTH
    )


def test_text_cannot_become_a_command():
    assert "\\input" not in escape(r"\input{x}") and escape("a_b & 5%") == r"a\_b \& 5\%"


def test_quantities_and_series_render_in_jupyter():
    assert "H{" in derive.load("scm-biases").show("kernel.J2")._repr_latex_()
    assert r"\mathcal{O}" in derive.expand("exp(x)", limit={"x": 0}, terms=2)._repr_latex_()
