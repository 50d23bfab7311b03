"""Does a small network's sharpness rise to 2/rate, and stay there, whatever the rate?"""

import matplotlib.pyplot as plt

import descentlab as dl

problem = dl.load("network")
figure, axes = plt.subplots(layout="constrained")
for rate in (0.3, 0.4, 0.5):
    table = dl.explain(problem, "gd", rate, steps=int(2000 / rate)).sharpness
    [line] = axes.plot(table["step"] * rate, table["sharpness"], label=f"rate {rate}")
    axes.axhline(2 / rate, color=line.get_color(), linestyle="--", linewidth=1)
    first, late = table["sharpness"][0], table["sharpness"][table["step"] * rate > 1000].median()
    print(f"At {rate}, the sharpness rises from {first:.2f} to {late:.2f}; 2/rate is {2 / rate:g}.")
axes.set(xlabel="step × rate", ylabel="sharpness", title="The edge of stability: dashes are 2/rate")
axes.legend()
figure.savefig("edge-of-stability.png")
