"""A trained network in the data's own units."""

from typing import NamedTuple

import numpy as np

from descentlab.maths.network import Layers, outputs
from descentlab.models.common.design import Design
from descentlab.support.types import Floats

#: Rows go through the layers about this many numbers at a time.
PIECE_SIZE = 2**22


class Network(NamedTuple):
    #: What is taken from the features first: a round point near any that are far from zero.
    centre: Floats
    layers: Layers
    cost: float = np.nan

    def scores(self, design: Design, columns: Floats) -> Floats:
        """For rows of the design's columns: a number each or, under softmax, one for each class."""
        widest = max(max(layer["w"].shape) for layer in self.layers)
        pieces = np.array_split(columns, len(columns) * widest // PIECE_SIZE + 1)
        with np.errstate(over="ignore", invalid="ignore"):
            scores = np.concatenate(
                [outputs(self.layers, design.encoding.expand(own) - self.centre) for own in pieces]
            )
        return scores if design.settings.loss_fn.has_score_per_class else scores[:, 0]
