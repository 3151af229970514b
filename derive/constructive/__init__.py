"""Capacities of networks that are grown from perceptrons, one unit at a time."""
