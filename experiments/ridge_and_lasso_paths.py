"""Both penalties shrink weights. Which one finds the five features that matter?"""

import descentlab as dl

problem = dl.load("sparse", lasso=0)
truth = {"x1", "x2", "x3", "x4", "x5"}
for penalty in ("ridge", "lasso"):
    path = dl.coefficient_path(problem, penalty)
    kept = [set(row.index[row != 0]) for _, row in path.weights.iterrows()]
    print(
        f"{penalty} keeps just the true features at {kept.count(truth)} of {len(kept)} strengths."
    )
    path.plot().savefig(f"{penalty}-path.png")
