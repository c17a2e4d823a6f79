"""Fit a method from given rows, and list its rounds as a textbook does. Every round is the real estimator's."""
