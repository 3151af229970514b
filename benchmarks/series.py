"""Explicit series of η_max with symbolic K and β, beside Giac and PARI/GP.

All three get the same formula, already written in a variable t in which the series is a Taylor or Laurent
series, and with π = 1, which PARI/GP would turn into a float. A time is the processor time of the series
alone, without start-up. The answers are compared at one point.
"""

import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from time import process_time

from sympy import Expr, Rational, Symbol, pi, symbols
from sympy.core.cache import clear_cache

import derive
from benchmarks._timing import duration, print_table
from derive.core.calculus import substitute
from derive.series.engine import expand_form
from derive.series.limits import Setting, read_limits

K, T, beta, t, T0 = symbols("K T beta t T0")
POINT = {K: 7, T: Rational(5, 3), beta: Rational(3, 7), T0: Rational(4, 5), t: Rational(1, 10)}
#: Seconds after which a peer is stopped.
PATIENCE = 15
REPEATS = 5
MAX_SPARE_TERMS = 8
NUMBER = r"-?[\d.]+(?:e-?\d+)?"
Script = Callable[[str, int, int], tuple[list[str], str]]


@dataclass(frozen=True)
class Case:
    name: str
    model: str
    values: dict[Symbol, Expr]
    terms: int


CASES = [
    Case(f"{model}, {name}", model, values, terms)
    for name, values, counts in [
        ("T → 0", {T: t}, (12, 8)),
        ("T → ∞", {T: t**-2}, (6, 4)),
        ("K → ∞", {K: 1 / t}, (4, 2)),
        ("K → ∞, T = T0/K", {K: 1 / t, T: T0 * t}, (8, 6)),
        ("K → ∞, T = T0·K", {K: t**-2, T: T0 / t**2}, (6, 4)),
    ]
    for model, terms in zip(("scm", "abp"), counts, strict=True)
]
CONFIRMED = [("eta_max", "T=0", 12), ("eta_max", "T=oo", 6), ("eta_max", "K=oo", 4), ("lambda_opt", "T=0", 6)]


def ours(formula: Expr, terms: int) -> tuple[float, int, float]:
    """The time, the last power of t, and the value at the point."""
    times = []
    for _ in range(REPEATS):
        clear_cache()
        start = process_time()
        series = derive.expand(
            formula, {"t": 0}, terms, confirm=False, assume="K>2" if formula.has(K) else ()
        )
        times.append(process_time() - start)
    last = series.terms[-1].as_coeff_exponent(t)[1]
    return min(times), int(last), float(substitute(series.expression, POINT))


def giac(formula: str, last: int, precision: int) -> tuple[list[str], str]:
    point = ",".join(f"{spelt(symbol)}={value}" for symbol, value in POINT.items())
    return ["giac"], (
        f"assume(K>2);assume(T>0);assume(b>0);assume(T0>0);f:=quote({formula}):;\n"
        f"spent:=time(s:=series(f,t=0,{precision},1,polynom)):;\n"
        f'print("RESULT "+string(spent[0])+" "+string(evalf(subst(s,[{point}]),30)));\n'
    )


def pari(formula: str, last: int, precision: int) -> tuple[list[str], str]:
    """PARI has no exact roots: √2 becomes a float, and the root of a symbol is an error."""
    names, values = (",".join(map(spelt, part)) for part in (POINT, POINT.values()))
    return ["gp", "-q", "-s", "1G"], (
        f"t;K;T;b;T0;f(t)={formula};\n"
        f"n=0;start=getabstime();until(getabstime()-start>200,s=f(t+O(t^{precision + 2}));n++);"
        f'print("RESULT ",(getabstime()-start)/1000./n," ",'
        f"1.*substvec(truncate(s+O(t^{last + 1})),[{names}],[{values}]));\n"
    )


def spelt(expression: object) -> str:
    return re.sub(r"\bbeta\b", "b", str(expression)).replace("**", "^").replace("pi", "Pi")


def peer(script: Script, formula: Expr, last: int, value: float) -> float | str:
    """The peer's time, or why there is none. It loses the terms that cancel, so it gets more as needed."""
    outcome = "differs"
    for precision in range(last, last + MAX_SPARE_TERMS):
        command, text = script(spelt(formula), last, precision)
        if not shutil.which(command[0]):
            return "not installed"
        try:
            with TemporaryDirectory() as scratch:  # Giac leaves files behind
                run = subprocess.run(
                    command, input=text, capture_output=True, text=True, timeout=PATIENCE, cwd=scratch
                )
        except subprocess.TimeoutExpired:
            return f"> {PATIENCE} s"
        found = re.search(rf"RESULT ({NUMBER}) ({NUMBER})\s", (run.stdout + run.stderr).replace(" E", "e"))
        if found and abs(float(found[2]) / value - 1) < 1e-11:
            return float(found[1])
        outcome = "differs" if found else "fails"
    return outcome


def measure() -> Iterator[tuple[Case, float, float | str, float | str]]:
    for case in CASES:
        formula = substitute(derive.load(case.model).show("convergence.eta_max"), {pi: 1, **case.values})
        seconds, last, value = ours(formula, case.terms)
        yield case, seconds, *(peer(script, formula, last, value) for script in (giac, pari))


def confirmed_times() -> Iterator[dict[str, object]]:
    """From the derived quantity to a confirmed series, with a symbolic K."""
    model = derive.load("scm")
    for quantity, limit, terms in CONFIRMED:
        form = model.form(f"convergence.{quantity}", model.read_assignments({}))
        start = process_time()
        expand_form(form, read_limits(limit), terms, Setting(model.domains()))
        yield {
            "scm": quantity,
            "Limit": limit,
            "Terms": terms,
            "Confirmed in": duration(process_time() - start),
        }


def main() -> None:
    print_table(confirmed_times())
    rows, ratios = [], []
    for case, seconds, *peers in measure():
        cells = [
            each if isinstance(each, str) else f"{duration(each)} ({each / seconds:.2f}×)" for each in peers
        ]
        row = {"η_max of": case.name, "Terms": case.terms, "derive": duration(seconds)}
        rows.append(row | dict(zip(("Giac", "PARI/GP"), cells, strict=True)))
        ratios += [each / seconds for each in peers[:1] if not isinstance(each, str)]
    print_table(rows)
    if ratios:
        print(f"Giac over derive, where Giac answers: {geometric_mean(ratios):.1f}× in geometric mean.")
