"""A small neural network, as a pure function of its layers.

A layer is a dict: its weights "w", with a row for each input and a column for each output, and its
biases "b". With just one layer this is a linear model, and under softmax it is softmax regression.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from descentlab.support.types import Array

type Layers = list[dict[str, Array]]


def relu(x: Array) -> Array:
    """max(x, 0)"""
    return x.__array_namespace__().where(x <= 0, 0, x)


def outputs(layers: Layers, X: Array) -> Array:
    """h ← relu(hW + b) through each hidden layer, from h = X; and then hW + b"""
    for layer in layers[:-1]:
        X = relu(X @ layer["w"] + layer["b"])
    return X @ layers[-1]["w"] + layers[-1].get("b", 0)


def random_layers(sizes: Sequence[int], rng: np.random.Generator) -> Layers:
    """A variance of 2 over the inputs keeps a signal's size through relu (He and others, 2015).

    The last layer is ten times smaller, so that the first predictions are near a constant.
    """
    layers: Layers = [
        {"w": rng.normal(0, np.sqrt(2 / max(inputs, 1)), (inputs, width)), "b": np.zeros(width)}
        for inputs, width in pairwise(sizes)
    ]
    layers[-1]["w"] /= 10
    return layers
