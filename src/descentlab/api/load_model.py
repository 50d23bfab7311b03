"""`load_model`: a saved model."""

from descentlab.models.linear.building import restored
from descentlab.models.linear.fit import Fit
from descentlab.support.files import PathLike


def load_model(path: PathLike) -> Fit:
    """A model that `Fit.save` or `descentlab fit --save` wrote."""
    return Fit(*restored(path))
