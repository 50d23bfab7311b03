"""Adam scales each parameter on its own. What if the bowl's axes are not the parameters'?"""

import matplotlib.pyplot as plt
import numpy as np
from scipy.linalg import expm

import descentlab as dl

rng = np.random.default_rng(0)
aligned = np.linalg.qr(rng.normal(size=(200, 8)))[0] * np.geomspace(1, 0.03, 8)
y = aligned @ np.ones(8)
spin = np.triu(rng.normal(size=(8, 8)), 1)
amounts = [0, 0.01, 0.03, 0.1, 0.3, 1]

steps = {"momentum": [], "adam": []}
for amount in amounts:
    problem = dl.regression(
        aligned @ expm(amount * (spin - spin.T)), y, scale="none", intercept=False
    )
    for row in dl.compare(problem, list(steps), "constant").leaderboard.itertuples():
        steps[row.optimizer].append(row.steps_to_tolerance)

figure, axes = plt.subplots(layout="constrained")
for (name, counts), style in zip(steps.items(), ("o--", "s-"), strict=True):
    axes.plot(list(map(str, amounts)), counts, style, label=name)
    print(f"{name}: {counts[0]:.0f} steps when aligned, and {counts[-1]:.0f} when rotated.")
axes.set(xlabel="amount of rotation", ylabel="tuned steps to tolerance", ylim=(0, None))
axes.legend(title="the same bowl, turned")
figure.savefig("adam-under-rotation.png")
