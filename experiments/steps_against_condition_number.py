"""Theory says that gradient descent needs steps in proportion to κ, and momentum to √κ. Do they?"""

import matplotlib.pyplot as plt
import numpy as np

import descentlab as dl

conditions = np.array([10, 30, 100, 300, 1000, 3000])
steps = {"gd": [], "momentum": []}
for condition in conditions:
    race = dl.compare(
        dl.load("quadratic", condition=condition), list(steps), "constant", 10 * condition
    )
    for row in race.leaderboard.itertuples():
        steps[row.optimizer].append(row.steps_to_tolerance)

# The gap shrinks by about e⁴ every κ steps, or every √κ.
theory = {"κ": conditions, "√κ": np.sqrt(conditions)}
figure, axes = plt.subplots(layout="constrained")
for (name, counts), (law, scale), marker in zip(steps.items(), theory.items(), "os", strict=True):
    [line] = axes.loglog(conditions, counts, marker, label=f"{name}, tuned")
    axes.loglog(
        conditions, scale * np.log(1e10) / 4, color=line.get_color(), label=f"theory: {law}"
    )
    power = np.polyfit(np.log(conditions), np.log(counts), 1)[0]
    print(f"{name}: steps grow as κ^{power:.2f}, where theory says {law}.")
axes.set(xlabel="condition number κ", ylabel="steps to a gap of 1e-10")
axes.legend()
figure.savefig("steps-against-condition-number.png")
