"""The commands and characters that the reader knows, by the part that they play."""

from derive.render.symbols import GREEK


def _commands(names: str) -> frozenset[str]:
    return frozenset(f"\\{name}" for name in names.split())


#: Other spellings of a token. Letters and signs pasted from a page are spelt by pylatexenc first.
SYNONYMS = {
    **{
        r"\lbrace": r"\{",
        r"\rbrace": r"\}",
        r"\lbrack": "[",
        r"\rbrack": "]",
        r"\vert": "|",
        r"\Vert": r"\|",
    },
    **{r"\ast": "*", r"\star": "*", r"\rightarrow": r"\to", r"\longrightarrow": r"\to", r"\div": "/"},
    **{
        r"\lt": "<",
        r"\gt": ">",
        r"\le": r"\leq",
        r"\ge": r"\geq",
        r"\leqslant": r"\leq",
        r"\geqslant": r"\geq",
    },
    **{r"\widehat": r"\hat", r"\widetilde": r"\tilde", r"\overline": r"\bar", r"\widecheck": r"\check"},
    **{r"\cal": r"\mathcal", r"\mathscr": r"\mathcal", r"\Bbb": r"\mathbb", r"\mathds": r"\mathbb"},
    **{r"\mathbbm": r"\mathbb", r"\cr": "\\\\", r"\newline": "\\\\", r"\colon": ":", r"\intop": r"\int"},
    **dict.fromkeys(_commands("bm boldsymbol bf vec pmb textbf underline bold"), r"\mathbf"),
    **dict.fromkeys(_commands("ldots cdots dotsb dotsc dotsm hdots textellipsis"), r"\dots"),
    **dict.fromkeys(_commands("coloneqq coloneq eqqcolon triangleq doteq equiv"), "="),
    **dict.fromkeys(_commands("simeq cong approxeq thickapprox"), r"\approx"),
    **{
        "−": "-",
        "–": "-",
        "×": r"\times",
        "·": r"\cdot",
        "⋅": r"\cdot",
        "′": "'",
        "→": r"\to",
        "√": r"\sqrt",
    },
}

LETTERS = _commands(" ".join(GREEK)) | _commands(
    "varepsilon vartheta varrho varphi varsigma varkappa varpi ell hbar imath jmath infty partial nabla "
    "emptyset varnothing aleph top intercal dagger ddagger perp bullet square"
)
ACCENTS = _commands("hat tilde bar check dot ddot breve mathring mathcal mathbb mathbf mathfrak")
#: Commands whose argument is upright text, and switches that make the rest of their group so.
UPRIGHT = _commands(
    "mathrm text textrm operatorname mbox hbox mathit textit mathsf mathtt "
    "textnormal textsc texttt textup textsf emph"
)
UPRIGHT_SWITCHES = _commands("rm it sf tt")
SIZES = _commands("left right middle") | {
    f"\\{size}{side}" for size in ("big", "Big", "bigg", "Bigg") for side in ("", "l", "r", "m")
}
INVISIBLE = {" ", "~", "$"} | _commands(
    ", ; : ! > / thinspace enspace medspace thickspace negthinspace displaystyle textstyle scriptstyle "
    "scriptscriptstyle limits nolimits nonumber notag allowbreak displaybreak hfill strut mathstrut "
    "small footnotesize scriptsize tiny large normalsize qedhere noindent centering"
)
GAPS = _commands("quad qquad")
#: Commands that are dropped with their argument. Those for horizontal space are gaps.
SPACES = _commands("hspace mspace vspace")

SIGNS = frozenset(["+", "-", r"\pm", r"\mp"])
TIMES = frozenset(["*", "/", r"\cdot", r"\times"])
#: Operations on things that are not numbers.
OTHER_OPERATIONS = _commands(
    "otimes oplus odot circ circledast cup cap setminus wedge vee land lor bmod mod pmod backslash"
)
APPROXIMATE = frozenset([r"\approx", r"\sim", r"\to"])
RELATIONS = {"=", "<", ">", ":", *APPROXIMATE} | _commands(
    "leq geq ll gg neq ne propto in notin subset subseteq supset mapsto lesssim gtrsim asymp leftarrow gets "
    "succ prec succeq preceq downarrow uparrow"
)
#: What separates two statements, beside punctuation.
CONNECTIVES = _commands(
    "Rightarrow Longrightarrow implies iff Leftrightarrow Longleftrightarrow "
    "leftrightarrow therefore forall exists"
)

OPENING = {
    "(": ")",
    "[": "]",
    r"\{": r"\}",
    r"\langle": r"\rangle",
    r"\lfloor": r"\rfloor",
    r"\lceil": r"\rceil",
}
OPENING |= {r"\lvert": r"\rvert", r"\lVert": r"\rVert"}
CLOSING = frozenset(OPENING.values())

#: Functions by their names on paper, with their names in `derive.core.reading.FUNCTIONS`.
FUNCTIONS = {
    **{
        name: name
        for name in ("exp", "ln", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh", "erf", "erfc")
    },
    **{
        name: name
        for name in ("arcsin", "arccos", "arctan", "asin", "acos", "atan", "sgn", "sign", "max", "min")
    },
    **{f"{prefix}{name}": f"a{name}" for prefix in ("a", "ar", "arc") for name in ("sinh", "cosh", "tanh")},
    **{
        "Erf": "erf",
        "Erfc": "erfc",
        "th": "tanh",
        "ch": "cosh",
        "sh": "sinh",
        "ReLU": "relu",
        "relu": "relu",
    },
}
RECIPROCALS = {"sech": "cosh", "csch": "sinh", "coth": "tanh", "cot": "tan", "sec": "cos", "csc": "sin"}
#: They act on the rest of their term.
OPERATORS = _commands(
    "int oint sum prod lim limsup liminf sup inf arg det Pr Tr tr Re Im dim bigcup bigcap bigotimes"
)

#: Environments that only lay rows out, with the number of their arguments.
LAYOUTS = {
    "aligned": 0,
    "split": 0,
    "gathered": 0,
    "multlined": 0,
    "alignedat": 1,
    "array": 1,
    "cases": 0,
    "dcases": 0,
}
