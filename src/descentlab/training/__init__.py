"""The optimiser and schedule tables, and the one loop that runs them."""
