"""What happens when the rate is too small, about right, and just too large?"""

import descentlab as dl

problem = dl.load("students", features=["reading score", "writing score"])
limit = 2 / problem.eigenvalues[0]
grid = dl.sweep(problem, "gd", learning_rates=[0.01 * limit, 0.95 * limit, 1.01 * limit], steps=400)

print(f"Gradient descent is stable below a rate of {limit:.4f}.")
for trial in grid.table.itertuples():
    print(
        f"At {trial.learning_rate:.4f} it is {trial.status}, with a gap of {trial.final_gap:.2g}."
    )
grid.plot("gap").savefig("overshoot-or-crawl.png")
