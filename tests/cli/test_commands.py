import json
import subprocess
import sys

import pytest
import sympy
from click.shell_completion import ShellComplete

import derive
from derive.cli.main import main


def test_eval_prints_text_json_and_digits(cli):
    words = ("eval", "scm", "convergence.eta_max", "K=1", "T=1")
    exact = sympy.pi * sympy.sqrt(sympy.Rational(5, 3))
    assert cli(*words).out == "convergence.eta_max = 4.05577867597\n"
    assert json.loads(cli(*words, "--format", "json").out) == {"convergence.eta_max": float(exact.evalf(30))}
    assert json.loads(cli(*words, "--digits", 40, "--format", "json").out)[words[2]] == str(exact.evalf(40))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("eval smc convergence.eta_max", "Did you mean 'scm'"),
        ("eval missing.toml dQ", "No such file"),
        ("eval scm convergence.etamax K=3 T=1", "Did you mean 'convergence.eta_max'"),
        ("eval abp convergence.eta_max K=3 T=1 bta=1", "Did you mean 'beta'"),
        ("eval scm convergence.eta_max K=3", "no value for T"),
        ("eval scm convergence.eta_max K=3 T=-1", "T must be > 0"),
        ("eval scm convergence.eta_max K=2.5 T=1", "an integer"),
        ("eval scm convergence.eta_max K=3 T=1 T=2", "twice"),
        ("eval scm convergence.eta_max K=3 T=2*T", "refers to itself"),
        ("eval scm dQ K=3", "array"),
        ("report scm limits=3 --out r.tex", "two dashes"),
        ("construct spherical-rs tiling alpha=1e12", "past the limit"),
        ("show scm --assume K", "Compare one name"),
        ("average x*y --over x,y --cov [[1,c],[c,1]] c=2", "positive semi-definite"),
        ("evl", "Did you mean 'eval'"),
    ],
)
def test_bad_input_gets_status_2_and_its_cause(cli, words, message):
    outcome = cli(*words.split())
    assert (outcome.status, outcome.out) == (2, "") and message in outcome.err


def test_json_expressions_read_back(cli):
    (text,) = json.loads(cli("show", "abp", "convergence.m31", "beta=2", "--format", "json").out).values()
    K, T, eta = sympy.symbols("K T eta")
    assert sympy.sympify(text) == 2 * eta / (
        sympy.pi * K * sympy.sqrt(1 + 2 * T) * sympy.sqrt(1 + T)
    )  # (6.D.2g)


def test_average_gives_an_expression_and_a_value(cli):
    assert json.loads(cli("average", "-x^2*a", "--over", "x", "--format", "json").out) == {
        "expression": "-a",
        "value": None,
    }
    assert json.loads(cli("average", "x^4", "--over", "x", "--format", "json").out)["value"] == 3
    assert (
        str(sympy.sqrt(2 / sympy.pi).evalf(30)) in cli("average", "abs(x)", "--over", "x", "--digits", 30).out
    )


@pytest.mark.parametrize("kind", ["online", "replica", "moments"])
def test_a_new_model_file_works_and_is_never_overwritten(cli, tmp_path, kind):
    path = tmp_path / "mine.toml"
    assert cli("new", path, "--kind", kind).status == 0
    assert derive.load(path).show()
    assert cli("new", path).status == 2 and kind in path.read_text()


def test_diff_names_what_changes(cli):
    assert "reduced.dR: changed" in cli("diff", "scm", "abp", "reduced.dR").out
    assert cli("diff", "scm", "abp", "reduced.dR", "beta=1").out == "reduced.dR: the same\n"
    assert "dR: changed, through kernel.I3" in cli("diff", "scm", "abp", "dR").out


@pytest.mark.parametrize("command", main.list_commands(None))
def test_every_command_has_an_example(cli, command):
    assert f"derive {command} " in cli(command, "--help").out.partition("Example")[2]


@pytest.mark.parametrize("word", ["--help", "list"])
def test_help_and_list_do_not_import_sympy(word):
    script = f"import sys; from derive.cli.main import main; main([{word!r}], standalone_mode=False)"
    assert (
        subprocess.run([sys.executable, "-c", script + "; sys.exit('sympy' in sys.modules)"]).returncode == 0
    )


@pytest.mark.parametrize(
    ("words", "last", "completed"),
    [([], "scm-", ["scm-biases"]), (["abp"], "be", ["beta="]), (["abp"], "reduced.dQ", ["reduced.dQ"])],
)
def test_the_shell_completes_models_quantities_and_parameters(words, last, completed):
    shell = ShellComplete(main, {}, "derive", "_DERIVE_COMPLETE")
    assert [item.value for item in shell.get_completions(["eval", *words], last)] == completed
