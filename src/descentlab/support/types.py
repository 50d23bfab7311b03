"""Names for the kinds of value that pass between layers."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from jax import Array as JaxArray
    from pandas import DataFrame
else:  # an annotation must not cost the import
    JaxArray, DataFrame = type("JaxArray", (), {}), type("DataFrame", (), {})

type Floats = NDArray[np.float64]
type Integers = NDArray[np.integer]
type Mask = NDArray[np.bool_]

#: A NumPy array, a JAX array or a JAX tracer.
type Array = NDArray[Any] | JaxArray
#: One number, which may be traced.
type Scalar = float | Array
#: Arrays nested in tuples, lists and dicts.
type PyTree = Scalar | Sequence[PyTree] | Mapping[str, PyTree] | None

#: A path, the name of a built-in table, or a DataFrame.
type TableLike = str | os.PathLike[str] | DataFrame
#: One mark for a missing value, or several.
type Marks = str | float | Iterable[str | float]

EPSILON = float(np.finfo(float).eps)
#: In `A | OrNetwork`: for softmax or `hidden=`, the network's kind of A. A checker cannot tell
#: which from the arguments, and with a plain union it would refuse whatever only A has.
type OrNetwork = Any
