"""Exact solvers for the costs that have no closed form, each with a certificate."""
