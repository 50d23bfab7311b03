"""Exact solvers, on plain arrays."""
