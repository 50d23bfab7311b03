"""Muon evens out the singular values of each matrix's step. Where does that beat Adam?"""

import matplotlib.pyplot as plt

import descentlab as dl

PROBLEMS = ["matrix-regression", "factorization", "deep-linear", "spirals"]

figure, panels = plt.subplots(2, 2, figsize=(11, 8), layout="constrained")
for name, axes in zip(PROBLEMS, panels.flat, strict=True):
    race = dl.compare(dl.load(name), ["muon", "adam"], "cosine", 300, tolerance=1e-6, trials=128)
    leaders = race.leaderboard.query("rank == 1")["optimizer"]
    muon = race.speedups.set_index("optimizer").loc["muon"]
    print(
        f"{name}: {'a tie' if len(leaders) > 1 else f'{leaders[0]} wins'}. Muon's speed-up over "
        f"Adam is {muon.speedup:.2f}, from {muon.low:.2f} to {muon.high:.2f}."
    )
    race.plot(ax=axes)
    axes.set_title(name, loc="left")
figure.savefig("muon-against-adam.png")
