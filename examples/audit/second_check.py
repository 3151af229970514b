"""Each refutation of docs/errata.md, checked against the definitions with none of derive's code.

Every line gives a number as the text has it, as corrected, and by definition. The first two are those of
`derive verify`, or the formulas typed again. Run: python examples/audit/second_check.py
"""

from itertools import product

import numpy as np
from committee import Committee, at_best_beta, eigenvalues, jacobian
from mpmath import erfc, exp, matrix, mp, mpf, pi, sqrt
from scipy.integrate import quad
from scipy.special import erf

K, T, RHO, HUGE = mpf(7), mpf("0.725"), mpf("0.261"), mpf(10) ** 14


def by_quadrature(integrand, biases, *upper):
    """The mean of integrand(z, x), with z = x − bias, for the upper triangle of a covariance."""
    size = len(biases)
    covariance = np.zeros((size, size))
    covariance[np.tril_indices(size)[::-1]] = upper  # column by column
    nodes, weights = np.polynomial.hermite_e.hermegauss(36)
    grid = np.array(list(product(range(36), repeat=size))).T
    x = np.linalg.cholesky(covariance.T) @ nodes[grid]
    return integrand(x - np.array(biases)[:, None], x) @ (weights / weights.sum())[grid].prod(axis=0)


def error_off(energy, is_error, kinks, kappa=0.114, m_o=0.0208, q0=0.584, theta=-0.297):
    """The 1RSB error rate, from the Boltzmann weight of a pattern that is short of the margin by h."""

    def gaussian(f, mean, variance, points=None):
        def weighted(h):
            return f(h) * np.exp(-((h - mean) ** 2) / (2 * variance)) / np.sqrt(2 * np.pi * variance)

        return quad(weighted, -14, 14, points=points, limit=200)[0]

    def share(mean):
        wrong = gaussian(lambda h: np.exp(-energy(h)) * is_error(h), mean, 1 - q0, [*kinks, mean])
        return wrong / gaussian(lambda h: np.exp(-energy(h)), mean, 1 - q0, [*kinks, mean])

    return (1 + m_o) / 2 * gaussian(share, kappa + theta, q0)


