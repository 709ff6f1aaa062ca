"""Branch and bound on a cell's box, to find where bounds alone rule out the forbidden classes."""

import numpy as np

from ...core.arrays import Array, Mask
from ...logic.box import Box
from ...models.network import Network
from ..bounds import Relaxation
from .cells import Cell

_BOXES_AT_A_TIME = 64
_LEAST_MARGIN = 1e-9
_HALVINGS_PER_FEATURE = 8
_FEW_UNITS, _UNITS_PER_FEATURE = 12, 100


class Halving:
    """Holds the boxes that are still `open`, each with the number of halvings that made it.

    The network must have a score for each class.
    """

    def __init__(self, network: Network, cell: Cell, is_allowed: Mask) -> None:
        self._network, self._cuts = network, cell.cuts
        self.open = [(cell.box, 0)]
        free, classes = int(cell.box.free.sum()), np.eye(len(is_allowed))
        self._deepest = _HALVINGS_PER_FEATURE * free
        # A box with few undecided units is left to the region walk. In few dimensions even many
        # planes make few regions, so more units count as few there.
        few_units = _FEW_UNITS + _UNITS_PER_FEATURE / max(1, free)
        self._few_units = few_units if network.is_piecewise_linear else 0
        # For each forbidden class, the weights of each allowed class's margin over it.
        self._margin_weights = classes[is_allowed][None] - classes[~is_allowed][:, None]

    def advance(self) -> tuple[int, Array, list[Cell]]:
        """Bound a batch of open boxes, and halve those that stay unsettled.

        Return the number settled, the centres of the others, and those not worth halving as cells.
        """
        boxes, depths = zip(*self.open[-_BOXES_AT_A_TIME:], strict=True)
        del self.open[-_BOXES_AT_A_TIME:]
        low, high = np.array(boxes).transpose(1, 0, 2)
        relaxation = Relaxation(self._network, low, high)
        targets = self._margin_weights.reshape(-1, self._margin_weights.shape[2])
        bound = relaxation.bound(np.broadcast_to(targets, (len(low), *targets.shape)))
        margins = bound.least.reshape(len(low), *self._margin_weights.shape[:2])
        is_settled = (margins.max(axis=2, initial=-np.inf) > _LEAST_MARGIN).all(axis=1)
        weights, constants = self._cuts[:, :-1].T, self._cuts[:, -1]
        highest_cuts = relaxation.centre @ weights + relaxation.radius @ np.abs(weights) + constants
        is_settled |= (highest_cuts < 0).any(axis=1)
        branch_scores = relaxation.looseness(
            bound, (bound.least <= _LEAST_MARGIN).astype(np.float64)
        )
        # The tiny term breaks ties in favour of axes that still have width.
        axes = (branch_scores + 1e-300 * (high > low)).argmax(axis=1)
        undecided = relaxation.undecided
        unsplit = []
        for at in np.flatnonzero(~is_settled).tolist():
            if undecided[at] <= self._few_units or depths[at] >= self._deepest:
                unsplit.append(Cell(boxes[at], self._cuts))
                continue
            lower, upper = Box(low[at], high[at].copy()), Box(low[at].copy(), high[at])
            lower.high[axes[at]] = upper.low[axes[at]] = relaxation.centre[at, axes[at]]
            self.open += [(lower, depths[at] + 1), (upper, depths[at] + 1)]
        return int(is_settled.sum()), relaxation.centre[~is_settled], unsplit
