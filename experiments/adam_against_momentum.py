"""Adam gives each parameter a rate of its own. Where does that beat momentum?"""

import matplotlib.pyplot as plt

import descentlab as dl

PROBLEMS = {
    "zipf": ("zipf", None),
    "zipf, in batches of 16": ("zipf", 16),
    "noisy-quadratic": ("noisy-quadratic", None),
    "spirals": ("spirals", None),
}

figure, panels = plt.subplots(2, 2, figsize=(11, 8), layout="constrained")
for (label, (name, size)), axes in zip(PROBLEMS.items(), panels.flat, strict=True):
    race = dl.compare(
        dl.load(name), ["adam", "momentum"], "cosine", 300, batch_size=size, trials=128
    )
    leaders = race.leaderboard.query("rank == 1")["optimizer"]
    momentum = race.speedups.set_index("optimizer").loc["momentum"]
    print(
        f"{label}: {'a tie' if len(leaders) > 1 else f'{leaders[0]} wins'}. Momentum's speed-up "
        f"over Adam is {momentum.speedup:.2f}, from {momentum.low:.2f} to {momentum.high:.2f}."
    )
    race.plot(ax=axes)
    axes.set_title(label, loc="left")
figure.savefig("adam-against-momentum.png")
