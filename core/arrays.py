"""Type names for the numpy arrays that several folders pass to each other."""

from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[np.float64]
Mask = npt.NDArray[np.bool_]
Indices = npt.NDArray[np.intp]
Integers = npt.NDArray[np.int64]
"""For compiled code and saved files, which need one width on every platform."""
Answers = npt.NDArray[Any]
"""What a model gives each row: the position of a class, or a regressor's number."""
