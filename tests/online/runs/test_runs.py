import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sympy import Integer

import derive
from derive.online.runs.phases import phases
from derive.online.runs.start import read_start

LINEAR = 'kind = "online"\nactivation = "x"'
FIGURE_5_1 = {"K": 2, "eta": 2, "Q": [0.1, 0.2], "target": "numpy", "tolerance": 1e-8}


def run(model, **settings):
    return derive.load(model).run(**{"target": "numpy", **settings})


def test_a_linear_unit_learns_at_its_exact_rate(model_file):
    result = run(model_file(LINEAR), K=1, eta=0.5, Q=1, R=0, until=30)
    rate = 2 * 0.5 - 0.5**2
    assert result["generalization_error"] == approx(np.exp(-rate * result["alpha"]), abs=1e-9)
    assert result.summary["convergence_time"] == approx(np.log(1e8) / rate, rel=1e-4)
    assert np.isnan(result.summary["plateau_length"])


def test_the_error_decays_at_the_optimal_rate_when_eta_is_optimal():
    result = run("scm", K=3, T=1, eta="convergence.eta_opt", Q=0.9, R=0.9, until=150, points=16)
    logs = np.log(result["generalization_error"])
    assert (logs[-1] - logs[-2]) / 10 == approx(-0.0963681866397, rel=0.01)


def test_the_plateau_is_saad_and_sollas_and_lengthens_with_the_log_of_the_overlap():
    start = {"K": 2, "eta": 0.01, "Q": 1 / 3, "C": 1 / 3, "S": 0, "until": 2e5, "reduced": True}
    runs = [run("scm", R=r, **start) for r in (1e-6, 1e-9, 1e-12)]
    first, second, third = (each.summary["plateau_length"] for each in runs)
    assert third - second == approx(second - first, rel=1e-3) and third > second
    assert runs[2]["Q"][50] == approx(1 / 3, rel=0.01)


def test_reduced_equations_follow_the_full_ones():
    start = {"K": 3, "eta": 1.5, "T": 0.8, "rho": 0.4, "Q": 0.5, "C": 0.1, "R": 0.2, "S": 0.05, "theta": 0.1}
    full, reduced = (run("scm-biases", until=20, reduced=flag, **start) for flag in (False, True))
    entries = {"Q": "Q_2_2", "C": "Q_1_3", "R": "R_3_3", "S": "R_2_1", "theta": "theta_2"}
    for name, entry in (entries | {"generalization_error": "generalization_error"}).items():
        assert reduced[name] == approx(full[entry], abs=1e-8)


def test_ten_thousand_units_escape_and_converge():
    result = run("scm", K=10_000, eta=0.001, until=1e14, reduced=True, tolerance=1e-6, points=5)
    assert result.summary["convergence_time"] > 1e10 and result["R"][-1] == approx(1, abs=1e-5)


def test_the_trap_of_section_5_4_opens_at_a_teacher_bias_of_0_174():
    ensemble = run("scm-biases", theta=[0, 2], rho="[-r, r]", r=[0.172, 0.176], until=3e4, **FIGURE_5_1)
    trapped, freed = ensemble.summary["convergence_time"]
    assert np.isnan(trapped) and freed < 3e4


def test_adiabatic_biases_stay_at_rest():
    model = derive.load("scm-biases")
    result = model.run(rho=[-0.1, 0.3], theta=[0, 0.5], R=[0.2, 0.3], eta_theta="oo", until=3, **FIGURE_5_1)
    state = {name: np.array(value) for name, value in result.state.items()}
    dQ, _, dtheta = model.module().rhs(eta=2, eta_theta=2, **state)
    assert np.abs(dtheta).max() < 1e-6 * np.abs(dQ).max()


@pytest.mark.parametrize(("linear", "message"), [(True, "Q passes"), (False, "still grows")])
def test_a_divergence_is_reported_and_its_rows_are_kept(cli, model_file, linear, message):
    outcome = cli(
        "run", model_file(LINEAR) if linear else "scm", "K=2", "eta=20", "--until", 100, "--points", 2001
    )
    assert outcome.status == 1 and "diverges" in outcome.err and message in outcome.err
    assert outcome.out.startswith("alpha,generalization_error,Q_1_1,Q_1_2,Q_2_2,R_1_1")


