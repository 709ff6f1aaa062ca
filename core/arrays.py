"""Type names for the numpy arrays that several folders pass to each other."""

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[np.float64]
