"""The Gaussian average of a sum of products, by a few identities applied in turn."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import combinations, count, islice, product

from sympy import Add, Expr, Function, Heaviside, Matrix, Mul, S, Symbol, cos, erf, exp, pi, sqrt
from sympy.utilities.iterables import connected_components

from derive.core.algebra import is_zero, sign_of, tidy
from derive.core.calculus import differentiate, expanded_size, free_symbols, jacobian, nodes, substitute
from derive.core.domains import REAL, Domains
from derive.core.errors import InputError, NoSolution
from derive.core.special import GaussianIntegral, orthant
from derive.gaussian.identities import Identity
from derive.gaussian.measure import Affine, Gaussian, Measure, cholesky_step
from derive.gaussian.terms import Splitter, Step, Term, Terms

MAX_STEPS = 6

#: Σ coefficient × exp(exponent)/√volume × special, as {(volume, exponent, special): coefficient}.
Result = dict[tuple[Expr, Expr, Expr], Expr]


def average(integrand: Expr, gaussian: Gaussian, domains: Domains | None = None) -> Expr:
    """The mean of `integrand` over jointly Gaussian fields. Unlisted symbols are positive."""
    return explained_average(integrand, gaussian, domains)[0]


def explained_average(
    integrand: Expr, gaussian: Gaussian, domains: Domains | None = None
) -> tuple[Expr, list[Identity]]:
    """The average, and the identities that it used."""
    engine = _Engine(
        gaussian.fields, Domains(domains or {}), {*nodes(integrand, gaussian.covariance, gaussian.mean)}
    )
    result = engine.average(engine.splitter.split(S(integrand)), Measure.of(gaussian))
    return result, [identity for identity in Identity if identity in engine.used]


class _Engine:
    def __init__(self, fields: tuple[Symbol, ...], domains: Domains, taken: set[Expr]) -> None:
        self.splitter = Splitter(fields)
        names = (Symbol(f"t{n or ''}") for n in count())
        #: The variables of nested integrals, from the outside in, and one more to differentiate in.
        self.variables = list(islice((name for name in names if name not in taken), len(fields) + 1))
        self.fields = fields
        self.domains = domains = domains.extended(dict.fromkeys(self.variables, REAL))
        self.used: set[Identity] = set()
        self.moment = cache(self._moment)
        self.pinned = cache(lambda measure, form, noise: measure.pinned(form, noise, domains))
        self.tidy = cache(lambda expression: tidy(expression, domains))

    def average(self, terms: Terms, measure: Measure, depth: int = 0) -> Expr:
        closed: list[tuple[Expr, Result]] = []
        open_terms: dict[Expr, Terms] = defaultdict(dict)
        for term, coefficient in terms.items():
            if (argument := self._unclosed(term, measure)) is None:
                closed.append((coefficient, self._closed(term, measure)))
            else:
                open_terms[argument][term] = coefficient
        integrals = (
            self._integral(argument, group, measure, depth) for argument, group in open_terms.items()
        )
        return self._assembled(_combine(closed)) + Add(*integrals)

    def _assembled(self, result: Result) -> Expr:
        """One tidy coefficient for each special function, under the weight that they share."""
        by_weight: dict[tuple[Expr, Expr], list[Expr]] = defaultdict(list)
        for (volume, exponent, special), coefficient in result.items():
            by_weight[volume, exponent].append(self._collected(coefficient) * special)
        return Add(*(Add(*parts) * exp(e) / self.tidy(sqrt(v)) for (v, e), parts in by_weight.items()))

    def _collected(self, coefficient: Expr) -> Expr:
        """High moments in many overlaps are far shorter nested, as Stein's lemma leaves them."""
        small = expanded_size(coefficient) < 5000 or len(free_symbols(coefficient)) <= 4
        return self.tidy(coefficient) if small else coefficient

    def _closed(self, term: Term, measure: Measure) -> Result:
        if term.exponent != 0:
            self.used.add(Identity.ABSORB)
            origin = dict.fromkeys(self.fields, S.Zero)
            (gradient,) = jacobian([term.exponent], self.fields)
            slopes = tuple(substitute(slope, origin) for slope in gradient)
            linear = Affine(slopes, substitute(term.exponent, origin))
            measure = measure.tilted(-Matrix(jacobian(gradient, self.fields)), linear, self.domains)
        return self.moment(replace(term, exponent=S.Zero), measure)

    def _moment(self, term: Term, measure: Measure) -> Result:
        if (simpler := self._without_degenerate_steps(term, measure)) is not None:
            return _combine((weight, self.moment(part, measure)) for weight, part in simpler)
        if len(self._varying(term.steps, measure)) > MAX_STEPS or len(term.waves) > 2 * MAX_STEPS:
            raise InputError(
                f"a product of more than {MAX_STEPS} steps or {2 * MAX_STEPS} waves is past the limit."
            )
        if term.deltas:
            return self._delta(term, measure)
        if any(term.powers):
            return self._stein(term, measure)
        special = self._waves(term.waves, measure) if term.waves else self._orthants(term.steps, measure)
        parts = (part.as_independent(Function, as_Add=False) for part in Add.make_args(special))
        return _combine((weight, {(measure.volume, measure.exponent, part): S.One}) for weight, part in parts)

    def _stein(self, term: Term, measure: Measure) -> Result:
        """⟨x_a F⟩ = m_a ⟨F⟩ + Σ_b C_ab ⟨∂_b F⟩."""
        self.used.add(Identity.STEIN)
        a = next(a for a, power in enumerate(term.powers) if power)
        rest = _lowered(term, a)
        parts = [(measure.mean[a], self.moment(rest, measure))] if measure.mean[a] != 0 else []
        return _combine(parts + list(self._slope(rest, measure.covariance[a], measure)))

    def _slope(
        self, term: Term, direction: tuple[Expr, ...], measure: Measure
    ) -> Iterator[tuple[Expr, Result]]:
        """The average of the term's derivative along `direction`, by the product rule."""

        def along(form: Affine) -> Expr:
            return self.tidy(Add(*map(Mul, form.slopes, direction)))

        for b, power in enumerate(term.powers):
            if power and direction[b] != 0:
                yield power * direction[b], self.moment(_lowered(term, b), measure)
        for n, wave in enumerate(term.waves):
            turned = (*_without(term.waves, n), replace(wave, offset=wave.offset + pi / 2))
            yield along(wave), self.moment(replace(term, waves=turned), measure)
        for n, step in enumerate(term.steps):
            if along(step.form) != 0:
                self.used.add(Identity.PIN)
                rest = replace(term, steps=_without(term.steps, n))
                yield (
                    along(step.form) / sqrt(2 * pi),
                    self.moment(rest, self.pinned(measure, step.form, step.noise)),
                )

    def _delta(self, term: Term, measure: Measure) -> Result:
        """δ(ℓ) pins ℓ at 0. Its derivatives follow from ⟨δ′(ℓ) F⟩ = d/ds ⟨δ(ℓ + s) F⟩ at s = 0."""
        self.used.add(Identity.PIN)
        (form, order), *others = sorted(term.deltas, key=lambda delta: delta[1])
        variance = self.tidy(measure.between(form, form))
        if variance == 0:
            if sign_of(measure.centre(form), self.domains) in (-1, 1):
                return {}
            raise NoSolution("the average is not finite: a δ function acts on a value that does not vary.")
        rest = replace(term, deltas=tuple(others))
        if order == 0:
            return _combine([(1 / sqrt(2 * pi), self.moment(rest, self.pinned(measure, form, S.Zero)))])
        if others or any(step.noise == 0 and self._parallel(step.form, form, measure) for step in term.steps):
            raise NoSolution(
                "the average of δ′ times another δ, or a step of the same field, is not defined."
            )
        shift = self.variables[-1]
        shifted = self.moment(
            replace(rest, deltas=((replace(form, offset=form.offset + shift), 0),)), measure
        )
        slope = differentiate(self._assembled(shifted), *[shift] * order)
        return {(S.One, S.Zero, substitute(slope, {shift: S.Zero})): S.One}

    def _parallel(self, first: Affine, second: Affine, measure: Measure) -> bool:
        gap = (
            measure.between(first, first) * measure.between(second, second)
            - measure.between(first, second) ** 2
        )
        return is_zero(gap, self.domains)

    def _without_degenerate_steps(self, term: Term, measure: Measure) -> list[tuple[Expr, Term]] | None:
        """Takes out one step that does not vary, or merges two sharp steps of one field, if there are any."""
        for n, step in enumerate(term.steps):
            if step.noise == 0 and self.tidy(measure.between(step.form, step.form)) == 0:
                value = self._step_of(measure.centre(step.form)) - S.Half * int(step.centred)
                return [(value, replace(term, steps=_without(term.steps, n)))]
        sharp = [n for n, step in enumerate(term.steps) if step.noise == 0]
        for m, n in combinations(sharp, 2):
            if self._parallel(term.steps[m].form, term.steps[n].form, measure):
                self.used.add(Identity.PARALLEL)
                others = _without(_without(term.steps, n), m)
                merged = self._merged(term.steps[m], term.steps[n], measure)
                return [
                    (weight, replace(term, steps=others + steps)) for weight, steps in merged if weight != 0
                ]
        return None

    def _merged(self, first: Step, second: Step, measure: Measure) -> list[tuple[Expr, tuple[Step, ...]]]:
        """Θ(ℓ) Θ(cℓ + d): the stricter step for c > 0, and a window, if it is open, for c < 0."""
        for one, other in ((first, second), (second, first)):
            if one.centred:
                return [(S.One, (replace(one, centred=False), other)), (-S.Half, (other,))]
        ratio = self.tidy(measure.between(first.form, second.form) / measure.between(first.form, first.form))
        lead = measure.centre(second.form) - ratio * measure.centre(first.form)
        same, opposite, ahead = self._step_of(ratio), self._step_of(-ratio), self._step_of(lead)
        return [
            (same * ahead + opposite * ahead, (first,)),
            (same * self._step_of(-lead), (second,)),
            (-opposite * ahead, (Step(-second.form, S.Zero),)),
        ]

    def _step_of(self, value: Expr) -> Expr:
        known = sign_of(value, self.domains)
        return Heaviside(self.tidy(value)) if known is None else S(known + 1) / 2

    def _orthants(self, steps: tuple[Step, ...], measure: Measure) -> Expr:
        """⟨Π Θ⟩ = P(all forms > 0). Forms are scaled by the volume, so that no fraction is under a root."""
        if not steps:
            return S.One
        self.used |= {Identity.ORTHANT} | {Identity.NOISE for step in steps if step.noise != 0}
        volume = measure.volume
        widths = [self.tidy(sqrt(volume * (measure.between(s.form, s.form) + s.noise))) for s in steps]
        centres = [self.tidy(volume * measure.centre(step.form)) / self.tidy(sqrt(volume)) for step in steps]
        bounds = [centre / width for centre, width in zip(centres, widths, strict=True)]
        correlation = {
            (a, b): self.tidy(volume * measure.between(steps[a].form, steps[b].form)) / widths[a] / widths[b]
            for a, b in combinations(range(len(steps)), 2)
        }
        total = S.One
        for group in _independent_groups(len(steps), correlation):
            centred = {a for a in group if steps[a].centred}
            total *= _centred_orthant(group, centred, bounds, correlation)
        return total

    def _waves(self, waves: tuple[Affine, ...], measure: Measure) -> Expr:
        """Π cos ℓ_a is the mean of cos(ℓ_1 ± ℓ_2 ± …), and ⟨cos ℓ⟩ = exp(−Var ℓ/2) cos⟨ℓ⟩."""
        self.used.add(Identity.WAVE)
        sums = [sum(choice, waves[0]) for choice in product(*((wave, -wave) for wave in waves[1:]))]
        values = (exp(self.tidy(-measure.between(s, s) / 2)) * cos(measure.centre(s).expand()) for s in sums)
        return Add(*(value / len(sums) for value in values))

    def _unclosed(self, term: Term, measure: Measure) -> Expr | None:
        """An affine argument that has to be integrated numerically, if there is one."""
        if term.opaque:
            return min(self.splitter.arguments(term.opaque[0]), key=lambda part: len(part.free_symbols))
        if term.waves and term.steps:
            return Add(*map(Mul, term.waves[0].slopes, self.fields))
        # An orthant of n steps takes n // 2 nested integrals; many erfs of one field take a single one.
        smooth = Counter(step.form.slopes for step in self._varying(term.steps, measure) if step.noise != 0)
        if smooth.total() > 4 and max(smooth.values()) > 1:
            return Add(*map(Mul, smooth.most_common(1)[0][0], self.fields))
        return None

    def _varying(self, steps: tuple[Step, ...], measure: Measure) -> list[Step]:
        return [step for step in steps if self.tidy(measure.between(step.form, step.form)) != 0]

    def _integral(self, argument: Expr, terms: Terms, measure: Measure, depth: int) -> Expr:
        """⟨F⟩ = ∫Dt ⟨F | ℓ = ⟨ℓ⟩ + t √Var ℓ⟩. A δ function is used up first, for quadrature cannot see it."""
        sharp = {term: coefficient for term, coefficient in terms.items() if term.deltas}
        if sharp:
            smooth = {term: coefficient for term, coefficient in terms.items() if term not in sharp}
            pinned = (c * self._pinned_integral(term, measure, depth) for term, c in sharp.items())
            return Add(*pinned) + self.average(smooth, measure, depth)
        form = self.splitter.affine(argument)
        assert form is not None
        variance = self.tidy(measure.between(form, form))
        if variance == 0:
            return self.average(self._with_constants(terms, measure), measure, depth)
        self.used.add(Identity.INTEGRAL)
        t = self.variables[depth]
        given, names = cholesky_step(measure, form, variance, t, self.domains)
        inner = self.average(self._with_constants(terms, given), given, depth + 1)
        constant, integrand = substitute(inner, names).as_independent(t, as_Add=False)
        return constant * GaussianIntegral(integrand, t)

    def _pinned_integral(self, term: Term, measure: Measure, depth: int) -> Expr:
        (form, order), *others = term.deltas
        if order or self.tidy(measure.between(form, form)) == 0:
            raise NoSolution("the average of δ′ or δ² times a function with no closed form is not available.")
        rest = {replace(term, deltas=tuple(others)): 1 / sqrt(2 * pi)}
        return self.average(rest, self.pinned(measure, form, S.Zero), depth)

    def _with_constants(self, terms: Terms, measure: Measure) -> Terms:
        """Moves the opaque factors and waves that no longer vary into the coefficients."""

        def value(form: Affine | None) -> Expr | None:
            fixed = form is not None and self.tidy(measure.between(form, form)) == 0
            return measure.centre(form) if fixed and form else None

        result: Terms = defaultdict(lambda: S.Zero)
        for term, coefficient in terms.items():
            opaque = Mul(*term.opaque)
            values = {part: value(self.splitter.affine(part)) for part in self.splitter.arguments(opaque)}
            opaque = substitute(opaque, {part: known for part, known in values.items() if known is not None})
            waves = tuple(wave for wave in term.waves if value(wave) is None)
            coefficient *= Mul(*(cos(value(wave)) for wave in term.waves if wave not in waves))
            for factor, weight in self.splitter.split(opaque).items():
                result[replace(term, opaque=(), waves=waves) * factor] += coefficient * weight
        return result


