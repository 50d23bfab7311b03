"""`load_model`: a saved model."""

from descentlab.models.building import restored
from descentlab.models.linear.fit import Fit
from descentlab.models.network.fit import NetworkFit
from descentlab.support.files import PathLike


def load_model(path: PathLike) -> Fit | NetworkFit:
    """A model that `Fit.save` or `descentlab fit --save` wrote."""
    return restored(path)
