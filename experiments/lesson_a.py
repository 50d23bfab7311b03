"""Lesson A's two runs on exam scores: both curves look flat, but have they converged?

Usage: lesson_a.py [StudentsPerformance.csv]. Without the file, the synthetic students stand in.
"""

import sys

import descentlab as dl

data = sys.argv[1] if len(sys.argv) > 1 else "students"

one = dl.load(data, "math score", ["reading score"], scale="none")
two = dl.load(data, "math score", ["reading score", "writing score"])
runs = {
    "one-feature": dl.train(one, "gd", learning_rate=0.0001, steps=2000),
    "two-features": dl.train(two, "gd", learning_rate=0.01, steps=1000),
}
for name, run in runs.items():
    exact = dl.solve(run.problem)
    print(f"{name}: reached θ = {run.params}, where the optimum is {exact.params}.")
    print(" ", run.verdict, *run.advice)
    run.plot("fit").savefig(f"lesson-a-{name}.png")
runs["one-feature"].plot("paths").savefig("lesson-a-path.png")
