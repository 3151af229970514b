"""Values from the literature and from West's thesis, recomputed by independent code, to their last digit."""

from decimal import Decimal

import pytest

from derive import load

POINT = {"alpha": 2.5, "kappa": 0.3, "m_o": 0.4}
FILES = {
    "binary": "weights = [0, 1]\nthreshold = false",
    "perceptron": 'cost = "(kappa - margin)*step(kappa - margin)"\nthreshold = false',
    "adatron": 'cost = "(kappa - margin)^2*step(kappa - margin)"\nthreshold = false',
}
KNOWN = [
    ("spherical-rs", {}, {"alpha_c": "2.00000000000"}),
    ("spherical-rs", {"kappa": 0.5}, {"alpha_c": "0.9612050528", "alpha_p": "18.2137"}),
    ("spherical-rs", {"m_o": 0.5}, {"alpha_c": "2.4058705965"}),
    ("ising-rs", {}, {"alpha_c": "0.8330785997", "alpha_E": "1.27323954474", "alpha_AT": "1.015"}),
    ("ising-rs", {"m_o": 0.5}, {"alpha_c": "1.0146482613"}),
    ("binary", {}, {"alpha_c": "0.589738"}),
    ("spherical-rs", POINT, {"error_rate": "0.053224570512", "error_on": "0.041789674694"}),
    ("spherical-rs", POINT, {"x": "1.8236452961", "theta": "-0.52631352897"}),
    ("spherical-1rsb", POINT, {"error_rate": "0.058636100857", "x": "0.56728370248", "w": "10.491667086"}),
    ("spherical-1rsb", POINT, {"q0": "0.79382806314", "theta": "-0.5683602293"}),
    ("ising-1rsb", POINT, {"error_rate": "0.18985477615", "v": "3.3015174103", "y": "1.2726845967"}),
    ("ising-1rsb", POINT, {"q0": "0.48221348398", "theta": "-1.179036847"}),
    ("spherical-1rsb", {"alpha": 0.97, "kappa": 0.5}, {"error_rate": "5.8339413e-4", "w": "19.502980"}),
    ("spherical-1rsb", {"alpha": 0.97, "kappa": 0.5}, {"q0": "0.99912069"}),
    ("spherical-1rsb", {"alpha": 3}, {"error_rate": "0.039097532479", "w": "15.440694142"}),
    (
        "perceptron",
        {"alpha": 2, "kappa": 0.5},
        {"free_energy": "0.33392902581", "error_rate": "0.27217360005"},
    ),
    ("adatron", {"alpha": 2, "kappa": 0.5}, {"free_energy": "0.19578024661", "x": "1.1300185395"}),
    ("spherical-rs", {"kappa": 0.1}, {"alpha_p": "2230.06"}),
    ("spherical-rs", {"kappa": 1}, {"alpha_p": "2.42061"}),
    ("spherical-1rsb", {"kappa": 1}, {"alpha_p": "1.870649", "theta_exponent": "0.50000"}),
    ("spherical-1rsb", {"kappa": 1, "theta": 0.5}, {"alpha": "2.090136"}),
    ("spherical-1rsb", {"kappa": 1, "theta": 2}, {"alpha": "10.80033"}),
    ("spherical-1rsb", {"kappa": 1, "theta": 4}, {"alpha": "1385.910"}),
    ("ising-1rsb", {"kappa": 0.1}, {"alpha_p": "53.020981"}),
    ("ising-1rsb", {"kappa": 0.1, "theta": 0.5}, {"alpha": "59.491891"}),
    ("spherical-rs", {"kappa": -0.5}, {"alpha_AT": "3.950701"}),
    ("spherical-rs", {"kappa": -1}, {"alpha_AT": "7.873560"}),
]


@pytest.mark.parametrize(("name", "point", "values"), KNOWN)
def test_value_agrees_to_its_last_digit(name, point, values, model_file):
    model = load(model_file(f'kind = "replica"\n{FILES[name]}') if name in FILES else name)
    for quantity, text in values.items():
        expected = Decimal(text)
        assert Decimal(model.eval(quantity, **point)).quantize(expected) == expected, quantity
