"""Names for the array types that pass between packages."""

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Int8s = NDArray[np.int8]
Ints = NDArray[np.int32]
Indices = NDArray[np.intp]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Labels = NDArray[np.str_]
