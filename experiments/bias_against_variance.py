"""How do bias and variance trade off as the degree rises, and as ridge reins a high one in?"""

import matplotlib.pyplot as plt
import numpy as np

import descentlab as dl

rng = np.random.default_rng(0)
x, grid = np.linspace(-1, 1, 25), np.linspace(-1, 1, 200)
samples = np.sin(3 * x) + rng.normal(0, 0.4, (100, len(x)))
models = {
    "degree": {degree: {"degree": degree} for degree in range(1, 13)},
    "ridge": {ridge: {"degree": 12, "ridge": ridge} for ridge in np.logspace(-7, 1, 12)},
}

figure, panels = plt.subplots(1, 2, figsize=(10, 4), sharey=True, layout="constrained")
for axes, (setting, options) in zip(panels, models.items(), strict=True):
    fitted = np.array(
        [
            [dl.solve(dl.regression(x, y, **own)).predict(grid) for y in samples]
            for own in options.values()
        ]
    )
    bias = ((fitted.mean(axis=1) - np.sin(3 * grid)) ** 2).mean(axis=1)
    variance = fitted.var(axis=1).mean(axis=1)
    for name, values, style in [
        ("bias²", bias, "--"),
        ("variance", variance, ":"),
        ("both", bias + variance, "-"),
    ]:
        axes.semilogy(list(options), values, style, label=name)
    axes.set(xlabel=setting, xscale="log" if setting == "ridge" else "linear")
    best = (bias + variance).argmin()
    print(
        f"The best {setting} is {list(options)[best]:.3g}: bias² {bias[best]:.4f}, "
        f"variance {variance[best]:.4f}."
    )
panels[0].set_ylabel("mean squared error from the truth")
panels[0].legend()
figure.savefig("bias-against-variance.png")
