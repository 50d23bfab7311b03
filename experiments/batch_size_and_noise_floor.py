"""At a constant rate, how does the noise floor fall as batches grow?"""

import matplotlib.pyplot as plt
import numpy as np

import descentlab as dl

problem = dl.load("students")
floors = {}
figure, axes = plt.subplots(layout="constrained")
for size in (2, 8, 32, 128):
    gaps = dl.train(problem, "gd", 0.02, steps=10_000, batch_size=size).history["gap"]
    floors[size] = gaps[5000:].mean()
    axes.semilogy(gaps.rolling(50).mean(), label=f"batches of {size}")
axes.set(xlabel="step", ylabel="gap (mean of 50 steps)", title="Each batch size has its floor")
axes.legend()
figure.savefig("batch-size-and-noise-floor.png")

power = np.polyfit(np.log(list(floors)), np.log(list(floors.values())), 1)[0]
print(
    f"The floor goes as the batch size to the power {power:.2f}. Independent draws would give −1;"
)
print("seeing every row once an epoch cancels some of the noise.")
