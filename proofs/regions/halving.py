"""Branch and bound on a cell's box: where can bounds alone rule out the forbidden classes?"""

import numpy as np

from ...core.arrays import Array, Mask
from ...logic.box import Box
from ...models.layers import Network
from ..bounds import Relaxation
from .cells import Cell

_BOXES_AT_A_TIME = 64
_MARGIN = 1e-9
_HALVINGS_PER_FEATURE = 8
_FEW_UNITS, _UNITS_PER_FEATURE = 12, 100


class Halving:
    """The network has a score for each class."""

    def __init__(self, network: Network, cell: Cell, is_allowed: Mask) -> None:
        self._network, self._cuts = network, cell.cuts
        self.open = [(cell.box, 0)]
        free, classes = int(cell.box.free.sum()), np.eye(len(is_allowed))
        self._deepest = _HALVINGS_PER_FEATURE * free
        # In few dimensions, many planes make few regions.
        few_units = _FEW_UNITS + _UNITS_PER_FEATURE / max(1, free)
        self._few_units = few_units if network.is_piecewise_linear else 0
        # For each forbidden class, how far each allowed one is ahead of it.
        self._leads = classes[is_allowed][None] - classes[~is_allowed][:, None]

    def advance(self) -> tuple[int, Array, list[Cell]]:
        """How many boxes were settled, the centres of the others, and those not worth halving."""
        boxes, depths = zip(*self.open[-_BOXES_AT_A_TIME:], strict=True)
        del self.open[-_BOXES_AT_A_TIME:]
        low, high = np.array(boxes).transpose(1, 0, 2)
        relaxation = Relaxation(self._network, low, high)
        targets = self._leads.reshape(-1, self._leads.shape[2])
        bound = relaxation.bound(np.broadcast_to(targets, (len(low), *targets.shape)))
        leads = bound.least.reshape(len(low), *self._leads.shape[:2])
        is_settled = (leads.max(axis=2, initial=-np.inf) > _MARGIN).all(axis=1)
        weights, constants = self._cuts[:, :-1].T, self._cuts[:, -1]
        reach = relaxation.centre @ weights + relaxation.radius @ np.abs(weights) + constants
        is_settled |= (reach < 0).any(axis=1)
        blame = relaxation.looseness(bound, (bound.least <= _MARGIN).astype(np.float64))
        axes = (blame + 1e-300 * (high > low)).argmax(axis=1)
        undecided = relaxation.undecided
        left = []
        for at in np.flatnonzero(~is_settled).tolist():
            if undecided[at] <= self._few_units or depths[at] >= self._deepest:
                left.append(Cell(boxes[at], self._cuts))
                continue
            lower, upper = Box(low[at], high[at].copy()), Box(low[at].copy(), high[at])
            lower.high[axes[at]] = upper.low[axes[at]] = relaxation.centre[at, axes[at]]
            self.open += [(lower, depths[at] + 1), (upper, depths[at] + 1)]
        return int(is_settled.sum()), relaxation.centre[~is_settled], left
