"""Trajectories of the order parameters, and simulations of real networks beside them."""
