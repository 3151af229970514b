"""Saddle points in float64, from the parameters alone."""
