"""The maps of the moments, iterated, beside the Langevin average and an ensemble of real weights."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from sympy import Expr, Symbol

from codegen.function import compile_function
from derive.core.errors import InputError
from derive.moments.family import MomentsFamily
from derive.moments.rule import Rule
from derive.moments.stability import Stability
from derive.numeric.progress import progress
from derive.numeric.trajectory import SEED, Columns, Runner, RunOptions, Setting, Trajectory, number

MAX_STEPS = 10_000_000
MAX_ENSEMBLE = 1_000_000
UNBOUNDED = 1e100
ARROWS_PER_SIDE = 13


def runner(family: MomentsFamily) -> Runner:
    return Runner(family.domains.extended({Symbol("seed"): SEED}), partial(_run, family))


def _run(family: MomentsFamily, settings: Mapping[str, Setting], options: RunOptions) -> Trajectory:
    rule, maps = family.rule, family.maps
    if options.until != int(options.until) or options.until > MAX_STEPS:
        raise InputError(f"--until counts steps here: give a whole number up to {MAX_STEPS:,}.")
    if options.reduced or options.repeats > 1:
        raise InputError("--reduced and --repeats are for online models. Here --simulate N averages N runs.")
    if (options.simulate or 0) > MAX_ENSEMBLE:
        raise InputError(f"--simulate is past the limit of {MAX_ENSEMBLE:,} runs.")
    values = {name: number(settings, name.name) for name in rule.parameters}
    random = np.random.default_rng(int(settings.get("seed", 0)))
    drawn = zip(rule.weights, rule.means, random.uniform(-1, 1, len(rule.weights)), strict=True)
    mean = [number(settings, mu.name, number(settings, w.name, default)) for w, mu, default in drawn]
    start = np.array(mean + [number(settings, name.name, 0.0) for name in rule.covariances])
    factor = _factor(rule, start[len(mean) :])
    moments = (*rule.means, *rule.covariances)
    wanted = np.unique(np.rint(options.times(len(moments))).astype(int))

    exact = _iterate(_function(maps.changes(), moments, values, "math"), start, wanted)
    times = wanted[: len(exact)]
    langevin = _iterate(_function(maps.langevins(), rule.weights, values, "math"), np.array(mean), times)
    beside = {"langevin": _columns(rule.means, langevin, len(times))}
    fields = {
        "Langevin": _function(maps.langevins(), rule.weights, values),
        "exact": _function(maps.drifts(), rule.weights, values),
    }
    if size := options.simulate:
        step = _sampler(rule, values, random)
        ensemble = np.array(mean)[:, None] + factor @ random.standard_normal((len(mean), size))
        beside["simulated"] = _columns(
            moments, _iterate(step, ensemble, times, partial(_moments, rule)), len(times)
        )
        fields = {f"simulated, {size} runs": partial(_mean_step, step, size), **fields}

    columns = _columns(moments, exact, len(times))
    groups = {"mean": rule.means, "covariance": rule.covariances}
    final = {name: float(column[-1]) for name, column in columns.items()}
    return Trajectory(
        "step",
        times,
        {title: {name.name: columns[name.name] for name in names} for title, names in groups.items()},
        rule.means[0].name,
        {f"final_{name}": value for name, value in final.items()},
        beside=beside,
        fields=_vector_fields(fields, 1.2 * max(map(abs, mean)) or 1.0) if len(mean) == 2 else {},
        plane=tuple(map(str, rule.weights)),
        state=final,
        divergence=_divergence(family, values, times[-1] if len(times) < len(wanted) else None),
        notes=() if rule.linear else (f"The moments use a {maps.closure}.",),
    )


def _divergence(family: MomentsFamily, values: Mapping[Symbol, float], stopped: int | None) -> str:
    """A linear rule is known to diverge before it overflows."""
    if stopped is not None:
        return f"the moments diverge: they pass {UNBOUNDED:.0e} after step {stopped}."
    if family.rule.linear:
        for moment in ("mean", "covariance"):
            if Stability(family.maps, moment).growth(values) > 0:
                return f"the {moment} diverges: {moment}.radius is above 1."
    return ""


def _function(
    expressions: Sequence[Expr],
    variables: Sequence[Symbol],
    values: Mapping[Symbol, float],
    target: str = "numpy",
) -> Callable[[Any], np.ndarray]:
    compiled = compile_function((*variables, *values), expressions, target)
    return lambda state: np.array(compiled(*state, *values.values()))


def _sampler(
    rule: Rule, values: Mapping[Symbol, float], random: np.random.Generator
) -> Callable[[Any], np.ndarray]:
    """One step of the rule itself for each column of weights, on freshly drawn inputs."""
    change = _function(rule.changes, (*rule.weights, *rule.noises), values)
    return lambda weights: change([*weights, *random.standard_normal((len(rule.noises), weights.shape[1]))])


def _mean_step(step: Callable[[Any], np.ndarray], size: int, places: np.ndarray) -> np.ndarray:
    return np.array([step(np.repeat(place[:, None], size, 1)).mean(1) for place in places.T]).T


def _moments(rule: Rule, ensemble: np.ndarray) -> list[float]:
    covariance = np.atleast_2d(np.cov(ensemble))
    return [*ensemble.mean(1), *(covariance[pair] for pair in rule.pairs)]


def _factor(rule: Rule, entries: np.ndarray) -> np.ndarray:
    matrix = np.zeros((len(rule.weights),) * 2)
    matrix[np.triu_indices(len(matrix))] = entries
    eigenvalues, axes = np.linalg.eigh(matrix, "U")
    if eigenvalues[0] < -1e-12 * abs(eigenvalues[-1]):
        raise InputError(f"{', '.join(map(str, rule.covariances))} are no covariance matrix.")
    return axes * np.sqrt(eigenvalues.clip(0))


def _iterate(
    change: Callable[[Any], np.ndarray],
    state: np.ndarray,
    wanted: np.ndarray,
    observe: Callable[[Any], Any] = np.asarray,
) -> np.ndarray:
    """Rows at the wanted steps, as far as the state stays bounded."""
    rows = [observe(state)]
    with progress("run", wanted[-1]) as report, np.errstate(all="ignore"):
        for step in range(1, wanted[-1] + 1):
            state = state + change(state)
            if not np.abs(state).max() < UNBOUNDED:
                break
            if step == wanted[len(rows)]:
                rows.append(observe(state))
            report(step)
    return np.array(rows)


def _columns(names: Sequence[Symbol], rows: np.ndarray, length: int) -> Columns:
    padded = np.pad(rows, ((0, length - len(rows)), (0, 0)), constant_values=np.nan)
    return dict(zip(map(str, names), padded.T, strict=True))


def _vector_fields(
    fields: Mapping[str, Callable[[Any], np.ndarray]], reach: float
) -> dict[str, tuple[np.ndarray, ...]]:
    side = np.linspace(-reach, reach, ARROWS_PER_SIDE)
    places = np.reshape(np.meshgrid(side, side), (2, -1))
    return {name: (*places, *change(places)) for name, change in fields.items()}
