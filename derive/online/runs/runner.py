"""A run of an on-line model: integrate, measure its phases, and simulate beside it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from importlib.util import find_spec
from math import isfinite, isinf
from typing import Any

import numpy as np
from sympy import Symbol

from derive.core.domains import BIAS, NON_NEGATIVE, Domain
from derive.core.errors import InputError, NoSolution
from derive.numeric.integration import steps
from derive.numeric.modules import load_module
from derive.numeric.progress import progress
from derive.numeric.trajectory import SEED, Columns, Runner, RunOptions, Setting, Trajectory, number
from derive.online.family import OnlineFamily
from derive.online.kernels import needs_quadrature
from derive.online.rule import Rule
from derive.online.runs.phases import phases, resting_since
from derive.online.runs.simulation import require_feasible, simulate
from derive.online.runs.start import AXES, OVERLAP, Start, read_reduced_start, read_start
from derive.online.runs.systems import System, full_system, reduced_system

ERROR = "generalization_error"
TOLERANCE = 1e-10
#: Quadrature, and kinks near a singular state, give the velocities to no more than this.
ROUGH_TOLERANCE = 1e-8
#: An infinite rate is taken as this many times eta, and the stiff equations are integrated implicitly.
ADIABATIC = 1e8
#: Order parameters this many times larger than at the start have diverged.
UNBOUNDED = 1e8
#: The error is measured this often in each step, to find the phases.
SAMPLES_PER_STEP = 3
#: Numba takes about this long to load and compile.
COMPILING_SECONDS = 3.0

_EXTRAS: dict[str, Domain] = {"seed": SEED, "overlap": NON_NEGATIVE, "correlation": BIAS}


def runner(family: OnlineFamily) -> Runner:
    domains = family.rule.domains.extended(
        {Symbol(name): domain for name, domain in _EXTRAS.items()}
    ).extended(family.rule.domains)
    arrays = [name for name in AXES if Symbol(name) in family.rule.domains]
    return Runner(domains, partial(_run, family), arrays)


def _run(family: OnlineFamily, settings: Mapping[str, Setting], options: RunOptions) -> Trajectory:
    rule = family.rule
    values = _values(rule, settings, options)
    settings = {name: value for name, value in settings.items() if Symbol(name) not in rule.parameters}
    overlap = number(settings, "overlap", options.simulate**-0.5 if options.simulate else OVERLAP)
    if options.reduced:
        if options.simulate:
            raise InputError("--simulate trains whole networks, so leave out --reduced.")
        teacher, student = read_reduced_start(settings, rule.biases, rule.second_layer, overlap)
        system = reduced_system(rule, student, values | teacher)
    else:
        start = read_start(settings, rule.biases, rule.second_layer, overlap)
        if options.simulate:
            require_feasible(start, options.simulate, options.repeats, options.until)
        teacher = {name: array.tolist() for name, array in start.teacher.items()}
        system = full_system(load_module(family, _target(rule, start, values["eta"], options)), start, values)

    path = _Path(system, options.times(len(system.start)))
    rough = rule.kinked or needs_quadrature(rule)
    path.follow(options.tolerance or (ROUGH_TOLERANCE if rough else TOLERANCE), np.max(teacher["T"]))
    times, states = path.wanted[: len(path.rows)], [system.unpack(row) for row in path.rows]
    groups = {ERROR: {ERROR: np.array([max(system.error(row), 0) for row in path.rows])}}
    groups |= {name: _columns(name, states) for name in states[0]}
    beside = {}
    if options.simulate:
        seed = int(settings.get("seed", 0))
        measured, errors = simulate(rule, values, start, times, options.simulate, options.repeats, seed)
        beside["simulated"] = {ERROR: errors} | {
            key: column for name in states[0] for key, column in _columns(name, measured).items()
        }
    summary = phases(np.array(path.times), np.array(path.errors), options.threshold)
    return Trajectory(
        "alpha",
        times,
        groups,
        ERROR,
        dict.fromkeys(summary, np.nan) if path.divergence else summary,
        decaying=[ERROR],
        beside=beside,
        state=teacher | {name: array.tolist() for name, array in states[-1].items()},
        divergence=path.divergence,
        notes=tuple(_notes(rule, path, options)),
    )


def _notes(rule: Rule, path: "_Path", options: RunOptions) -> Iterator[str]:
    if needs_quadrature(rule):
        yield "Some averages have no closed form, and are done by quadrature."
    since = resting_since(np.array(path.times), np.array(path.errors))
    if min(path.errors) > options.threshold and since < options.until / 2 and not path.divergence:
        yield f"The run ends on a plateau, which began at alpha = {since:.6g}."


def _values(rule: Rule, settings: Mapping[str, Setting], options: RunOptions) -> dict[str, float]:
    """The rates and the model's own parameters. The other rates are eta unless they are given."""
    values = {name.name: number(settings, name.name) for name in (Symbol("eta"), *rule.parameters)}
    if infinite := [name for name, value in values.items() if not isfinite(value)]:
        raise InputError(f"{infinite[0]} must be finite in a run.")
    for name in ["eta_theta"] * rule.biases + ["eta_v"] * rule.second_layer:
        rate = number(settings, name, values["eta"])
        if isinf(rate) and options.simulate:
            raise InputError(f"a real network cannot learn at {name}=oo. Give a finite rate.")
        values[name] = ADIABATIC * values["eta"] if isinf(rate) else rate
    return values


