"""The one loop, and a run of it."""
