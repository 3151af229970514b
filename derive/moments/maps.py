"""Drift and diffusion of a rule, and the maps of the mean and the covariance of its weights."""

from dataclasses import dataclass
from itertools import product
from math import factorial

from sympy import Add, Eq, Expr, Mul, Poly, Symbol

from derive.core.algebra import tidy
from derive.core.calculus import differentiator, free_symbols, jacobian, substitute
from derive.core.forms import Step
from derive.gaussian import Gaussian, average
from derive.moments.rule import Rule, degree_in
from derive.numeric.cache import derived


@dataclass(frozen=True)
class Maps:
    rule: Rule
    fingerprint: str

    @property
    def closure(self) -> str:
        """How the moments beyond the second are treated."""
        if self.rule.linear:
            return "exact"
        if self.rule.degree is None:
            return "second-order closure: expanded about the mean, to first order in the covariance"
        return "Gaussian closure: cumulants of the weights beyond the second are dropped"

    def over_inputs(self, expression: Expr) -> Expr:
        return self.collected(average(expression, Gaussian(self.rule.noises), self.rule.domains))

    def tidy(self, expression: Expr) -> Expr:
        return tidy(expression, self.rule.domains)

    def collected(self, expression: Expr) -> Expr:
        """By powers of the weights and their moments, as on paper."""
        rule, tidied = self.rule, self.tidy(expression)
        state = [
            name for name in free_symbols(tidied) if name in (*rule.weights, *rule.means, *rule.covariances)
        ]
        outside, inside = tidied.as_independent(*state, as_Add=False)
        if not state or not inside.is_Add or degree_in([inside], frozenset(state)) is None:
            return tidied
        terms = Poly(inside, *state).terms()
        return outside * Add(*(self.tidy(factor) * Mul(*map(pow, state, powers)) for powers, factor in terms))

    @derived
    def drift(self, i: int) -> Expr:
        """a_i(w) = E[Δw_i | w]."""
        return self.over_inputs(self.rule.changes[i])

    @derived
    def diffusion(self, i: int, j: int) -> Expr:
        """D_ij(w) = E[Δw_i Δw_j | w]."""
        return (
            self.over_inputs(self.rule.changes[i] * self.rule.changes[j]) if i <= j else self.diffusion(j, i)
        )

    @derived
    def langevin(self, i: int) -> Expr:
        """Δw_i(w, E[x]): the expectation drawn into the rule."""
        means = {name: self.over_inputs(value) for name, value in self.rule.inputs.items()}
        return self.tidy(substitute(self.rule.updates[i], means))

    def at_mean(self, expression: Expr) -> Expr:
        return substitute(expression, dict(zip(self.rule.weights, self.rule.means, strict=True)))

    def over_weights(self, expression: Expr, power: int) -> Expr:
        """E f(w) = exp(½ Σ C_kl ∂_k ∂_l) f(μ) for Gaussian w, where f has `power` factors like the update.

        The series ends for a polynomial, and is cut after its second term for anything else. Up to
        degree 2 it holds for any distribution.
        """
        rule = self.rule
        slopes = list(enumerate(map(differentiator, rule.weights)))
        terms = [expression]
        for _ in range(1 if rule.degree is None else power * rule.degree // 2):
            pairs = product(slopes, slopes)
            terms.append(Add(*(rule.covariance(k, l) * dk(dl(terms[-1])) / 2 for (k, dk), (l, dl) in pairs)))
        return self.at_mean(Add(*(term / factorial(order) for order, term in enumerate(terms))))

    @derived
    def mean_change(self, i: int) -> Expr:
        """Δμ_i = E a_i(w)."""
        return self.collected(self.over_weights(self.drift(i), 1))

    @derived
    def covariance_change(self, i: int, j: int) -> Expr:
        """ΔC_ij = Cov(w_i, a_j) + Cov(a_i, w_j) + E D_ij − E a_i E a_j.

        By Stein's lemma Cov(w_i, a_j) = Σ_k C_ik E ∂_k a_j.
        """
        product_of_means = self.mean_change(i) * self.mean_change(j)
        spread = self.over_weights(self.diffusion(i, j), 2)
        return self.collected(self._with_weight(i, j) + self._with_weight(j, i) + spread - product_of_means)

    def _with_weight(self, i: int, j: int) -> Expr:
        (slopes,) = jacobian([self.drift(j)], self.rule.weights)
        mean = self.at_mean if self.rule.degree is None else lambda slope: self.over_weights(slope, 1)
        return Add(*(self.rule.covariance(i, k) * mean(slope) for k, slope in enumerate(slopes)))

    def mean(self, i: int) -> Expr:
        return self.rule.means[i] + self.mean_change(i)

    def covariance(self, i: int, j: int) -> Expr:
        return self.rule.covariance(i, j) + self.covariance_change(min(i, j), max(i, j))

    def langevin_mean(self, i: int) -> Expr:
        return self.rule.means[i] + self.at_mean(self.langevin(i))

    def drifts(self) -> list[Expr]:
        return [self.drift(i) for i in range(len(self.rule.weights))]

    def langevins(self) -> list[Expr]:
        return [self.langevin(i) for i in range(len(self.rule.weights))]

    def changes(self) -> list[Expr]:
        """Of the means, then of the covariances."""
        means = [self.mean_change(i) for i in range(len(self.rule.weights))]
        return means + [self.covariance_change(*pair) for pair in self.rule.pairs]

    def steps(self, i: int) -> list[Step]:
        rule = self.rule
        shown = {noise: Symbol(noise.name.rstrip("_")) for noise in rule.noises}
        inputs = tuple(
            Eq(name, substitute(value, shown), evaluate=False) for name, value in rule.inputs.items()
        )
        return [
            Step("The change in one step", (rule.updates[i],)),
            Step("The inputs, in independent standard normal variables", inputs),
            Step("Average over the inputs at fixed weights: the drift", (self.drift(i),)),
        ]
