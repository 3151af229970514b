"""The family `moments`: its quantities, and its generated module."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from operator import mul
from random import Random
from types import ModuleType
from typing import TYPE_CHECKING, Any

from sympy import Expr, latex

from codegen.program import Argument, Output, Program, Routine
from derive.core.calculus import free_symbols
from derive.core.family import Family, Quantity
from derive.core.forms import ClosedForm, Form
from derive.core.model_file import ModelFile
from derive.moments.fixed_points import fixed_covariance, fixed_langevin, fixed_mean
from derive.moments.maps import Maps
from derive.moments.rule import read_rule
from derive.moments.stability import Stability

if TYPE_CHECKING:
    from codegen.check import CheckRow

CHECK_POINTS = 6
_SUBJECTS = {"mean": "the mean", "covariance": "the second moments", "langevin": "the Langevin mean"}


class MomentsFamily(Family):
    def __init__(self, file: ModelFile) -> None:
        super().__init__(file)
        self.rule = read_rule(file)
        self.maps = Maps(self.rule, self.fingerprint)
        self.domains = self.rule.domains

    def quantities(self) -> Sequence[Quantity]:
        return [*self._of_each_weight(), *self._of_each_pair(), *self._of_stability()]

    def _subscript(self, *indices: int) -> str:
        """As in the names of the moments: 12 for w1 and w2, and a,b for a and b."""
        tails = [self.rule.means[i].name.removeprefix("mu") for i in indices]
        return "".join(tails).strip("_").replace("_", ",")

    def _of_each_weight(self) -> Iterator[Quantity]:
        maps = self.maps
        for i, w in enumerate(self.rule.weights):
            index, steps = self._subscript(i), partial(maps.steps, i)
            yield Quantity(
                f"drift.{w}", f"a_{{{index}}}", f"E[Δ{w} | w]", _closed(maps.drift, i), steps, True
            )
            yield Quantity(
                f"mean.{w}",
                rf"\mu_{{{index}}}^{{n+1}}",
                f"E[{w}] after one more step ({maps.closure})",
                _closed(maps.mean, i),
                steps,
                True,
            )
            yield Quantity(
                f"mean.fixed.{w}",
                rf"\mu_{{{index}}}^{{*}}",
                f"E[{w}] at the fixed point ({maps.closure})",
                _form(fixed_mean, maps, i),
            )
            yield Quantity(
                f"langevin.{w}",
                rf"a_{{{index}}}^{{L}}",
                f"Δ{w} at the mean of the inputs",
                _closed(maps.langevin, i),
                headline=True,
            )
            yield Quantity(
                f"langevin.mean.{w}",
                rf"\mu_{{{index},L}}^{{n+1}}",
                f"E[{w}] after one more step, by the Langevin average",
                _closed(maps.langevin_mean, i),
            )
            yield Quantity(
                f"langevin.fixed.{w}",
                rf"\mu_{{{index},L}}^{{*}}",
                f"E[{w}] at the fixed points of the Langevin average",
                _form(fixed_langevin, maps, i),
            )

    def _of_each_pair(self) -> Iterator[Quantity]:
        maps, require = self.maps, Stability(self.maps, "covariance").require
        for (i, v), (j, w) in product(enumerate(self.rule.weights), repeat=2):
            index = self._subscript(i, j)
            yield Quantity(
                f"diffusion.{v}.{w}",
                f"D_{{{index}}}",
                f"E[Δ{v} Δ{w} | w]",
                _closed(maps.diffusion, i, j),
                headline=i <= j,
            )
            yield Quantity(
                f"covariance.{v}.{w}",
                f"C_{{{index}}}^{{n+1}}",
                f"Cov({v}, {w}) after one more step ({maps.closure})",
                _closed(maps.covariance, i, j),
            )
            yield Quantity(
                f"covariance.fixed.{v}.{w}",
                f"C_{{{index}}}^{{*}}",
                f"Cov({v}, {w}) at the fixed point ({maps.closure})",
                _form(fixed_covariance, maps, i, j, require),
            )

    def _of_stability(self) -> Iterator[Quantity]:
        rate = self.rule.rate
        where = (
            "" if self.rule.linear else ", linearised at the zero of the drift that the given weights lead to"
        )
        for moment, subject in _SUBJECTS.items():
            stability, mark = Stability(self.maps, moment), rf"\mathrm{{{moment}}}"
            yield Quantity(
                f"{moment}.radius",
                f"r_{{{mark}}}",
                f"the spectral radius of the map of {subject}{where}",
                _form(stability.radius),
            )
            if rate is not None:
                yield Quantity(
                    f"{moment}.{rate}_max",
                    rf"{{{latex(rate)}}}_{{\max}}^{{{mark}}}",
                    f"the largest {rate} that is stable for {subject}{where}",
                    _form(stability.largest_rate, rate),
                )

    def program(self) -> Program:
        maps = self.maps
        vectors = {
            "drift": ("E[Δw | w]", maps.drift),
            "langevin": ("Δw at the mean of the inputs", maps.langevin),
            "mean": (f"The mean after one more step ({maps.closure})", maps.mean),
        }
        matrices = {
            "diffusion": ("E[Δw Δwᵀ | w]", maps.diffusion),
            "covariance": (f"The covariance after one more step ({maps.closure})", maps.covariance),
        }
        routines = [self._routine(name, doc, entry, 1) for name, (doc, entry) in vectors.items()]
        routines += [self._routine(name, doc, entry, 2) for name, (doc, entry) in matrices.items()]
        order = ", ".join(map(str, self.rule.weights))
        return Program(
            f"Discrete-time moments. The leading axes run over the weights {order}.", tuple(routines)
        )

    def _routine(self, name: str, doc: str, entry: Callable[..., Expr], rank: int) -> Routine:
        size = len(self.rule.weights)
        outputs = tuple(
            Output("_".join([name, *(str(i + 1) for i in indices)]), entry(*indices))
            for indices in product(range(size), repeat=rank)
        )
        arguments = tuple(map(Argument, free_symbols(*(output.expression for output in outputs))))
        return Routine(name, f"{doc}.", arguments, outputs, (size,) * rank)

    def check_points(self, seed: int) -> Sequence[Mapping[str, Any]]:
        """Generic states, then a tiny and a large one. The covariance is that of a random factor."""
        random, rule, points = Random(seed), self.rule, []
        for size in [1.0] * (CHECK_POINTS - 2) + [1e-6, 30.0]:
            point = {
                name: float(value) for name, value in self.domains.sample(rule.parameters, random).items()
            }
            point |= {name: size * random.uniform(-1, 1) for name in (*rule.weights, *rule.means)}
            factor = [[size * random.uniform(-0.5, 0.5) for _ in rule.weights] for _ in rule.weights]
            point |= {rule.covariance(i, j): sum(map(mul, factor[i], factor[j])) for i, j in rule.pairs}
            points.append({symbol.name: value for symbol, value in point.items()})
        return points

    def check_definitions(self, module: ModuleType, seed: int) -> Sequence["CheckRow"]:
        from derive.moments.definitions import check_definitions

        return check_definitions(self.rule, module, self.check_points(seed)[:2], seed)


def _closed(derive: Callable[..., Expr], *indices: int) -> Callable[[object], Form]:
    return lambda given: ClosedForm(derive(*indices))


def _form(derive: Callable[..., Form], *arguments: object) -> Callable[[object], Form]:
    return lambda given: derive(*arguments)
