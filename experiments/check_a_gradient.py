"""Lesson B's derivative vanishes at the optimum. Does that make it right?"""

import matplotlib.pyplot as plt
import numpy as np

import descentlab as dl

x, y = np.array([2, 3, 4, 5, 7, 9]), np.array([20, 30, 40, 55, 77, 89])


def summed_error(a, b, x, y):
    return np.sum((y - a * x - b) ** 2)


def as_printed(a, b, x, y):
    return np.sum(2 * (y - a * x - b) * -a), np.sum(2 * (y - a * x - b) * -1)


def corrected(a, b, x, y):
    return np.sum(2 * (y - a * x - b) * -x), np.sum(2 * (y - a * x - b) * -1)


fit = dl.solve(dl.regression(x, y))
slopes = np.linspace(0, 15, 100)
figure, axes = plt.subplots(layout="constrained")
for gradient, style in [(corrected, "-"), (as_printed, "--")]:
    print(dl.check_gradient(gradient, cost=summed_error), end="\n\n")
    axes.plot(
        slopes,
        [gradient(a, fit.intercept, x, y)[0] for a in slopes],
        style,
        label=gradient.__name__,
    )
axes.plot(fit.coefficients, [0], "ko", label="the optimum, where both are zero")
axes.set(xlabel="a", ylabel="∂E/∂a", title="A check at the optimum alone passes a wrong gradient")
axes.legend()
figure.savefig("check-a-gradient.png")