def ising_at_large_load(kappa, m_o, theta):
    """y√α at the saddle point of (3.36) that has this threshold. q0 is so small that four nodes do."""

    def free_energy(alpha, v, y, q0, theta):
        nodes = [(s * sqrt(3 + r * sqrt(6)), (3 - r * sqrt(6)) / 12) for r in (1, -1) for s in (1, -1)]

        def pattern(sign, t):
            stored = erfc((kappa + sign * theta + sqrt(q0) * t) / sqrt(2 - 2 * q0)) / 2
            return (1 + sign * m_o) / 2 * mp.log(exp(-v) + (1 - exp(-v)) * stored)

        mean = sum(
            w * (alpha * (pattern(1, t) + pattern(-1, t)) + mp.log(2 * mp.cosh(y * t))) for t, w in nodes
        )
        return (mean - (1 - q0) * y**2 / 2) / v

    @mp.workdps(450)
    def gradient(*logs):
        alpha, *orders = map(exp, logs)
        point, step = [*orders, theta], mpf(10) ** -(mp.dps // 3)

        def moved(n, by):
            return free_energy(alpha, *(x * (1 + by * (k == n)) for k, x in enumerate(point)))

        return [
            (moved(n, step) - moved(n, -step)) / step * alpha**power for n, power in enumerate((0, 2, 2, 0))
        ]

    # Only the starting point comes from the text.
    load = (theta - kappa) ** 2 / 2 + mp.log(sqrt(2 * pi) * mp.log(2) / kappa / (1 - m_o))
    v, y = 2 * kappa * theta + mp.log((1 - m_o) / (1 + m_o)), mp.log(2) / kappa * exp(-load / 2)
    logs = mp.findroot(gradient, (load, *map(mp.log, (v, y, y**2))), tol=1e-40, maxsteps=40)
    return exp(logs[2] + logs[0] / 2)


def large_load():
    """The corrections are powers of 1/θ, so the limit is read from a polynomial in it."""
    kappa, m_o, thresholds = mpf("1.24"), mpf("-0.49"), [mpf(theta) for theta in range(10, 17)]
    with mp.workdps(50):
        values = [ising_at_large_load(kappa, m_o, theta) for theta in thresholds]
    limit = mp.lu_solve([[theta**-n for n in range(len(values))] for theta in thresholds], values)[0]
    yield "3.44b", mp.log(2) / sqrt(1 - m_o**2 * kappa), mp.log(2) / sqrt(1 - m_o**2) / kappa, limit


def integrals():
    def g(z):
        return erf(z / np.sqrt(2))

    def dg(z):
        return np.sqrt(2 / np.pi) * np.exp(-(z**2) / 2)

    x = mpf(100)
    yield "A.3", 1 / sqrt(2 * pi * x), 1 / (x * sqrt(2 * pi)), erfc(x / sqrt(2)) / 2 * exp(x**2 / 2)
    w, x = 0.771, 1.73
    edge = np.sqrt(2 * x)
    spherical = error_off(lambda h: w * min(max(h, 0) ** 2 / 2, x), lambda h: h > edge, [0, edge])
    yield "3.24b", 0.010544513, 0.0051132561, spherical
    yield "3.37", 0.16167078, 0.16229684, error_off(lambda h: 0.771 * (h > 0), lambda h: h > 0, [0])
    pair = [0.261, -0.27], 1.74, 0.114, 1.02
    yield "5.A.3", 0.015800667, 0.011034911, by_quadrature(lambda z, x: g(z[0]) * g(z[1]), *pair)
    # One unit with θ = 0 and η_θ = 1. The text's rate is proportional to θ.
    rate = by_quadrature(lambda z, x: -(g(z[1]) - g(z[0])) * dg(z[0]), [0, 0.5], 1, 0.3, 1)
    yield "5.A.4c", 0, 0.15761018, rate
    yield "5.A.5a", 0.12206878, 0.0746627, by_quadrature(lambda z, x: dg(z[0]) * g(z[1]), *pair)
    triple = [0.309, -0.205, 0.331], 1.74, 0.114, 0.926, 0.237, -0.27, 0.484
    yield "5.A.5b", -0.081936396, -0.085921643, by_quadrature(lambda z, x: dg(z[0]) * x[1] * g(z[2]), *triple)
    four = [0.22, -0.307, 0.25, -0.285], 1.74, 0.114, 0.771, 0.237, -0.355, 0.4, -0.221, -0.28, 0.331, 1.34
    J4 = by_quadrature(lambda z, x: dg(z[0]) * dg(z[1]) * g(z[2]) * g(z[3]), *four)
    yield "5.A.5c", 0.021023532, 0.024046087, J4


def with_biases():
    net, eta = Committee(K, T, rho=RHO), mpf("1.02")
    m = net.m(eta)
    yield "5.B.1f", 0.15522152, 0.034779403, m[1, 0]
    yield "5.B.1o", 0.23066428, 0.39457112, m[3, 2]
    yield "5.B.1q", -0.02653493, 0.032675353, m[4, 1]
    yield "5.B.2", 2 * m[3, 4], 2 * m[2, 4], m[3, 4]
    (A, D, m15), (C, B, m35), (E, m54, m55) = net.inside(eta).tolist()

    def a0(X, Y):
        return -m55 * (A * B - C * D) + m54 * (m35 * A - m15 * X) + E * (m15 * B - m35 * Y)

    yield "5.B.4b", a0(D, C), a0(C, D), -mp.det(net.inside(eta))
    yield "5.B.7a", -0.0085017005, -0.0063375377, eigenvalues(net.inside(eta, HUGE))[0]
    yield "5.B.12a", -117.7523, 11.192732, Committee(HUGE, mpf("6.74"), rho=mpf("0.114")).optimum[0]
    t, hat = 1 / HUGE, mpf("0.725")
    rate = Committee(K, t, rho=hat * sqrt(1 + t)).optimum[1]
    yield "5.B.13c", 0.55615336, 0.40321119, (rate + 4 * t * hat**2 / K) / t**1.5
    t, hat = mpf("1.74") * HUGE, mpf("0.281")
    net, e = Committee(HUGE, t, rho=hat * sqrt(1 + t)), exp(hat**2 / 2)
    rest = net.eta_max - pi * sqrt(2 * t) * e * (1 - sqrt(t) * e / HUGE)
    yield "5.B.15a", 18.382963, 18.521294, rest * sqrt(HUGE)
    rest = net.optimum[1] + 2 * (1 - sqrt(t) * e / HUGE) / (HUGE * t * (1 + hat**2))
    yield "5.B.15d", -2.5951814, -2.5503758, rest * HUGE**3


def plateau():
    state = map(mpf, ["0.261", "-0.27", "1.02", "0.356"])
    velocity = Committee(mpf(6), mpf("0.484"), mpf("1.45")).velocity(mpf("1.28"), *state)
    yield "6.B.2b", 0.077490145, 0.063583933, velocity[1]
    yield "6.B.2c", -0.15226269, -0.093463718, velocity[2]
    yield "6.B.2d", -0.037273195, -0.31650997, velocity[3]
    net, eta, root = Committee(K, T, mpf("1.02")), 1 / HUGE, sqrt(K * (1 + T) - T)
    R0, Q0 = T / (sqrt(K) * root), T / root**2
    R, Q = mp.findroot(lambda R, Q: list(net.velocity(eta, R, R, Q, Q) / eta)[::2], (R0, Q0), tol=1e-80)
    m = jacobian(lambda *state: net.velocity(eta, *state), [R, R, Q, Q])
    block = matrix([[m[n, 0] + m[n, 1], m[n, 2] + m[n, 3]] for n in (0, 2)])
    v3, v4 = ((value - block[1, 1]) / block[1, 0] for value in eigenvalues(block))
    yield "6.C.5c", (text := 2 * sqrt(K) / root), 1 / text, v3
    yield "6.C.5d", (text := -2 * K**1.5 * (1 + T) / (T * (1 + 2 * net.beta) * root)), 1 / text, v4
    yield "6.C.6a", 0.017827651, 0.00069945747, (Q - Q0) / eta
    yield "6.C.6b", 0.0018456832, 7.24143e-5, (R - R0) / eta
    yield "6.C.7", 0.019315048, 0.00077391098, min(eigenvalues(m), key=abs) / eta**2


def convergence():
    net, eta = Committee(K, T, mpf("1.02")), mpf("1.17")
    m, rate = net.m(eta)[:4, :4], net.lambda1(eta)
    (m11, m12, _, m14), (m21, _, m23, m24), (m31, m32, _, _), (m41, _, m43, m44) = m.tolist()
    A1, C1, D1 = m11 - m21 / 2, m31 - m41 / 2, m24 - 2 * m14
    A2, B2, C2, D2 = m11 + 2 * m12, m44 + m43 / 2, m31 + 2 * m32, m24 + m23 / 2
    v3 = 2 * m31 * m14 * (A2 - rate) + 2 * m32 * m24 * (m11 - rate) - m14 * m21 * C2 - 2 * m24 * m12 * m31
    v1 = [-2 * D1 * (m14 * C1 + s * m12 * (B2 - rate) + m32 * D2) - m43 * m14 * (A1 - rate) for s in (1, -1)]
    vector = mp.lu_solve(m - (rate + mpf(10) ** -30) * mp.eye(4), mp.ones(4, 1))
    yield "6.D.5d", v1[0] / v3, v1[1] / v3, vector[0] / vector[2]
    yield "6.D.11", 66.990812, 7.418496, Committee(HUGE, mpf("6.74"), mpf("0.141")).optimum[0]
    t = mpf("1.74") / HUGE
    rest = Committee(HUGE, t).optimum[0] - pi * (1 + (2 - sqrt(2)) * t / 2)
    yield "6.D.12b", -1.9326541, 1.9326541, rest * HUGE**2
    t = mpf(10) ** -10
    net = at_best_beta(HUGE**2, t, 1 / t, 3 / t)
    first = 1 + 5 ** mpf(0.75) * sqrt(6) * (sqrt(5) - 1) * sqrt(t) / 20
    yield "6.D.13b", -0.76493256, -3.9729846, (net.eta_max - pi * sqrt(3) * first) / t
    yield "6.D.13c", -1.9371215, -8.3532255, (net.optimum[0] - pi * sqrt(3)) / t
    rate = at_best_beta(HUGE, mpf("1.74") * HUGE, mpf("0.1"), 1).optimum[1]
    yield "6.D.15d", -0.86206897, -1.4931472, rate * HUGE**2
    t = 1 / HUGE
    rest = Committee(K, t).optimum[0] - pi * (1 + (1 - sqrt((K - 1) / (2 * K))) * t)
    yield "6.D.16b", 1.0849375, -0.17116533, rest / t**2
    t = mpf(10) ** 21
    rest = at_best_beta(K, t, mpf(10) ** -8, mpf(10) ** -6).eta_max
    rest -= pi * K * (sqrt(2) - mp.cbrt(3 * sqrt(2) * (K - 1) ** 2 / t))
    yield "6.D.19b", -181.01768, 296.21076, rest * mp.cbrt(t) ** 2


if __name__ == "__main__":
    print("| Formula | Text | Corrected | By definition |\n|---|---|---|---|")
    doubtful = []
    for group in (large_load, integrals, with_biases, plateau, convergence):
        for label, text, corrected, defined in group():
            print(
                f"| {label} | {float(text):.6g} | {float(corrected):.6g} | {float(defined):.6g} |", flush=True
            )
            doubtful += [label] * (not abs(defined - corrected) < abs(defined - text) / 1000)
    raise SystemExit(f"not borne out: {', '.join(doubtful)}" if doubtful else 0)
