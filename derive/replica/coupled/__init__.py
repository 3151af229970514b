"""Two consecutive perceptrons: the first is trained and frozen, and its margins set the task of the second.

The replica-symmetric theory at zero temperature, after Appendix 4.A of West's thesis.
"""
