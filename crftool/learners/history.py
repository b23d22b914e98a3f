"""What L-BFGS remembers of the curvature, and the direction that follows from it.

The vectors are far larger than the cache, so the usual two loops would spend longer on them than the
gradient takes. The compact form (Byrd, Nocedal and Schnabel, 1994) reads the history only twice: once for
all inner products, and once to combine it.
"""

import numpy as np

from crftool.arrays import Doubles, Floats, zeros
from crftool.kernels.learning.lbfgs import combine, inner_products
from crftool.objective.sweeps import Sweeper


def history_length(size: int) -> int:
    """A long history saves passes, and costs little while it is small."""
    return min(max((1 << 23) // max(size, 1), 5), 20)


class History:
    """The last steps s and changes of gradient y, each pair in a slot, with their inner products.

    `scale` is the diagonal from which the inverse Hessian is built up. Products of y are weighted by it.
    """

    def __init__(self, scale: Floats, sweep: Sweeper) -> None:
        self._scale, self._sweep = scale, sweep
        self._length = length = history_length(len(scale))
        self._vectors = zeros(2 * length * len(scale))
        self._order: list[int] = []  # the slots in use, oldest first
        self._touched = 0  # the slots that have ever been
        self._sy, self._yy = np.zeros((2, length, length))
        self._s_slope, self._y_slope = np.zeros((2, length))

    @property
    def is_empty(self) -> bool:
        return not self._order

    def forget(self) -> None:
        self._order.clear()

    def pair(self, slot: int) -> tuple[Floats, Floats]:
        s, y = self._vectors.reshape(self._length, 2, -1)[slot]
        return s, y

    def propose(self, slope: Floats, gradient: Floats) -> int:
        """Put the search direction and the gradient in a slot, and return the slot."""
        factors = self._factors().astype(np.float32)
        free = [slot for slot in range(self._length) if slot not in self._order]
        slot = free[0] if free else self._order.pop(0)
        self._sweep.by_bounds(combine, self._vectors, factors, self._scale, slope, gradient, *self.pair(slot))
        self._touched = max(self._touched, slot + 1)
        return slot

    def accept(self, slot: int, slope: Floats) -> None:
        """Take in the pair that now fills the slot. `slope` is the one at the end of its step."""
        _, y = self.pair(slot)

        def products_of_part(begin: int, end: int) -> Doubles:
            out = np.zeros(4 * self._length)
            inner_products(begin, end, self._vectors, self._touched, self._scale, slope, y, out)
            return out

        products = np.sum(self._sweep.by_bounds(products_of_part), axis=0)
        self._s_slope, sy, self._y_slope, yy = products.reshape(-1, 4).T
        self._sy[:, slot] = sy
        self._yy[:, slot] = self._yy[slot, :] = yy
        if sy[slot] > 1e-10 * yy[slot] > 0:  # the function curved upwards along the step
            self._order.append(slot)

    def _factors(self) -> Doubles:
        """The direction's share of each s, of each y, and of the slope, as `combine` takes them."""
        order = self._order
        of_pairs = np.zeros((self._touched, 2))
        if self.is_empty:
            return np.append(of_pairs, -1.0)
        upper = np.triu(self._sy[np.ix_(order, order)])
        yy = self._yy[np.ix_(order, order)]
        gamma = upper[-1, -1] / yy[-1, -1]
        middle = np.diag(upper.diagonal()) + gamma * yy
        b = np.linalg.solve(upper, self._s_slope[order])
        of_pairs[order, 0] = np.linalg.solve(upper.T, gamma * self._y_slope[order] - middle @ b)
        of_pairs[order, 1] = gamma * b
        return np.append(of_pairs, -gamma)
