"""What is printed is read back, and proved equal. DERIVE_EXHAUSTIVE=1 takes every closed form."""

import os
from random import Random

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from sympy import Rational, asin, exp, log, pi, sqrt, symbols

import derive
from derive.core.forms import ClosedForm, IndexedArray
from derive.core.special import H
from derive.render.latex import equation

EXHAUSTIVE = bool(os.environ.get("DERIVE_EXHAUSTIVE"))
K, T, eta = symbols("K T eta")


@pytest.mark.parametrize("name", derive.models() if EXHAUSTIVE else ["scm", "goerick"])
def test_closed_forms_are_read_back(verify, name):
    model = derive.load(name)
    quantities = list(model.quantities.values())
    if not EXHAUSTIVE:
        quantities = Random(1).sample([each for each in quantities if "symmetric" not in each.name], 25)
    outcomes = {}
    for quantity in quantities:
        try:
            form = model.form(quantity.name, model.read_assignments({}))
        except derive.DeriveError:
            continue
        if isinstance(form, ClosedForm | IndexedArray):
            text = f"% derive: {quantity.name}\n{equation(quantity.latex, form.expression)}"
            outcomes[quantity.name] = verify(text, name)[0].verdict
    print(name, len(outcomes))
    assert {key: value for key, value in outcomes.items() if value != "proved"} == {}
    assert outcomes or EXHAUSTIVE


@pytest.mark.parametrize(
    "name, quantity, limit, terms",
    [
        ("scm", "convergence.eta_max", "T=0", 5),
        ("scm", "convergence.eta_max", "T=oo", 4),
        ("scm", "convergence.eta_max", "K=oo", 2),
        ("scm", "convergence.eta_opt", "T=0", 3),
        ("scm", "convergence.lambda_opt", "T=oo", 3),
        ("abp", "truncated.lambda1", "K=oo", 4),
        ("scm-biases", "convergence.m21", "T=0", 4),
        ("spherical-rs", "alpha_c", "kappa=oo", 3),
    ],
)
def test_series_are_read_back(verify, name, quantity, limit, terms):
    fixed = {"m_o": 0, "m_i": 0} if quantity == "alpha_c" else {}
    series = derive.load(name).expand(quantity, limit=limit, terms=terms, **fixed)
    first, *definitions = verify(f"% derive: {quantity} --limit {limit}\n{series.latex()}", name)
    assert first.verdict == "proved", first
    assert all(each.verdict == "unchecked" for each in definitions)


positive = st.recursive(
    st.sampled_from([K, T, eta, pi, Rational(2), Rational(3, 7)]),
    lambda parts: st.one_of(
        st.tuples(parts, parts).map(lambda pair: pair[0] + pair[1]),
        st.tuples(parts, parts).map(lambda pair: pair[0] * pair[1]),
        st.tuples(parts, parts).map(lambda pair: pair[0] / pair[1]),
        st.tuples(parts, st.sampled_from([2, -3, Rational(3, 2)])).map(lambda pair: pair[0] ** pair[1]),
        parts.map(sqrt),
        parts.map(lambda x: log(1 + x)),
        parts.map(lambda x: exp(-x / (1 + x))),
        parts.map(lambda x: H(-x / (1 + x))),
        parts.map(lambda x: asin(x / (1 + x))),
    ),
    max_leaves=14,
)


@settings(phases=[Phase.generate])  # shrinking takes minutes
@given(positive, positive)
def test_any_expression_is_read_back(verify, first, second):
    printed = equation("Z", first - second)
    comment = f'% derive: "Z=convergence.m34+{first - second}"'
    assert verify(f"{comment}\n{printed}")[0].verdict in ("proved", "confirmed")
