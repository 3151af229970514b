"""Names as the field writes them, and other text from users made safe for LaTeX."""

import re
import unicodedata

from pylatexenc.latexencode import unicode_to_latex

_GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon "
    "phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
GREEK = frozenset(_GREEK_NAMES.split())
ACCENTS = ("hat", "bar", "tilde", "dot", "check")

_SPECIAL = {
    "½": r"$\frac12$",
    '"': r"\texttt{\char34}",
    "−": "$-$",
    "⟨": r"$\langle$",
    "⟩": r"$\rangle$",
    "|": "$|$",
    "[": "{[}",
    "-": "-{}",
}
_AVAILABLE = re.compile(
    r""".|\\ensuremath\{.*\}|\\[^A-Za-z].*|\\[cuvHr]\{.*\}"""
    r"|\{\\(text(backslash|ascii\w+|one\w+|[a-z]+dash|quote\w*(left|right)|ellipsis|periodcentered|section"
    r"|rightarrow|times)|ss|[oOlLi]|a[ae]|A[AE])\}"
)
_TYPED = {"->": r"\to", "oo": r"\infty", ">=": r"\geq", "<=": r"\leq"}
_MATHEMATICS = re.compile(
    rf"((?:(?<=\b\w)|(?<=∂))_[^\W_]{{1,3}}\b|->|[<>]=|\b(?:oo|(?:{'|'.join(sorted(GREEK))})(?:_[A-Za-z0-9]+)?)\b)"
)
_SCRIPTS = {"<sub>": r"\textsubscript", "<super>": r"\textsuperscript"}


def escape(text: str) -> str:
    """Text that LaTeX prints as it stands. A character that its basic fonts lack is a question mark."""
    return "".join(map(_escaped, unicodedata.normalize("NFC", re.sub(r"\s+", " ", text))))


def sentence_latex(text: str) -> str:
    """Escaped, but for the mathematics that is typed in it: C_ab, kappa, -> and oo."""

    def mathematics(part: str) -> str:
        if part.startswith("_"):
            return rf"\textsubscript{{{escape(part[1:])}}}"
        return f"${_TYPED.get(part) or name_latex(part)}$"

    return "".join(
        mathematics(part) if n % 2 else escape(part) for n, part in enumerate(_MATHEMATICS.split(text))
    )


def _escaped(character: str) -> str:
    if character in _SPECIAL:
        return _SPECIAL[character]
    if script := _SCRIPTS.get(unicodedata.decomposition(character).partition(" ")[0]):
        return f"{script}{{{escape(unicodedata.normalize('NFKC', character))}}}"
    latex = unicode_to_latex(character, unknown_char_policy="ignore", unknown_char_warning=False)
    return latex if character.isprintable() and _AVAILABLE.fullmatch(latex) else "?"


def name_latex(name: str) -> str:
    r"""eta_theta is \eta_{\theta}, rho_hat is \hat{\rho}, C11 is C_{11} and eta_max is \eta_{\max}."""
    stem, *marks = [part for part in name.rpartition(".")[2].split("_") if part] or [name]
    if numbered := re.fullmatch(r"(\D+)(\d+)", stem):
        stem, marks = numbered[1], [numbered[2], *marks]
    latex = _word(stem)
    for accent in (mark for mark in marks if mark in ACCENTS):
        latex = rf"\{accent}{{{latex}}}"
    subscript = ",".join(_word(mark) for mark in marks if mark not in (*ACCENTS, "star"))
    return latex + (f"_{{{subscript}}}" if subscript else "") + "^{*}" * ("star" in marks)


def _word(word: str) -> str:
    if word in GREEK or word in ("max", "min"):
        return f"\\{word}"
    if word in ("inf", "infty"):
        return r"\infty"
    if re.fullmatch("[A-Za-z]|[0-9]+", word):
        return word
    return rf"\mathrm{{{word}}}" if re.fullmatch("[A-Za-z0-9]+", word) else rf"\text{{{escape(word)}}}"
