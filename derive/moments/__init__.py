"""Discrete-time moments of a stochastic learning rule, and the Langevin average beside them."""
