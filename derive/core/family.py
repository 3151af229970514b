"""What a family of models provides: named quantities, and a numeric program with its definitions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, Any

from sympy import Expr, Symbol

from derive.core.domains import Domains
from derive.core.forms import Form, Given, Step
from derive.core.model_file import ModelFile

if TYPE_CHECKING:
    from codegen.check import CheckRow
    from codegen.program import Program


@dataclass(frozen=True)
class Quantity:
    """A named result of a model. Nothing is derived until `derive` is called.

    `derive(given)` sees the user's assignments, so that it can apply those that change the problem:
    ties to a variable that it optimises, order parameters held fixed, a rate that is infinite. It may
    leave all others unapplied, for the verbs substitute them afterwards. A parameter that will get its
    value later, as in a sweep, is assigned to itself.
    """

    name: str
    latex: str
    definition: str
    derive: Callable[[Given], Form]
    steps: Callable[[], Sequence[Step]] = tuple
    #: Shown when no quantity is named.
    headline: bool = False
    #: The parameters that it optimises or solves for. Assignments to them are ignored.
    varies: tuple[Symbol, ...] = ()


class Family(ABC):
    """One model of a family. The constructor validates the file and derives nothing."""

    #: Every name that may be assigned, with its domain.
    domains: Domains
    #: Values of parameters that were not given, used only where a number is needed.
    defaults: Mapping[Symbol, Expr] = {}

    def __init__(self, file: ModelFile) -> None:
        self.file = file

    @property
    def fingerprint(self) -> str:
        """Equal for models that derive the same things; part of every cache key."""
        return repr(self.file.content)

    @abstractmethod
    def quantities(self) -> Sequence[Quantity]: ...

    @abstractmethod
    def program(self) -> "Program":
        """The functions of the generated module."""

    @abstractmethod
    def check_points(self, seed: int) -> Sequence[Mapping[str, Any]]:
        """Keywords at which the module is compared with mpmath: generic ones, tails, near-singular states."""

    @abstractmethod
    def check_definitions(self, module: ModuleType, seed: int) -> Sequence["CheckRow"]:
        """The module against the defining integrals, computed with none of the identities."""
