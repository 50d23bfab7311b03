"""Questions answered with many runs, or with theory."""
