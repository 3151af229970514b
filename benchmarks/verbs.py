"""Every verb, through the command line and the Python API, with an empty cache and with a warm one.

Times are processor seconds. The command's include starting Python; the API's start after the imports that
`derive.load` needs, in a new process for "cold" and at the second call for "warm".
"""

import os
import resource
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import derive
from benchmarks._timing import print_table, require

EXAMPLES = Path(__file__).parents[1] / "examples"
FORMULA = "% derive: convergence.eta_max --limit K=oo\n\\[ \\eta_{\\max} = \\pi\\sqrt{1+2T} \\]\n"
REPLICA = "alpha=2.5 kappa=0.3 m_o=0.4"

#: A command, the same in Python, and digits of a known value that both must print.
CASES = [
    ("--help", "", ""),
    ("list", "derive.models()", "scm-biases"),
    ("show scm", "load('scm').show('dQ')", ""),
    ("show mismatched.toml", "load('mismatched.toml').show('dQ')", ""),
    (
        "eval scm convergence.eta_max K=3 T=1",
        "load('scm').eval('convergence.eta_max', K=3, T=1)",
        "4.862023518",
    ),
    (
        "eval abp convergence.beta_opt K=3 T=1",
        "load('abp').eval('convergence.beta_opt', K=3, T=1)",
        "1.831252514",
    ),
    *(
        (
            f"eval {name} error_rate {REPLICA}",
            f"load('{name}').eval('error_rate', {REPLICA.replace(' ', ',')})",
            known,
        )
        for name, known in [("spherical-rs", "0.05322457"), ("spherical-1rsb", "0.05863610")]
    ),
    *(
        (
            f"expand scm convergence.eta_max --limit T=0 --terms {terms}",
            f"load('scm').expand('convergence.eta_max', limit=dict(T=0), terms={terms})",
            "",
        )
        for terms in (5, 12)
    ),
    ("average x^2*erf(x)^2 --over x", "derive.average('x^2*erf(x)^2', over='x')", ""),
    *(
        (f"generate {name}", f"load('{name}').generate()" * (name in ("scm", "mismatched.toml")), "")
        for name in [*derive.models(), "mismatched.toml"]
    ),
    ("generate scm-biases --target numba", "load('scm-biases').generate(target='numba')", ""),
    *((f"check {name}", f"load('{name}').check()", "") for name in ("scm", "spherical-rs")),
    ("diff scm abp", "load('scm').diff(load('abp'))", ""),
    ("verify formula.tex --model scm", "load('scm').verify('formula.tex')", ""),
    *(
        (f"run scm K={K} eta=1 --until 1000", f"load('scm').run(K={K}, eta=1, until=1000)", "")
        for K in (2, 16)
    ),
    *(
        (
            f"sweep scm convergence.eta_max K=3 T=1:2:{n} --jobs 1",
            f"load('scm').sweep('convergence.eta_max', K=3, T='1:2:{n}')",
            "4.86202",
        )
        for n in (10, 1000)
    ),
    ("construct spherical-rs tiling alpha=100", "load('spherical-rs').construct('tiling', alpha=100)", ""),
    ("report scm --out report.tex", "load('scm').report('report.tex')", ""),
]
API = """
import time, derive
from derive import load
for _ in range(2):
    start = time.process_time()
    result = {call}
    print(time.process_time() - start)
print(result)
"""


def run(arguments: list[str], folder: Path, cache: str) -> tuple[float, str]:
    def used() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start, environment = used(), os.environ | {"DERIVE_CACHE_DIR": str(folder / cache)}
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(f"{shlex.join(arguments)} failed:\n{done.stderr}")
    return used() - start, done.stdout


def measure(command: str, call: str, known: str) -> dict[str, object]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shutil.copy(EXAMPLES / "mismatched.toml", folder)
        (folder / "formula.tex").write_text(FORMULA)
        (cold, first), (warm, second) = (
            run(["-m", "derive", *command.split()], folder, "a") for _ in range(2)
        )
        require(first == second and known in first, f"derive {command}, cold and warm")
        api = ["", ""]
        if call:
            *seconds, result = run(["-c", API.format(call=call)], folder, "b")[1].split("\n", 2)
            require(known in result, call)
            api = [f"{float(each):.2f}" for each in seconds]
    return {
        "`derive` …": f"`{command}`",
        "cold": f"{cold:.2f}",
        "warm": f"{warm:.2f}",
        "API cold": api[0],
        "API warm": api[1],
    }


def main() -> None:
    print_table(measure(*case) for case in CASES)
