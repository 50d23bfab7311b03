"""An optimiser playground on JAX and optax, where every run is measured against the truth.

>>> import descentlab as dl
>>> race = dl.compare(dl.load("students"))
>>> race.leaderboard

The public names are listed in `__init__.pyi`. Each is imported on first use, so that an exact fit
never pays for importing JAX.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.1.0"
