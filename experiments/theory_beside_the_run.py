"""How much of a run can be known before making it?"""

import descentlab as dl

problem = dl.load("students")
for optimizer in ("gd", "momentum", "nesterov"):
    why = dl.explain(problem, optimizer, learning_rate=0.3)
    print(
        f"{optimizer}: theory says {why.steps_needed:.0f} steps; it took "
        f"{why.run.steps_to_tolerance}."
    )
    why.plot().savefig(f"theory-{optimizer}.png")
