"""Gradient descent on dense networks. Only training imports Numba; predicting needs NumPy alone."""