def _centred_orthant(
    group: list[int], centred: set[int], bounds: list[Expr], correlation: dict[tuple[int, int], Expr]
) -> Expr:
    """⟨Π (Θ_a − ½ for centred a)⟩, multiplied out into orthant probabilities."""
    if len(group) == 1 and centred:
        return erf(bounds[group[0]] / sqrt(2)) / 2
    total = S.Zero
    for size in range(len(centred) + 1):
        for dropped in combinations(sorted(centred), size):
            kept = [a for a in group if a not in dropped]
            pairs = [correlation[pair] for pair in combinations(kept, 2)]
            total += (-S.Half) ** size * orthant([bounds[a] for a in kept], pairs)
    return total


def _independent_groups(size: int, correlation: dict[tuple[int, int], Expr]) -> list[list[int]]:
    links = [pair for pair, r in correlation.items() if r != 0]
    return [sorted(group) for group in connected_components((list(range(size)), links))]


def _combine(parts: Iterable[tuple[Expr, Result]]) -> Result:
    total: dict[tuple[Expr, Expr, Expr], list[Expr]] = defaultdict(list)
    for weight, result in parts:
        for key, coefficient in result.items():
            total[key].append(weight * coefficient)
    return {key: Add(*coefficients) for key, coefficients in total.items()}


def _lowered(term: Term, field: int) -> Term:
    return replace(term, powers=tuple(power - (a == field) for a, power in enumerate(term.powers)))


def _without(items: tuple, position: int) -> tuple:
    return items[:position] + items[position + 1 :]
