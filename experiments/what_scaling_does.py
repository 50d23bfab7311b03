"""How much does standardising the features help gradient descent?"""

import descentlab as dl

for scale in ("none", "standard"):
    problem = dl.load("students", features=["reading score"], scale=scale)
    run = dl.train(problem, "gd")
    condition = problem.eigenvalues[0] / problem.eigenvalues[-1]
    print(f"scale={scale}: condition number {condition:,.0f}, best rate {run.learning_rate:.3g}.")
    print(" ", run.verdict)
    run.plot("paths").savefig(f"scaling-{scale}.png")
