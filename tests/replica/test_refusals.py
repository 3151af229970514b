"""Bad model files, and questions that have no answer."""

import pytest


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('weights = "sphere"', "Did you mean 'spherical'?"),
        ("weights = [1]", "at least two values"),
        ("weights = [1, 1.0, 2]", "each of them once"),
        ('weights = [1, "a"]', "not a finite number"),
        ("weights = [1, true]", "expected a number"),
        (f"weights = {list(range(100))}", "limit of 64"),
        ('cost = "exp(-margin)"', "piecewise polynomial"),
        ('cost = "step(erf(margin))"', "piecewise polynomial"),
        ('cost = "kappa"', "must depend on `margin`"),
        ('cost = "relu(kappa - margin)^900"', "limit of 8"),
        ('cost = "-margin^2"', "falls without bound"),
        ('cost = "step(k - margin)"', "unknown name 'k'"),
        ('ansatz = "3rsb"', "unknown value"),
        ('weights = "ising"\nansatz = "2rsb"', "freeze in one step"),
        ('parameters = ["x"]', "is taken"),
        ("treshold = true", "Did you mean 'threshold'?"),
    ],
)
def test_bad_model_file_is_refused(cli, model_file, line, cause):
    outcome = cli("eval", model_file(f'kind = "replica"\n{line}'), "error_rate", "alpha=3")
    assert outcome.status == 2 and cause in outcome.err


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("ising-rs error_rate alpha=1", 1, '"1rsb"'),
        ("spherical-rs x alpha=1", 1, "below capacity"),
        ("spherical-rs entropy alpha=3", 1, "Give a temperature"),
        ("spherical-rs alpha_p kappa=0", 1, "stays zero"),
        ("spherical-rs alpha_p kappa=1 m_o=0.1", 1, "smooth"),
        ("spherical-rs alpha theta=1 m_o=0.5", 1, "at no load"),
        ("spherical-rs error_rate alpha=3 kappa=0.2 m_o=0.2 temperature=5", 1, "infinite threshold"),
        ("spherical-1rsb q alpha=4.5 kappa=-0.5", 1, "alpha_AT"),
        ("spherical-rs alpha kappa=1", 2, "exactly one of"),
        ("spherical-rs error_rate alpha=3 m_o=1", 2, "outside its domain"),
        ("spherical-1rsb error_rate alpha=3 q0=1.5", 2, "outside its domain"),
        ("spherical-1rsb error_rate alpha=3 x=1 q=0.5", 2, "no regime"),
    ],
)
def test_question_without_an_answer_says_why(cli, words, status, cause):
    outcome = cli("eval", *words.split())
    assert (outcome.status, outcome.out) == (status, "") and cause in outcome.err


def test_weights_that_can_all_vanish_have_no_capacity_at_a_negative_stability(cli, model_file):
    outcome = cli("eval", model_file('kind = "replica"\nweights = [-1, 0, 1]'), "alpha_c", "kappa=-0.3")
    assert outcome.status == 1 and "all zero" in outcome.err
