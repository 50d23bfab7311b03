"""Pure functions: the model and its costs, derivatives by hand, exact solvers, theory."""
