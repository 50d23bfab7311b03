"""Tuning, ranking and the verdict; sweeps and suites."""
