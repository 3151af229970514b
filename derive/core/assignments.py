"""The user's NAME=VALUE assignments, substituted into each other."""

from graphlib import CycleError, TopologicalSorter

from sympy import Expr, Symbol, nan, oo, zoo

from derive.core.calculus import free_symbols, substitute
from derive.core.errors import InputError
from derive.core.forms import Given


class Assignments(dict[Symbol, Expr]):
    """Each value in terms of unassigned names. An infinite value is a limit, so it is not substituted.

    `stated` keeps them as they were given: to an optimum in eta, `eta_theta=eta eta=1` is still a tie.
    """

    def __init__(self, stated: Given) -> None:
        super().__init__(stated)
        self.stated = dict(stated)
        uses = {symbol: () if value == symbol else free_symbols(value) for symbol, value in stated.items()}
        try:
            order = [symbol for symbol in TopologicalSorter(uses).static_order() if symbol in stated]
        except CycleError as error:
            raise InputError(f"the assignment to {error.args[1][0]} refers to itself.") from None
        for symbol in order:
            finite = {name: self[name] for name in uses[symbol] if self.get(name, oo) not in (oo, -oo)}
            self[symbol] = substitute(self[symbol], finite)
            if self[symbol].has(nan, zoo):
                raise InputError(f"{symbol}={stated[symbol]} is undefined at these values.")
