"""Averages of products over jointly Gaussian fields."""