def _target(rule: Rule, start: Start, eta: float, options: RunOptions) -> str:
    """Decided by the size of the job and not by a clock, so that a command always gives the same digits."""
    if options.target != "auto":
        return options.target
    K, M = start.student["R"].shape
    evaluations = options.ensemble * min(2000 + 1.5 * eta * options.until, 15_000)
    seconds_each = (2e-4 + 2e-8 * K**2 * (K + M) ** 2) * (5 if rule.biases or rule.kinked else 1)
    return "numba" if evaluations * seconds_each > COMPILING_SECONDS and find_spec("numba") else "numpy"


def _columns(name: str, states: list[dict[str, np.ndarray]]) -> Columns:
    history = np.array([state[name] for state in states])
    return {
        "_".join([name, *(str(unit + 1) for unit in place)]): history[:, *place]
        for place in np.ndindex(history.shape[1:])
        if name != "Q" or place == tuple(sorted(place))
    }


@dataclass
class _Path:
    """`rows` are the states at the `wanted` times. The errors follow the solver's own steps."""

    system: System
    wanted: np.ndarray
    rows: list[np.ndarray] = field(default_factory=list)
    times: list[float] = field(default_factory=list)
    errors: list[float] = field(default_factory=list)
    norms: list[float] = field(default_factory=list)
    divergence: str = ""

    def follow(self, tolerance: float, teacher_norm: float) -> None:
        system, until = self.system, self.wanted[-1]
        size = max(np.abs(system.start).max(), teacher_norm, 1)
        accuracy = (tolerance, tolerance * system.floor)
        with progress("run", until) as report, np.errstate(all="ignore"):
            self.rows.append(system.start)
            self.measure(0.0, system.start)
            try:
                for solver in steps(system.slope, system.start, until, *accuracy, system.jacobian):
                    self.record(solver.dense_output())
                    report(solver.t)
                    if self.norms[-1] > UNBOUNDED * size:
                        self.divergence = (
                            f"the run diverges: Q passes {UNBOUNDED * size:.0e} at alpha = {solver.t:.6g}."
                        )
                        return
            except (NoSolution, ArithmeticError) as error:
                cause = "the run diverges" if self.norms[-1] > 100 * size else "the integration failed"
                self.divergence = f"{cause}: {error}"
                return
        self.judge_growth(size)

    def measure(self, time: float, state: np.ndarray) -> None:
        self.times.append(time)
        self.errors.append(max(float(self.system.error(state)), 0.0))
        self.norms.append(float(self.system.unpack(state)["Q"].max()))

    def record(self, stretch: Any) -> None:
        due = self.wanted[len(self.rows) : np.searchsorted(self.wanted, stretch.t, side="right")]
        self.rows.extend(map(stretch, due))
        for time in np.linspace(stretch.t_old, stretch.t, SAMPLES_PER_STEP + 1)[1:]:
            self.measure(time, stretch(time))

    def judge_growth(self, size: float) -> None:
        """With a bounded activation the weights run away only as a power of alpha."""
        half = np.searchsorted(self.times, self.times[-1] / 2, side="right") - 1
        growing = self.norms[-1] > max(10 * size, 1.25 * self.norms[half])
        if growing and self.errors[-1] > min(0.9 * self.errors[half], 0.5 * self.errors[0]):
            self.divergence = (
                f"the run diverges: Q has reached {self.norms[-1]:.4g} and still grows, "
                "while the error stays high. Lower eta."
            )
