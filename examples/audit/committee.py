"""The symmetric soft committee machine in plain mpmath, for `second_check.py`. It shares no code with derive.

Averages are taken unit by unit, Jacobians by finite differences, and optima by golden section.
"""

from dataclasses import dataclass
from functools import cache, cached_property

from mpmath import asin, cos, erf, exp, matrix, mp, mpf, pi, sin, sqrt
from mpmath.calculus.quadrature import GaussLegendre

mp.dps = 160
NODES = GaussLegendre(mp).calc_nodes(4, mp.prec)


def tilted(mean, cov, a, beta):
    """The mean of g′(√β z_a), and the mean and covariance of z under that weight."""
    s, fields = 1 + beta * cov[a][a], range(len(mean))
    weight = sqrt(2 / pi / s) * exp(-beta * mean[a] ** 2 / (2 * s))
    new_mean = [mean[b] - beta * cov[b][a] * mean[a] / s for b in fields]
    return weight, new_mean, [[cov[b][c] - beta * cov[b][a] * cov[a][c] / s for c in fields] for b in fields]


def g(mean, variance):
    """The mean of erf(z/√2)."""
    return erf(mean / sqrt(2 * (1 + variance)))


def I2(mean, cov, beta):
    weight, m, c = tilted(mean, cov, 0, beta)
    return weight * g(m[1], c[1][1])


def I3(mean, cov, beta):
    weight, m, c = tilted(mean, cov, 0, beta)
    return weight * ((m[1] - mean[1]) * g(m[2], c[2][2]) + c[1][2] * tilted(m, c, 2, 1)[0])


def J4(mean, cov, beta):
    first, m, c = tilted(mean, cov, 0, beta)
    second, m, c = tilted(m, c, 1, beta)
    h, k = (m[a] / sqrt(1 + c[a][a]) for a in (2, 3))
    angle = asin(c[2][3] / sqrt((1 + c[2][2]) * (1 + c[3][3])))
    angles = [(angle * (1 + x) / 2, w / 2) for x, w in NODES] if h or k else [(0, 1)]
    plackett = sum(w * exp(-(h * h + k * k - 2 * h * k * sin(t)) / (2 * cos(t) ** 2)) for t, w in angles)
    return first * second * (g(h, 0) * g(k, 0) + 2 / pi * angle * plackett)


def golden(f, low, high, steps):
    """Where f is least."""
    ratio = (sqrt(5) - 1) / 2
    a, b = high - ratio * (high - low), low + ratio * (high - low)
    fa, fb = f(a), f(b)
    for _ in range(steps):
        if fa < fb:
            high, b, fb, a = b, a, fa, b - ratio * (b - low)
            fa = f(a)
        else:
            low, a, fa, b = a, b, fb, a + ratio * (high - a)
            fb = f(b)
    return a


def jacobian(f, point):
    step = mpf(10) ** -60
    centre, shifts = f(*point), mp.eye(len(point)).tolist()
    columns = [
        (f(*(x + step * dx for x, dx in zip(point, shift, strict=True))) - centre) / step for shift in shifts
    ]
    return matrix([list(column) for column in columns]).T


def eigenvalues(block):
    return sorted((mp.re(each) for each in mp.eig(block, right=False)), reverse=True)


@dataclass(frozen=True)
class Committee:
    K: mpf
    T: mpf
    beta: mpf = 1
    rho: mpf = 0

    def terms(self, R, S, Q, C, theta=0):
        """Of the velocities of R, S, Q, C and θ: the coefficients of η and η_θ, then those of η²."""
        overlaps = {0: (C, Q), 1: (S, R), 2: (0, self.T)}

        @cache
        def kernel(function, *units):
            mean = [-self.rho if teacher else -theta for teacher, _ in units]
            return function(mean, [[overlaps[s + t][m == n] for t, n in units] for s, m in units], self.beta)

        def errors(known):
            """The units in target − output, with their weights. Unit `known` stands for all further ones."""
            counts = [1] * known + [self.K - known]
            return [((side, n), (2 * side - 1) * count) for side in (0, 1) for n, count in enumerate(counts)]

        def single(function, *units):
            return sum(weight * kernel(function, *units, unit) for unit, weight in errors(2)) / self.K

        def double(i, j):
            pairs = [(a, b, v * w) for a, v in errors(2) for b, w in errors(2 + (a[1] == 2))]
            return sum(weight * kernel(J4, i, j, a, b) for a, b, weight in pairs) / self.K**2

        i, j = (0, 0), (0, 1)
        first = [single(I3, i, (1, 0)), single(I3, i, (1, 1)), 2 * single(I3, i, i), 2 * single(I3, i, j)]
        return matrix([*first, -single(I2, i), 0, 0, double(i, i), double(i, j), 0])

    def velocity(self, eta, *state):
        terms = self.terms(*state)
        return eta * terms[:4, 0] + eta**2 * terms[5:9, 0]

    @cached_property
    def _linear(self):
        def terms(r, q, s, c, bias):
            v = self.terms(self.T - r, s, self.T - q, c, self.rho - bias)
            return matrix([x for n in (0, 5) for x in (-v[n], -v[n + 2], v[n + 1], v[n + 3], -v[n + 4])])

        return jacobian(terms, [mpf(0)] * 5)

    def m(self, eta, eta_theta=None):
        """The Jacobian at the teacher, in T − R, T − Q, S, C and ρ − θ."""
        rates = mp.diag([eta] * 4 + [eta if eta_theta is None else eta_theta])
        return rates * self._linear[:5, :] + eta**2 * self._linear[5:, :]

    def inside(self, *rates):
        """Its block on q = 2r, c = 2s."""
        m = self.m(*rates)
        block = matrix([[m[n, 0] + 2 * m[n, 1], m[n, 2] + 2 * m[n, 3], m[n, 4]] for n in (0, 2, 4)])
        return block if self.rho else block[:2, :2]

    @cached_property
    def _outside(self):
        m = self._linear
        return [[m[n + row + 1, k] - 2 * m[n + row, k] for row in (0, 2) for k in (1, 3)] for n in (0, 5)]

    def lambda1(self, eta):
        a, b, c, d = (eta * x + eta**2 * y for x, y in zip(*self._outside, strict=True))
        return mp.re(a + d + sqrt((a - d) ** 2 + 4 * b * c)) / 2

    @cached_property
    def eta_max(self):
        (a, b, c, d), (e, f, g, h) = self._outside
        x, y, z = e * h - f * g, a * h + e * d - b * g - f * c, a * d - b * c
        return 2 * z / (-y + sqrt(y * y - 4 * x * z))

    @cached_property
    def optimum(self):
        """η_opt and λ_opt, for η_θ = η."""
        slope = 2 * eigenvalues(self.inside(1))[0]

        def rate(eta):
            return max(self.lambda1(eta), slope * eta)

        best = golden(rate, 0, self.eta_max, 240)
        return best, rate(best)


def at_best_beta(K, T, low, high):
    return Committee(K, T, golden(lambda beta: Committee(K, T, beta).optimum[1], low, high, 72))
