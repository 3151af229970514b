"""What a verdict tells the author, from Python and from the command."""

import json

import pytest
from sympy import O, Rational, pi, sqrt, symbols, sympify

import derive

K, T, eta = symbols("K T eta")
M31 = r"\frac{2\eta}{\pi K(1+T)}"


@pytest.mark.parametrize(
    "right, edit",
    [
        (r"\frac{2\eta}{\pi K(1-T)}", "wrong sign"),
        (r"\frac{2\eta}{K(1+T)}", r"a factor \frac{1}{\pi} is missing"),
        (r"\frac{2\eta}{\pi K(1+T)^{3}}", "should be 1"),
    ],
)
def test_a_refutation_gives_a_counterexample_the_formula_and_the_slip(judge, right, edit):
    finding = judge(f"m_{{31}} = {right}").worst
    point = {symbol: Rational(finding.counterexample.point[symbol.name]) for symbol in (K, T, eta)}
    truth = 2 * eta / (pi * K * (1 + T))
    assert float(finding.counterexample.derived) == pytest.approx(float(truth.subs(point)), rel=1e-7)
    assert (finding.derived - truth).simplify() == 0
    assert edit in finding.slips[0].edit


def test_a_refuted_expansion_names_the_first_order_that_differs(judge):
    wrong = r"\eta_{\max} = \pi(1 + T - \tfrac76 T^2 + \tfrac32 T^3 + T^4)"
    finding = judge(wrong, "convergence.eta_max K=3 --limit T=0").worst
    assert finding.order == T**3
    assert float(finding.counterexample.derived) == pytest.approx(float(5 * pi / 2))


@pytest.mark.parametrize(
    "comment, hint",
    [
        ("convergence.eta_mx", "convergence.eta_max"),
        ("--limt T=0", "--limit"),
        ("Kk=3", "K"),
        ("T=-1", "domain"),
    ],
)
def test_a_misspelt_comment_makes_its_equation_unreadable(judge, comment, hint):
    verdict = judge(f"m_{{31}} = {M31}", comment)
    assert verdict.verdict == "unreadable" and hint in verdict.worst.reason


def test_an_approximation_without_its_limit_is_undecided(judge):
    assert judge(r"\eta_{\max} \approx \pi\sqrt{1+2T}").verdict == "undecided"


def test_sympy_expressions_and_text_are_verified():
    verify = derive.load("scm").verify
    assert verify("convergence.m31", 2 * eta / (pi * K * (1 + T))).verdict == "proved"
    assert verify("convergence.m31", "2*eta/(pi*K)").verdict == "refuted"
    assert verify("convergence.eta_max", pi * sqrt(1 + 2 * T), limit={"K": "oo"}).verdict == "proved"
    assert verify("convergence.eta_max", pi + pi * T + O(T**2)).verdict == "proved"
    assert verify("convergence.eta_max", pi + pi * T + O(T**3)).verdict == "refuted"


@pytest.mark.parametrize(
    "formula, verdict, status",
    [
        (f"m_{{31}} = {M31}", "proved", 0),
        ("a = b", "unchecked", 0),
        (f"m_{{31}} = -{M31}", "refuted", 1),
        (r"m_{31} = \foo", "unreadable", 1),
        (r"m_{31} \approx \eta", "undecided", 1),
    ],
)
def test_the_command_prints_json_and_fails_with_a_formula(cli, tmp_path, formula, verdict, status):
    file = tmp_path / "mön appendix.tex"
    file.write_bytes(f"\ufeffRôle\r\n\\[ {formula} \\label{{eq:a}} \\]\r\n".encode())
    outcome = cli("verify", file, "--model", "scm", "--format", "json")
    (row,) = json.loads(outcome.out)
    assert (outcome.status, row["label"], row["line"], row["verdict"]) == (status, "eq:a", 2, verdict)
    if verdict == "refuted":
        assert sympify(row["derived"]) == 2 * eta / (pi * K * (1 + T))


@pytest.mark.parametrize(
    "words, cause",
    [(["lost.tex"], "lost.tex"), (["--model", "smc"], "scm"), (["--model", "scm", "K=0"], "K")],
)
def test_bad_input_is_refused(cli, tmp_path, words, cause):
    (file := tmp_path / "a.tex").write_text(f"\\[ m_{{31}} = {M31} \\]")
    outcome = cli("verify", file, *words)
    assert outcome.status == 2 and cause in outcome.err
