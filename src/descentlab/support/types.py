"""Names for the kinds of value that pass between layers."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from jax import Array as JaxArray
    from pandas import DataFrame
else:  # an annotation must not cost the import
    JaxArray, DataFrame = type("JaxArray", (), {}), type("DataFrame", (), {})

Floats: TypeAlias = NDArray[np.floating]
Integers: TypeAlias = NDArray[np.integer]
Mask: TypeAlias = NDArray[np.bool_]

#: A NumPy array, a JAX array or a JAX tracer.
Array: TypeAlias = NDArray[Any] | JaxArray
#: One number, which may be traced.
Scalar: TypeAlias = float | Array
#: Arrays nested in tuples, lists and dicts.
PyTree: TypeAlias = Scalar | Sequence["PyTree"] | Mapping[str, "PyTree"] | None
#: The parameters of one problem, whatever their structure: a run gives back what it was given.
Params = TypeVar("Params")

#: A path, the name of a built-in table, or a DataFrame.
TableLike: TypeAlias = str | os.PathLike[str] | DataFrame
#: One mark for a missing value, or several.
Marks: TypeAlias = str | float | Iterable[str | float]

EPSILON = float(np.finfo(float).eps)
#: In `A | OrNetwork`: for softmax or `hidden=`, the network's kind of A. A checker cannot tell
#: which from the arguments, and with a plain union it would refuse whatever only A has.
OrNetwork: TypeAlias = Any
