"""Names as the field writes them, and other text from users made safe for LaTeX."""

import re

from pylatexenc.latexencode import UnicodeToLatexEncoder

_GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon "
    "phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
GREEK = frozenset(_GREEK_NAMES.split())
ACCENTS = ("hat", "bar", "tilde", "dot", "check")

_ENCODER = UnicodeToLatexEncoder(unknown_char_policy="replace", unknown_char_warning=False)


def escape(text: str) -> str:
    """Text that LaTeX prints as it stands."""
    return str(_ENCODER.unicode_to_latex(" ".join(text.split())))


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
