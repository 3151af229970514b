"""Real networks of N inputs, trained example by example by the model's own rule.

Nothing here knows an average: the rule is applied to drawn inputs, and the error is measured on others.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from sympy import Expr, Symbol

from codegen.function import compile_function
from derive.core.errors import InputError
from derive.numeric.progress import progress
from derive.online.rule import Rule
from derive.online.runs.start import Start

MAX_WEIGHTS = 20_000_000
MAX_EXAMPLES = 1e9
TEST_EXAMPLES = 20_000
#: Inputs are drawn this many numbers at a time.
BLOCK = 500_000


def require_feasible(start: Start, inputs: int, repeats: int, until: float) -> None:
    vectors = len(start.gram)
    if inputs < vectors:
        raise InputError(f"--simulate needs at least K + M = {vectors} inputs.")
    if inputs * repeats * vectors > MAX_WEIGHTS:
        raise InputError(f"--simulate: the networks have more than the limit of {MAX_WEIGHTS:,} weights.")
    if inputs * until > MAX_EXAMPLES:
        raise InputError(
            f"--simulate: {inputs * until:.3g} examples are past the limit of {MAX_EXAMPLES:.0e}."
        )


def simulate(
    rule: Rule,
    values: Mapping[str, float],
    start: Start,
    times: np.ndarray,
    inputs: int,
    repeats: int,
    seed: int,
) -> tuple[list[dict[str, np.ndarray]], np.ndarray]:
    """The order parameters and the generalization error at each time, averaged over the networks."""
    networks = _Networks(rule, values, start, inputs, repeats, seed)
    states, errors, seen = [], [], 0
    block = max(BLOCK // (inputs * repeats), 1)
    with progress("simulate", times[-1]) as report, np.errstate(all="ignore"):
        for examples in np.rint(times * inputs).astype(int):
            while seen < examples:
                networks.train(count := min(block, examples - seen))
                seen += count
                report(seen / inputs)
            states.append(networks.order_parameters())
            errors.append(networks.test_error())
    return states, np.array(errors)


class _Networks:
    """Independent students of one teacher. The first axis of each student array runs over them."""

    def __init__(
        self, rule: Rule, values: Mapping[str, float], start: Start, inputs: int, repeats: int, seed: int
    ) -> None:
        K, M = start.student["R"].shape
        self.values, self.inputs, self.rule = values, inputs, rule
        self.random, tests = np.random.default_rng([seed, 1]).spawn(2)
        self.tests = tests.standard_normal((K + M, TEST_EXAMPLES))

        # Vectors with exactly the overlaps of the start, in a random subspace.
        eigenvalues, axes = np.linalg.eigh(start.gram)
        basis = np.linalg.qr(self.random.standard_normal((inputs, K + M)))[0].T
        vectors = axes * np.sqrt(inputs * eigenvalues.clip(0)) @ basis
        self.W, self.B = np.tile(vectors[:K], (repeats, 1, 1)), vectors[K:]
        self.theta = np.tile(start.student.get("theta", np.zeros(K))[:, None], (repeats, 1, 1))
        self.v = np.tile(start.student.get("v", np.ones(K))[:, None], (repeats, 1, 1))
        self.rho = start.teacher.get("rho", np.zeros(M))[:, None]
        self.u = start.teacher.get("u", np.ones(M))[:, None]

        student, teacher = {**values, "K": K}, {**values, "K": M}
        self.g = _function(rule.activation, student, "x")
        self.teacher_g = _function(rule.teacher_activation, teacher, "x")
        self.delta = _function(rule.update, student, "x", "target", "output")
        self.scale, self.teacher_scale = _function(rule.scale, student)(), _function(rule.scale, teacher)()
        self.deviation = np.sqrt(_function(rule.input_variance, student)())
        self.noise = np.sqrt(_function(rule.noise_variance, student)())
        self.kept = 1 - _function(rule.weight_decay, student)() / inputs

    def target(self, y: np.ndarray) -> np.ndarray:
        return self.teacher_scale * (self.u * self.teacher_g(y - self.rho)).sum(-2, keepdims=True)

    def train(self, count: int) -> None:
        """W += η δ ξ/√N, θ −= η_θ δ/N and v += η_v scale (target − output) g/N, for each example."""
        N, repeats, rates = self.inputs, len(self.W), self.values
        examples = self.random.standard_normal((count, repeats, N, 1)) * (self.deviation / np.sqrt(N))
        targets = self.target(self.B @ examples) + self.noise * self.random.standard_normal(
            (count, repeats, 1, 1)
        )
        for example, target in zip(examples, targets, strict=True):
            x = self.W @ example - self.theta
            hidden = self.g(x)
            output = self.scale * (self.v * hidden).sum(1, keepdims=True)
            delta = self.v * self.delta(x, target, output)
            if self.kept != 1:
                self.W *= self.kept
            self.W += rates["eta"] * delta * example.transpose(0, 2, 1)
            if self.rule.biases:
                self.theta -= rates["eta_theta"] / N * delta
            if self.rule.second_layer:
                self.v += rates["eta_v"] / N * self.scale * (target - output) * hidden

    def order_parameters(self) -> dict[str, np.ndarray]:
        Q, R = self.W @ self.W.transpose(0, 2, 1) / self.inputs, self.W @ self.B.T / self.inputs
        each = {"Q": Q, "R": R, "theta": self.theta[..., 0], "v": self.v[..., 0]}
        return {name: array.mean(0) for name, array in each.items()}

    def test_error(self) -> float:
        """Only the part of an input in the span of the weights matters, so the test set is drawn there."""
        errors = []
        for W, theta, v in zip(self.W, self.theta, self.v, strict=True):
            coordinates = np.transpose(np.linalg.qr(np.vstack([W, self.B]).T, mode="r"))
            x, y = np.split(coordinates @ self.tests * (self.deviation / np.sqrt(self.inputs)), [len(W)])
            errors.append(np.mean((self.target(y) - self.scale * (v * self.g(x - theta)).sum(0)) ** 2) / 2)
        return float(np.mean(errors))


def _function(expression: Expr, values: Mapping[str, float], *variables: str) -> Callable[..., Any]:
    function = compile_function(map(Symbol, (*variables, *values)), [expression], "numpy")
    numbers = tuple(values.values())
    return lambda *arguments: function(*arguments, *numbers)[0]
