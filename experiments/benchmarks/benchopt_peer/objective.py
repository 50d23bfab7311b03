import numpy as np
from benchopt import BaseObjective


class Objective(BaseObjective):
    name = "least squares"

    def set_data(self, X, y):
        self.X, self.y = X, y

    def get_objective(self):
        return {"X": self.X, "y": self.y}

    def evaluate_result(self, theta):
        return {"value": np.mean((self.X @ theta - self.y) ** 2) / 2}

    def get_one_result(self):
        return {"theta": np.zeros(self.X.shape[1])}
