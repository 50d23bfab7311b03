"""Lesson B's six points: what is the best line, and does gradient descent find it?"""

import descentlab as dl

problem = dl.load("six-points", scale="none")
exact = dl.solve(problem)
run = dl.train(problem, "gd", steps=2000)

print(f"Exact:   a = {exact.coefficients['x']:.6f}, b = {exact.intercept:.6f}")
print(f"Descent: a = {run.coefficients['x']:.6f}, b = {run.intercept:.6f}. {run.verdict}")
print(f"The summed squared error is {2 * problem.n_rows * exact.cost:.6f}.")
exact.plot().savefig("lesson-b.png")
