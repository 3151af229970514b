"""The float64 module against mpmath."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CheckRow:
    """The worst error of one output over all points of one check."""

    subject: str
    against: str
    error: float
    tolerance: float
    points: int

    @property
    def passed(self) -> bool:
        return self.error <= self.tolerance
