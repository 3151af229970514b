"""Averages of products over jointly Gaussian fields."""

from derive.gaussian.engine import average, explained_average
from derive.gaussian.measure import Gaussian

__all__ = ["Gaussian", "average", "explained_average"]
