"""The symbols of on-line learning, and their domains."""

from sympy import Symbol, symbols

from derive.core.domains import COUNT, NON_NEGATIVE, POSITIVE, REAL, Domain

x, target, output, scale = symbols("x target output scale")
K, M, T, rho, u = symbols("K M T rho u")
eta, eta_theta, eta_v = symbols("eta eta_theta eta_v")
R, Q, S, C, theta, v = symbols("R Q S C theta v")
#: An eigenvalue, as an unknown.
rate = Symbol("lamda")

#: One unit's field, bias and second-layer weight, before it is known which unit it is.
field, bias, weight = symbols("_field _bias _weight")

DOMAINS: dict[Symbol, Domain] = {
    **dict.fromkeys((K, M), COUNT),
    **dict.fromkeys((T, eta, Q), POSITIVE),
    **dict.fromkeys((R, S, C), REAL),
}
BIAS_DOMAINS = {theta: REAL, rho: REAL, eta_theta: NON_NEGATIVE}
WEIGHT_DOMAINS = {v: REAL, u: REAL, eta_v: NON_NEGATIVE}
