"""`load_model`: a saved model."""

from descentlab.models.building import restored
from descentlab.models.linear.fit import Fit
from descentlab.support.files import PathLike
from descentlab.support.types import OrNetwork


def load_model(path: PathLike) -> Fit | OrNetwork:
    """A model that `Fit.save` or `descentlab fit --save` wrote."""
    return restored(path)
