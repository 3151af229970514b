"""NumPy, Numba and mpmath give the same velocities."""

import numpy as np
import pytest
from pytest import approx

import derive
from codegen.check import compare
from derive.numeric.modules import program_of
from derive.online.states import random_state

pytest.importorskip("numba")


@pytest.mark.parametrize("name", ["scm", "scm-biases", "spherical-rs"])
def test_the_numba_module_agrees_with_mpmath(name):
    model = derive.load(name)
    rows = compare(program_of(model.family), model.module("numba"), model.family.check_points(1))
    assert [row for row in rows if not row.passed] == []


def test_the_three_targets_agree():
    model = derive.load("scm")
    state = random_state(model.family.rule, 0, 5, 3)
    plain, *others = (model.module(target).rhs(**state) for target in ("numpy", "numba", "mpmath"))
    for other in others:
        assert np.hstack(other).astype(float) == approx(np.hstack(plain), rel=0, abs=1e-14)


def test_threads_do_not_change_the_result(monkeypatch):
    model = derive.load("scm")
    state, module = random_state(model.family.rule, 0, 41, 37), model.module("numba")
    monkeypatch.setattr(module.config, "NUMBA_NUM_THREADS", 3)
    threaded = np.hstack(module.rhs(**state))
    monkeypatch.setattr(module.config, "NUMBA_NUM_THREADS", 1)
    assert (threaded == np.hstack(module.rhs(**state))).all()
    assert threaded == approx(np.hstack(model.module().rhs(**state)), rel=0, abs=1e-13)


def test_numpy_stands_in_for_a_model_with_integrals(cli, tmp_path):
    outcome = cli("generate", "ising-1rsb", "--target", "numba", "--out", tmp_path)
    assert outcome.status == 0 and "uses NumPy" in outcome.err
    assert "import numba" not in (tmp_path / "ising_1rsb.py").read_text(encoding="utf-8")


def test_a_cubic_rule_has_sums_six_deep(model_file):
    """Least mean fourth: the error e is Gaussian, so ⟨e³y⟩ = 3⟨e²⟩⟨ey⟩ and ⟨e⁶⟩ = 15⟨e²⟩³."""
    model = derive.load(model_file('kind = "online"\nactivation = "x"\nupdate = "(target - output)^3"'))
    state = random_state(model.family.rule, 0, 3, 2)
    overlaps = np.block([[state["Q"], state["R"]], [state["R"].T, state["T"]]])
    error = np.array([-(3**-0.5)] * 3 + [2**-0.5] * 2)
    variance, eta = error @ overlaps @ error, state["eta"]
    drift = 3 * eta * variance * (overlaps @ error)
    dQ, dR = model.module().rhs(**state)
    assert dR == approx(np.tile(drift[3:], (3, 1)), rel=1e-12)
    assert dQ == approx(np.add.outer(drift[:3], drift[:3]) + 15 * eta**2 * variance**3, rel=1e-12)
