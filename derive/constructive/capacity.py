"""The largest load that an algorithm stores with K units, and how it grows with K."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import islice
from math import log
from typing import NamedTuple

import numpy as np

from derive.constructive.algorithms import Algorithm, Unit
from derive.constructive.units import Units
from derive.core.errors import InputError, NoSolution
from derive.numeric.progress import progress

MAX_UNITS = 1_000_000
#: Patterns per input. The replica solver is tested up to here.
MAX_LOAD = 1e8
TOLERANCE = 1e-11
#: About as many constructions as one capacity takes. It only scales the progress bar.
USUAL_PASSES = 12
#: An exponent is fitted to this many sizes, within this factor of K.
WINDOW = (5, 1.25)
LEAST_FOR_EXPONENT = 20


class Exponent(NamedTuple):
    """n at K, and where its tangent in 1/K meets 1/K = 0."""

    local: float
    extrapolated: float


@dataclass(frozen=True)
class Network:
    """The first `size` units built at a load, of which `last` are the closing ones."""

    load: float
    size: int
    last: tuple[Unit, ...]
    complete: bool


@dataclass(frozen=True)
class Construction:
    algorithm: Algorithm
    units: Units
    minority: float

    def build(self, load: float) -> Iterator[Unit]:
        return self.algorithm.build(self.units, load, self.minority)

    def network(self, load: float, budget: int) -> Network:
        units = self.build(load)
        tail = deque(enumerate(islice(units, budget), 1), maxlen=self.algorithm.closing)
        return Network(load, tail[-1][0], tuple(unit for _, unit in tail), next(units, None) is None)

    def saturation(self, unit: Unit) -> float:
        return unit.load / self.units.capacity(unit.minority)

    def excess(self, network: Network, K: int) -> float:
        """Positive if K units are too few. It passes 0 as the fullest closing unit reaches its capacity."""
        fullest = max(map(self.saturation, network.last))
        if network.complete:
            return network.size - K + min(fullest - 1, 0)
        return log(fullest) if fullest > 1 - 1e-6 else 1.0

    def at_capacity(self, K: int) -> Network:
        if K > MAX_UNITS:
            raise InputError(f"K is past the limit of {MAX_UNITS:,}.")
        network = _fullest_network(self, K)
        if network.size == K - 1 and (K == 2 or network.last[-1].paired):
            cause = "both kinds of error need a unit" if K == 2 else "equal errors make it add units in pairs"
            raise InputError(
                f"{self.algorithm.description} builds no network of K={K}, as {cause}. "
                f"It builds K={K - 1} and K={K + 1}."
            )
        return network

    def capacity(self, K: int) -> float:
        return self.at_capacity(K).load / K

    def last_bias(self, K: int) -> float:
        return max(self.at_capacity(K).last, key=self.saturation).minority

    def exponent(self, K: int) -> Exponent:
        """n in capacity ∝ (log K)^n."""
        return _power_of_log(self.capacity, K)

    def bias_exponent(self, K: int) -> Exponent:
        """l − 1 in last_bias ∝ 1/(K (log K)^l), which tends to n."""
        return _power_of_log(lambda size: 1 / (size * log(size) * self.last_bias(size)), K)


@lru_cache(maxsize=1024)
def _fullest_network(construction: Construction, K: int) -> Network:
    """Scales the load until about K units are built, then brackets the root, for the excess can jump."""
    from scipy.optimize import brentq

    fitting: list[Network] = []
    with progress("capacity", USUAL_PASSES) as report:

        @cache
        def excess(load: float) -> float:
            report(min(excess.cache_info().currsize + 3, USUAL_PASSES - 1))
            network = construction.network(load, K)
            fitting.extend([network] * network.complete)
            return construction.excess(network, K)

        load, step = _estimate(construction, K), 1 + 1 / K
        too_high = excess(load) > 0
        while (excess(other := load / step if too_high else load * step) > 0) == too_high:
            load, step = other, step**2
            if step > 1e12:
                raise NoSolution("the number of units does not change with the load.")
        root = brentq(excess, load, other, xtol=TOLERANCE * load, maxiter=200)
        excess(root * (1 - 2 * TOLERANCE))
    return min(fitting, key=lambda network: abs(network.load - root))


def _estimate(construction: Construction, K: int) -> float:
    load = K * construction.units.capacity(construction.minority)
    for _ in range(8):
        size = construction.network(load, 2 * K).size
        if abs(size - K) <= 1:
            break
        load *= K / size
    return load


def _power_of_log(value: Callable[[int], float], K: int) -> Exponent:
    """n in value ∝ (log K)^n, from a parabola in log log K through odd sizes, which all algorithms build."""
    if K < LEAST_FOR_EXPONENT:
        raise InputError(f"an exponent needs K of at least {LEAST_FOR_EXPONENT}.")
    count, factor = WINDOW
    sizes = sorted({int(size) | 1 for size in np.geomspace(K / factor, K * factor, count)}, reverse=True)
    with progress("exponent", len(sizes)) as report:
        values = []
        for size in sizes:
            values.append(value(size))
            report(len(values))
    bend, slope, _ = np.polyfit(np.log(np.log(sizes) / log(K)), np.log(values), 2).tolist()
    return Exponent(slope, slope + 2 * bend / log(K))
