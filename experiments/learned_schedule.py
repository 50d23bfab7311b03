"""How good can plain gradient descent get, if every step has a rate of its own?"""

import numpy as np

import descentlab as dl

rng = np.random.default_rng(0)
rows, features = 1000, 200
directions = np.linalg.qr(rng.normal(size=(rows, features)))[0]
X = directions * np.sqrt(rows * np.geomspace(1, 0.01, features))
y = X @ rng.normal(size=features) + 0.1 * rng.normal(size=rows)

learned = dl.learn_schedule(dl.regression(X, y, scale="none", intercept=False), steps=32)
print(learned)
learned.plot("gap").savefig("learned-gap.png")
learned.plot("schedules").savefig("learned-rates.png")