def test_a_saved_state_continues_the_run(cli, tmp_path):
    state, words = tmp_path / "state.toml", ["run", "scm", "eta=1", "--points", 2]
    teacher = ["K=2", "M=3", "T=(n+1)/2", "correlation=0.3", "--seed", 4]
    whole = cli(*words, *teacher, "--until", 10, "--plot", tmp_path / "run.png").out
    cli(*words, *teacher, "--until", 4, "--save-state", state)
    state.write_bytes(b"\xef\xbb\xbf" + state.read_bytes().replace(b"\n", b"\r\n"))
    rest = cli(*words, "--state", state, "--until", 6).out
    first, second = (np.array(text.splitlines()[-1].split(",")[1:], float) for text in (whole, rest))
    assert first == approx(second, abs=1e-9) and (tmp_path / "run.png").stat().st_size


def test_an_ensemble_has_a_row_for_each_run_and_marks_the_diverging_one(cli, tmp_path):
    words = ["run", "scm", "K=1", "eta=1,30", "seed=0:1", "--until", 100, "--jobs", 1, "--target", "numpy"]
    rows = list(csv.DictReader(cli(*words, "--summary", "--plot", tmp_path / "a.png").out.splitlines()))
    assert [row["status"] == "ok" for row in rows] == [True, True, False, False]
    assert rows[0]["convergence_time"] != rows[1]["convergence_time"]
    assert len(cli(*words, "--points", 3, "--plot", tmp_path / "b.png").out.splitlines()) == 1 + 4 * 3


def test_numba_gives_the_same_run():
    pytest.importorskip("numba")
    slow, fast = (run("scm", K=2, eta=1, until=20, target=target) for target in ("numpy", "numba"))
    assert fast["generalization_error"] == approx(slow["generalization_error"], rel=1e-9)


@given(st.integers(0, 2**40), st.integers(1, 6), st.integers(1, 6))
def test_random_starts_are_those_of_section_5_3(seed, K, M):
    settings = {"K": Integer(K), "M": Integer(M), "seed": Integer(seed)}
    start = read_start(settings, True, False, 1e-12).student
    norms = np.diag(start["Q"])
    assert ((norms > 0) & (norms <= 1) & (np.abs(start["theta"]) <= 1)).all()
    assert 0 < np.abs(start["R"] / np.sqrt(norms)[:, None]).max() <= 1e-12
    fixed = read_start(settings | {"theta": Integer(0)}, True, False, 1e-12).student
    assert (fixed["R"] == start["R"]).all() and not fixed["theta"].any()


def test_phases_of_a_known_curve():
    """A level of 0.01 that is approached as e^−t, and left as a logistic curve centred at t = 100."""
    t = np.linspace(0, 400, 4001)
    found = phases(t, (0.01 + np.exp(-t)) / (1 + np.exp((t - 100) / 5)), 1e-8)
    assert found["plateau_start"] == approx(np.log(2000), rel=1e-3)
    assert found["plateau_start"] + found["plateau_length"] == approx(100 + 5 * np.log(0.05), rel=1e-3)
    assert found["convergence_time"] == approx(100 + 5 * np.log(1e6), rel=1e-4)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["K=2"], "no value for eta"),
        (["eta=1"], "no value for K"),
        (["K=2", "eta=-1"], "outside its domain"),
        (["K=2", "eta=1", "etta=1"], "Did you mean 'eta'"),
        (["K=2", "eta=1", "rho=1"], "takes no 'rho'"),
        (["K=2", "eta=1", "Q=[1,2,3]"], "expected one number or 2"),
        (["K=2", "eta=1", "Q=[[1,0.2],[0,1]]"], "symmetric"),
        (["K=2", "eta=1", "Q=[[1,0],[1]]"], "2 rows of 2"),
        (["K=2", "eta=1", "T=[1,-1]"], "positive"),
        (["K=2", "eta=1", "R=2"], "no vectors have these overlaps"),
        (["K=2", "eta=1", "T=1/(n-1)"], "finite"),
        (["K=2", "eta=1", "T=i"], "no value for i"),
        (["K=1e6", "eta=1"], "--reduced"),
        (["K=2", "M=3", "eta=1", "--reduced"], "K = M"),
        (["K=2", "eta=1", "--simulate", "3"], "at least"),
        (["K=2", "eta=1", "--simulate", "1000000000"], "limit"),
        (["K=2", "eta=1", "--points", "1"], "--points"),
        (["K=2", "eta=1", "--state", "absent.toml"], "absent.toml"),
    ],
)
def test_bad_runs_say_why(cli, words, message):
    outcome = cli("run", "scm", *words, "--until", 1)
    assert (outcome.status, outcome.out) == (2, "") and message in outcome.err


def test_a_model_without_dynamics_is_refused(cli):
    assert "no dynamics" in cli("run", "spherical-rs", "--until", 1).err
