"""Why is the error squared, and when should it not be?"""

import matplotlib.pyplot as plt

import descentlab as dl

TRUE_SLOPE = 2
fits = {loss: dl.solve(dl.load("outliers", loss=loss)) for loss in ("squared", "absolute", "huber")}
x, y = fits["squared"].problem.sample()

figure, axes = plt.subplots(layout="constrained")
axes.plot(x, y, "o", color="grey", label="rows")
for (loss, fit), style in zip(fits.items(), ("-", "--", ":"), strict=True):
    axes.plot(x, fit.predict(x), style, linewidth=2, label=loss)
axes.set(xlabel="x", ylabel="y", title="Three losses, and six outliers")
axes.legend()
figure.savefig("losses-under-outliers.png")

misses = {loss: abs(fit.coefficients["x"] - TRUE_SLOPE) for loss, fit in fits.items()}
print("The slope is off by", ", ".join(f"{miss:.2f} ({loss})" for loss, miss in misses.items()))
print(f"The outliers pull hardest on the {max(misses, key=misses.get)} loss.")
