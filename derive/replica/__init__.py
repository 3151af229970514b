"""Perceptrons that store random patterns: prior and cost → free energy → saddle point.

The modules here derive; `solver` finds the saddle points in float64. Equation numbers are those of
A. H. L. West, The Rôle of Biases in Neural Network Models (thesis, Edinburgh, 1997).
"""
