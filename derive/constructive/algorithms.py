"""The tiling-like and upstart algorithms, as the units that they build at a given load (West, 4.2 and 4.B).

Successive units are taken to be uncorrelated, so each sees random targets with a load and a bias that
the errors of the network so far determine.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from derive.constructive.units import Units

#: The two kinds of error of the network, and so the two kinds of unit: 𝒰⁺ mends OFF, and 𝒰⁻ mends ON.
OFF, ON = 0, 1


class Unit(NamedTuple):
    """`missed` and `spoilt` are its errors on the patterns that it is to mend and to leave alone.

    They are fractions of its own patterns. `remaining` are the network's errors once it is added.
    """

    role: str
    load: float
    minority: float
    missed: float
    spoilt: float
    remaining: tuple[float, ...] = ()
    #: Built together with a unit of the other kind.
    paired: bool = False

    @property
    def saturated(self) -> bool:
        return self.missed + self.spoilt > 0


@dataclass(frozen=True)
class Algorithm:
    description: str
    #: `build(units, load, minority)`. It ends when no error is left.
    build: Callable[[Units, float, float], Iterator[Unit]]
    #: How many of the last units must be within their capacity.
    closing: int


def _train(units: Units, role: str, load: float, share: float) -> Unit:
    """A unit that is to be active on this share of its patterns."""
    minority = 2 * min(share, 1 - share)
    rarer, commoner = units.errors(load, minority)
    return Unit(role, load, minority, *((rarer, commoner) if share <= 0.5 else (commoner, rarer)))


def tiling(units: Units, load: float, minority: float) -> Iterator[Unit]:
    """The output is the parity of the units. Each sees all patterns, and flips those that are still wrong."""
    error = minority / 2
    while error > 0:
        unit = _train(units, "parity", load, error)
        error = unit.missed + unit.spoilt
        yield Unit(*unit[:5], (error,))


def upstart(units: Units, load: float, minority: float, *, lean: bool, conditioned: bool) -> Iterator[Unit]:
    """Each unit overrules the network on one kind of error. The rarer target is called 1.

    Upstart III is `lean`: a unit does not see the other kind of error, and units are never paired.
    Criterion (b) is `conditioned`: it compares each kind of error relative to its class of patterns.
    """
    classes = (minority / 2, 1 - minority / 2)
    first = _train(units, "first", load, classes[OFF])
    errors = (first.missed, first.spoilt)
    yield Unit(*first[:5], errors)

    def daughter(kind: int) -> Unit:
        seen = errors[kind] + classes[1 - kind] - lean * errors[1 - kind]
        return _train(units, ("plus", "minus")[kind], load * seen, errors[kind] / seen)

    while any(errors):
        off, on = (errors[OFF] / classes[OFF], errors[ON] / classes[ON]) if conditioned else errors
        if off == on and not lean:
            pair = (daughter(OFF), daughter(ON))
            left = [unit.missed * unit.load / load for unit in pair]
            spoilt = [unit.spoilt * unit.load / load for unit in pair]
            errors = (
                _either(left[OFF], spoilt[ON], classes[OFF]),
                _either(left[ON], spoilt[OFF], classes[ON]),
            )
            yield from (Unit(*unit[:5], errors, True) for unit in pair)
            continue
        kind = ON if on > off else OFF
        unit = daughter(kind)
        # A unit that is above its capacity goes first, or its errors would undo the other's work.
        if not unit.saturated and errors[1 - kind] and (other := daughter(1 - kind)).saturated:
            kind, unit = 1 - kind, other
        missed, new = unit.missed * unit.load / load, unit.spoilt * unit.load / load
        old = errors[1 - kind]
        others = old + new if lean else _either(old, new, classes[1 - kind])
        errors = (missed, others) if kind == OFF else (others, missed)
        yield Unit(*unit[:5], errors)


def _either(first: float, second: float, whole: float) -> float:
    """The union of two independent parts of one class of patterns."""
    return first + second * (1 - first / whole)


ALGORITHMS = {
    "tiling": Algorithm("the tiling-like algorithm", tiling, 1),
    **{
        f"upstart{number}{criterion}": Algorithm(
            f"upstart {'I' * number}{criterion}",
            partial(upstart, lean=number == 3, conditioned=criterion == "b"),
            2,
        )
        for number in (2, 3)
        for criterion in "ab"
    },
}
