"""Optax in benchopt: compiled once for each optimiser, and run on between measurements."""

from functools import partial
from typing import ClassVar

import jax
import numpy as np
import optax
from benchopt import BaseSolver
from benchopt.stopping_criterion import NoCriterion
from optax_peer import COSTS, OPTIMIZERS

jax.config.update("jax_enable_x64", True)

STEPS_BETWEEN = 20


@partial(jax.jit, static_argnums=0)
def advance(name, rate, carry, X, y):
    optimizer = OPTIMIZERS[name](rate)

    def step(_, carry):
        theta, state = carry
        updates, state = optimizer.update(jax.grad(COSTS["squared"])(theta, X, y), state)
        return optax.apply_updates(theta, updates), state

    return jax.lax.fori_loop(0, STEPS_BETWEEN, step, carry)


class Solver(BaseSolver):
    name = "optax"
    parameters: ClassVar = {"method": list(OPTIMIZERS), "rate": np.geomspace(1e-4, 1, 8).tolist()}
    sampling_strategy = "callback"
    stopping_criterion = NoCriterion(strategy="callback")

    def set_objective(self, X, y):
        self.X, self.y = jax.device_put((X, y))

    def get_next(self, calls):
        return calls + 1

    def run(self, callback):
        start = np.zeros(self.X.shape[1])
        self.carry = start, OPTIMIZERS[self.method](self.rate).init(start)
        while callback():
            self.carry = advance(self.method, self.rate, self.carry, self.X, self.y)

    def get_result(self):
        return {"theta": np.asarray(self.carry[0])}
