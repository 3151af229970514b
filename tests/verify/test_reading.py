"""The LaTeX reader. The formula throughout is m_31 = 2η/(πK(1 + T)), which is (6.D.2g) at β = 1."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from derive import InputError

M31 = r"\frac{2\eta}{\pi K(1+T)}"


@pytest.mark.parametrize(
    "right",
    [
        r"{2\eta \over \pi K (1+T)}",
        r"\dfrac2\pi\,\tfrac\eta K\;\bigl[1+T\bigr]^{-1}",
        r"2\eta/\pi K(1+T)",
        r"\left.\frac{2\eta}{\pi K}\right. \cdot \left\{1+T\right\}^{-1}",
        r"\frac{2\eta_w}{\pi K\sqrt[3]{(1+T)^3}}",
        r"\frac{2\eta}{\pi K}\,\mathrm{e}^{-\ln(1+T)} \,.",
        r"\frac{2\eta}{\pi K}\exp\Big(-\log\big(1+T\big)\Big)\qquad\text{(exact for all K)}",
        r"\frac{2η}{πK(1+T)} × K^0",
        r"\frac{2\eta}{\pi K}\frac{\tanh^2 T+\operatorname{sech}^{2}T}{|-1-T|}",
        r"\underbrace{\frac{2\eta}{\pi K}}_{\text{rate}}\frac1{1+T}",
    ],
)
def test_one_formula_in_many_spellings(judge, right):
    assert judge(f"m_{{31}} = {right}").verdict in ("proved", "confirmed")
    assert judge(f"m_{{31}} = {right.replace('2', '3', 1)}").verdict == "refuted"


@pytest.mark.parametrize(
    "display",
    [
        r"\begin{equation*} m_{31} = FRONT \frac1{1+T} \end{equation*}",
        r"\begin{align} m_{31} &= FRONT \nonumber \\[2pt] &\quad\times \frac1{1+T} \end{align}",
        r"\begin{eqnarray} m_{31} &=& FRONT \nonumber\\ && {}- FRONT \frac T{1+T} \end{eqnarray}",
        r"\begin{multline} m_{31} = FRONT \left(1 \right. \\ \left. - \frac T{1+T}\right) \end{multline}",
        r"\begin{equation}\begin{split}m_{31}&=FRONT/(1+T)\\&=\frac{FRONT}{1+T}\end{split}\end{equation}",
        r"\[\begin{aligned} m_{34} &= 0, & m_{31} &= FRONT/(1+T). \end{aligned}\]",
        r"\begin{subequations}\begin{gather} m_{31} = FRONT/(1+T) \end{gather}\end{subequations}",
        r"$$ m_{31} = \chi/(1+T) $$ where $\chi = FRONT$.",
        r"Let \(\chi(u) = FRONT/u\). Then $$ m_{31} = \chi(1+T) $$",
        r"\newcommand{\rate}[2][1]{FRONT\frac{#1}{#2}} \def\m#1{m_{#1}} \[ \m{31} = \rate{1+T} \]",
        r"\newenvironment{eq}{\begin{equation}}{\end{equation}} \begin{eq} m_{31} = FRONT/(1+T) \end{eq}",
    ],
)
def test_displays(verify, display):
    for front, expected in [(r"\frac{2\eta}{\pi K}", "proved"), (r"\frac{\eta}{\pi K}", "refuted")]:
        assert [each.verdict for each in verify(display.replace("FRONT", front))] == [expected]


def test_labels_are_the_label_else_the_tag_else_the_line(verify):
    text = "\\[ a=1 \\label{eq:a}\\tag{7} \\]\n\\[ b=1 \\tag{8} \\]\n\n\\[ c=1 \\]"
    assert [each.label for each in verify(text)] == ["eq:a", "8", "4"]


def test_comments_and_code_hold_no_equations(verify):
    wrong = r"\[ m_{31} = 1 \]"
    assert verify(f"% {wrong}\n\\begin{{verbatim}}{wrong}\\end{{verbatim}}\\iffalse {wrong}\\fi") == []
    assert verify(f"```tex\n{wrong}\n```\n`{wrong}` <!-- {wrong} -->", name="notes.md") == []
    assert verify("```math\nm_{31} = 1\n```\n", name="notes.md")[0].verdict == "refuted"


def test_included_files_and_packages_are_read(verify, tmp_path):
    (tmp_path / "own.sty").write_text(r"\def\rate{\eta}\renewcommand{\large}{\@setfontsize\large\@xiipt{14}}")
    (tmp_path / "part one.tex").write_text("\n" + r"\[ m_{31} = \frac{2\rate}{\pi K(1+T)} \]")
    found = verify(r"\usepackage{own}\large\input{part one}\input{lost}", name=tmp_path / "main.tex")
    assert [(each.label, each.verdict) for each in found] == [
        ("part one.tex:2", "proved"),
        ("1", "unreadable"),
    ]


@pytest.mark.parametrize(
    "right, token",
    [
        (M31 + r"\foo", r"\foo"),
        (r"\frac{2\eta}{\pi K(1+T}", "("),
        (M31 + " z", "z"),
        (M31 + " +", "+"),
        (r"\begin{pmatrix} 1 \end{pmatrix}", r"\begin{pmatrix}"),
    ],
)
def test_what_cannot_be_read_is_named_with_its_place(verify, right, token):
    (verdict,) = verify(f"\\[ m_{{31}} =\n{right} \\]")
    assert verdict.verdict == "unreadable"
    assert verdict.as_json()["token"] == {"file": "paper.tex", "line": 2, "text": token}


def test_a_stray_delimiter_hides_no_equation(verify):
    for stray in ("It costs 5$.", r"\begin{equation} a = {"):
        found = {each.verdict for each in verify(f"{stray}\n\n$$ m_{{31}} = 1 $$\n")}
        assert found == {"refuted", "unreadable"}


@pytest.mark.parametrize(
    "text",
    [r"\def\a{\a\a}\a", r"\def\a#1{\a{#1#1}}\a x", r"\input{paper}", r"\begin{subequations}" * 3000],
    ids=["macro", "argument", "input", "environments"],
)
def test_a_document_without_end_is_refused(verify, tmp_path, text):
    (tmp_path / "paper.tex").write_text(text)
    with pytest.raises(InputError, match="limit"):
        verify(text, name=tmp_path / "paper.tex")


@pytest.mark.parametrize(
    "right",
    [
        "9^{9^{9^9}}",
        "9" * 5000,
        "{" * 99 + "1" + "}" * 99,
        "(" * 99 + "1" + ")" * 99,
        r"\ln" * 999 + " 2",
        "1=" * 999 + "1",
    ],
    ids=["power", "digits", "groups", "brackets", "functions", "chain"],
)
def test_a_formula_past_a_limit_is_unreadable(judge, right):
    verdict = judge(f"m_{{31}} = {right}")
    assert verdict.verdict == "unreadable" and "limit" in verdict.worst.reason


WORDS = r"""m_{12} K T \eta x t 0 1 2 0.5 + - = \approx \pm ^ _ { } ( ) [ ] \frac \sqrt \over \left( \right)
| , . & \\ \quad \int Dt dt \sum_k \lim_{K\to\infty} \infty H \Theta \exp \ln \arcsin O \dots ! ' \langle
\rangle \text{for} \hat \mathbf e / I_3(i,n,k) Q_{ik} \begin{cases} \end{cases} \label \def\a \a #1 $ é ²"""


@settings(max_examples=300)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=8))
def test_no_tokens_break_the_reader_or_pass_unseen(verify, words):
    try:
        verdicts = verify(f"\\[ m_{{31}} = {' '.join(words)} \\]")
    except InputError as error:
        assert "limit" in str(error)
    else:
        assert verdicts and all(each.verdict not in ("proved", "confirmed") for each in verdicts)
