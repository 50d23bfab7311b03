"""Checking a gradient as its author wrote it, and naming the mistake."""
