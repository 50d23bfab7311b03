"""Which matters more on exam scores: the optimiser or the schedule?"""

import descentlab as dl

race = dl.compare(dl.load("students"), schedules=["constant", "linear", "cosine", "warmup-cosine"])
steps = race.leaderboard.pivot(index="optimizer", columns="schedule", values="steps_to_tolerance")

print(steps.to_string(), race.verdict, sep="\n\n")
by_optimizer = (steps.max() / steps.min()).median()
by_schedule = (steps.max(axis=1) / steps.min(axis=1)).median()
print(
    f"The optimiser changes the steps {by_optimizer:.1f}-fold, the schedule {by_schedule:.1f}-fold."
)
race.plot().savefig("optimizers-against-schedules.png")
