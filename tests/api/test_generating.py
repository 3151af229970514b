import ast
import json
import subprocess
import sys
from types import SimpleNamespace

import pytest

import derive
from codegen.check import compare
from derive.numeric import modules

MOMENTS = """
kind = "moments"
parameters = ["{name}"]
inputs = {{ x = "Normal(0, 1)" }}
[update]
w = "-{name}*x^2*w"
"""
DECAY = MOMENTS.format(name="rate")


def flipped(source, before, after):
    assert before in source
    return source.replace(before, after, 1)


@pytest.mark.parametrize(
    "name, before, after",
    [("scm", "asin((c0*c1 - ", "asin((c0*c1 + "), ("spherical-rs", "return ndtr(-x)", "return ndtr(x)")],
)
def test_a_flipped_sign_fails_both_levels_of_check(name, before, after):
    model = derive.load(name)
    wrong = modules.import_source(flipped(model.source(), before, after), "numpy")
    first = compare(modules.program_of(model.family), wrong, model.family.check_points(0))
    assert not all(row.passed for row in first)
    assert not all(row.passed for row in model.family.check_definitions(wrong, 0))


def test_a_steep_activation_is_checked_where_the_quadrature_converges(model_file):
    model = derive.load(model_file('kind = "online"\nactivation = "erf(6*x)"'))
    right = model.module()
    wrong = SimpleNamespace(
        rhs=lambda **state: [each * (1 + 1e-6) for each in right.rhs(**state)],
        generalization_error=right.generalization_error,
    )
    assert [row.passed for row in model.family.check_definitions(wrong, 0)] == [False, False, True]


def test_a_fault_of_derivation_passes_mpmath_but_is_never_written(cli, model_file, tmp_path, monkeypatch):
    path = model_file(MOMENTS.format(name="step_size"))
    other = derive.load(model_file(MOMENTS.format(name="step_size").replace('"-', '"'), "flipped"))
    program = other.family.program()
    monkeypatch.setattr(type(other.family), "program", lambda self: program)
    checked = cli("check", path, "--format", "json")
    failed = [row["against"] for row in json.loads(checked.out) if not row["passed"]]
    assert checked.status == 1 and failed and not any("mpmath" in against for against in failed)
    written = cli("generate", path, "--out", tmp_path / "out")
    assert written.status == 1 and "was not written" in written.err
    assert not (tmp_path / "out").exists()
    assert "not checked" in cli("generate", path, "--no-check", "--out", tmp_path / "out").out


def test_check_prints_a_row_for_each_output_and_level(cli):
    outcome = cli("check", "goerick")
    rows = [line for line in outcome.out.splitlines() if line.startswith("drift")]
    assert outcome.status == 0 and len(rows) == 2 and all(row.endswith("ok") for row in rows)


def test_a_file_that_derive_did_not_write_is_left_alone(cli, model_file, tmp_path):
    mine = tmp_path / "out" / "goerick.py"
    mine.parent.mkdir()
    mine.write_text("precious = 1\n")
    outcome = cli("generate", model_file(DECAY), "goerick", "--out", mine.parent)
    assert outcome.status == 2 and "was not written by derive" in outcome.err
    assert mine.read_text() == "precious = 1\n"
    assert list(mine.parent.iterdir()) == [mine]


def test_its_own_file_is_replaced(model_file, tmp_path):
    path = derive.load(model_file(DECAY)).generate(tmp_path).path
    derive.load(model_file(MOMENTS.format(name="speed"))).generate(tmp_path)
    assert "speed" in path.read_text(encoding="utf-8")


def test_two_models_of_one_name_are_refused(cli, model_file, tmp_path):
    outcome = cli(
        "generate", model_file(DECAY, "a-b"), model_file(MOMENTS.format(name="c"), "a_b"), "--out", tmp_path
    )
    assert outcome.status == 2 and not list(tmp_path.glob("*.py"))


def test_a_module_runs_without_the_toolkit(model_file, tmp_path):
    derive.load(model_file(DECAY, "2 decays")).generate(tmp_path)
    script = (
        "import sys; sys.modules.update(derive=None, codegen=None, sympy=None, mpmath=None)\n"
        "import model_2_decays as m; print(*m.drift(rate=0.5, w=3))"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "-1.5\n", done.stderr


@pytest.mark.parametrize("name", ["np", "x0", "adapt", "stack", "len", "t"])
def test_a_parameter_may_have_a_name_that_the_module_uses(name, model_file):
    module = derive.load(model_file(MOMENTS.format(name=name))).module()
    assert module.drift(**{name: 0.5}, w=3).tolist() == [-1.5]


def test_a_file_name_stays_in_its_comment(model_file):
    source = derive.load(model_file(DECAY, 'a\nraise SystemExit\n""" coding=x')).source()
    assert isinstance(ast.parse(source.encode()).body[0].value, ast.Constant)
