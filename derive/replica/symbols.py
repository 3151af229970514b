"""The names of the subject."""

from sympy import Symbol, symbols

alpha, kappa, m_o, m_i, temperature, margin = symbols("alpha kappa m_o m_i temperature margin")
theta, M, x, v, y, Q, Q_hat = symbols("theta M x v y Q Q_hat")
#: The inputs' deviation √(1 − m_i²), and τ = (κ + ζθ)/√(1 − m_i²) for the target ζ (3.19).
deviation, tau = symbols("deviation tau")
#: The mean and the variance of the innermost level's field.
mu, Delta = symbols("mu Delta")
#: A pattern's margin less κ, and the field that it would have if it were not learnt, less κ too.
excess, h = symbols("excess h")
#: The standard normal variables of the Parisi levels, from the outermost in.
FIELDS: tuple[Symbol, ...] = symbols("t z z1 z2 z3")
