"""`generated/` is what `derive generate` writes today, and its modules stand alone."""

import ast
import difflib
import importlib.util
import sys
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import derive

FOLDER = Path(__file__).parents[1] / "generated"
REMEDY = "derive generate derive/models/*.toml --out generated"


def imported(name):
    spec = importlib.util.spec_from_file_location(name, FOLDER / f"{name}.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


@pytest.mark.parametrize("name", derive.models())
def test_the_committed_module_is_the_one_written_today(name, tmp_path):
    """Writing it runs both levels of check."""
    path = derive.load(name).generate(tmp_path).path
    old, new = (
        (folder / path.name).read_text(encoding="utf-8").splitlines() for folder in (FOLDER, tmp_path)
    )
    if drift := "\n".join(difflib.unified_diff(old, new, "committed", "today", lineterm="")):
        pytest.fail(f"{drift}\n\nRun: {REMEDY}", pytrace=False)


def test_the_folder_holds_the_built_in_models_and_nothing_else():
    assert {path.stem for path in FOLDER.glob("*.py")} == {name.replace("-", "_") for name in derive.models()}


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.py")), ids=lambda path: path.name)
def test_a_module_needs_only_numpy_and_scipy(path):
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    origins = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    origins += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    assert {origin.partition(".")[0] for origin in origins} - sys.stdlib_module_names <= {"numpy", "scipy"}


def test_one_erf_unit_follows_biehl_and_schwarze():
    """Their equations for one student and one teacher of unit length (1995)."""
    Q, R, eta, scm = 0.7, 0.4, 1.3, imported("scm")
    toward, away = 1 / np.sqrt(2 * (1 + Q) - R**2), Q / np.sqrt(1 + 2 * Q)
    angles = (
        np.arcsin(Q / (1 + 3 * Q))
        + np.arcsin((1 + 2 * (Q - R**2)) / (2 * (1 + 2 * Q - R**2)))
        - 2 * np.arcsin(R / np.sqrt(2 * (1 + 2 * Q - R**2) * (1 + 3 * Q)))
    )
    dQ, dR = scm.rhs(Q=[[Q]], R=[[R]], T=[[1]], eta=eta)
    drift, noise = 4 / np.pi * (R * toward - away) / (1 + Q), 4 / np.pi**2 * angles / np.sqrt(1 + 2 * Q)
    assert dQ[0, 0] == approx(eta * drift + eta**2 * noise, rel=1e-13)
    assert dR[0, 0] == approx(2 / np.pi * eta * ((1 + Q - R**2) * toward - R * away / Q) / (1 + Q), rel=1e-13)


def test_biases_are_keywords_and_any_sizes_are_taken():
    state = dict(Q=np.eye(3), R=np.full((3, 2), 0.1), T=np.eye(2), theta=np.zeros(3), rho=np.zeros(2))
    dQ, dR, dtheta = imported("scm_biases").rhs(**state, eta=1, eta_theta=1)
    plain = imported("scm").rhs(Q=state["Q"], R=state["R"], T=state["T"], eta=1)
    assert (dQ, dR, dtheta) == (approx(plain[0]), approx(plain[1]), approx(np.zeros(3)))
    assert imported("scm_biases").generalization_error(**state) > 0


def test_wrong_shapes_and_positional_arguments_are_refused():
    rhs = imported("scm").rhs
    with pytest.raises(ValueError, match=r"R must have shape \(K, M\), K = 2, but has shape \(3, 1\)"):
        rhs(Q=np.eye(2), R=np.zeros((3, 1)), T=np.eye(1), eta=1)
    with pytest.raises(TypeError):
        rhs(np.eye(1), np.eye(1), np.eye(1), 1)


def test_the_replica_module_broadcasts_and_is_stationary_at_the_known_saddle_point():
    module = imported("spherical_rs")
    point = dict(alpha=2.5, kappa=0.3, m_o=0.4, x=np.full((4, 1), 1.8236452961), theta=[-0.52631352897] * 3)
    assert module.error_rate(**point) == approx(np.full((4, 3), 0.053224570512), rel=1e-9)
    assert module.saddle_point_equations(**point) == approx(np.zeros((2, 4, 3)), abs=1e-10)
    assert module.jacobian(**point).shape == (2, 2, 4, 3)
