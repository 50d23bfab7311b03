"""Names for the kinds of value that pass between layers."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating]
Integers: TypeAlias = NDArray[np.integer]
Mask: TypeAlias = NDArray[np.bool_]

#: A NumPy array, a JAX array or a JAX tracer.
Array: TypeAlias = Any
#: Arrays nested in tuples, lists and dicts.
Tree: TypeAlias = Any
