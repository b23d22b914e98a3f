"""The double-array trie of CRF++'s binary models.

Cell c is the pair (cells[2c], cells[2c + 1]) = (base, check). From a node with base b, byte x leads to cell
b + x + 1 and the end of a key to cell b, if that cell's check is b. An end's base is -value - 1.
"""

from crftool.base.arrays import Bytes, Flags, Ids, Offsets
from crftool.kernels.runtime.access import item, set_item, variable
from crftool.kernels.runtime.jit import inlined, kernel, light_kernel

BROKEN, NO_ROOM = -1, -2
NO_CHILD = 0  # No node has this base.
ALPHABET = 257  # the end of a key, and each byte
LOOK_BACK = 48  # Gaps are filled only among this many cells behind the last one used.


@light_kernel(lambda cells, **_: 3 * len(cells))
def read_keys(cells: Ids, ends: Offsets, owners: Ids, text: Bytes, bounds: Offsets) -> int:
    """Write the keys whose end cells are `ends` to `text` and `bounds`; return 0, BROKEN or NO_ROOM.

    Each key is spelled by climbing to the root. `owners` must be -1 for each cell, and is filled with the
    cell that has each base. Nothing in `cells` is trusted; a cycle ends in NO_ROOM.
    """
    count = len(owners)
    root = cells[0]
    size = 0
    for cell in range(1, count):
        base = item(cells, 2 * cell)
        if item(cells, 2 * cell + 1) and 0 <= base < count:
            set_item(owners, base, cell)
    for key in range(len(ends)):
        base = ends[key]
        start = size
        while base != root:
            cell = item(owners, base) if 0 <= base < count else -1
            if cell < 0:
                return BROKEN
            base = item(cells, 2 * cell + 1)
            if not 0 < cell - base < ALPHABET:
                return BROKEN
            if size == len(text):
                return NO_ROOM
            set_item(text, size, cell - base - 1)
            size += 1
        for k in range((size - start) // 2):
            text[start + k], text[size - 1 - k] = text[size - 1 - k], text[start + k]
        bounds[key + 1] = size
    return 0


@inlined
def _child(cells: Ids, base: int, code: int) -> int:
    """Return the base of the child that `code` leads to from a node with this base, or NO_CHILD."""
    cell = base + code
    if base <= 0 or 2 * cell >= len(cells) or item(cells, 2 * cell + 1) != base:
        return NO_CHILD
    return item(cells, 2 * cell)


@light_kernel(lambda values, **_: 15 * len(values))
def find_values(cells: Ids, text: Bytes, starts: Offsets, ends: Offsets, step: int, values: Offsets) -> None:
    """Set values[i] to the value of the key text[starts[i * step]:ends[i * step]], or -1 if it is no key."""
    for i in range(len(values)):
        base = variable(item(cells, 0))
        for k in range(item(starts, i * step), item(ends, i * step)):
            base = _child(cells, base, item(text, k) + 1)
        base = _child(cells, base, variable(0))
        set_item(values, i, -base - 1 if base < 0 else -1)


@kernel
def build(
    text: Bytes,
    bounds: Offsets,
    values: Offsets,
    cells: Ids,
    taken: Flags,
    pending: Offsets,
    children: Offsets,
) -> int:
    """Build the trie of distinct, sorted keys into zeroed `cells`, and return the cells needed or NO_ROOM.

    `taken` marks the bases in use. `pending` is a stack of (cell, first key, end of keys, depth), and
    `children` holds (code, first key) for each child of the current node.
    """
    pending[0] = 0
    pending[1] = 0
    pending[2] = len(values)
    pending[3] = 0
    top, last_cell, last_base = 4, 0, 1
    cells[0] = 1
    while top and len(values):
        top -= 4
        cell = pending[top]
        first = pending[top + 1]
        last = pending[top + 2]
        depth = pending[top + 3]
        used = 0
        for key in range(first, last):
            code = text[bounds[key] + depth] + 1 if bounds[key] + depth < bounds[key + 1] else 0
            if not used or code != children[used - 2]:
                children[used], children[used + 1] = code, key
                used += 2
        children[used + 1] = last

        # Find an unused base at which every child falls on a free cell.
        base = max(last_cell - LOOK_BACK - children[0], 0)
        fits = False
        while not fits:
            base += 1
            if base + ALPHABET >= len(taken):
                return NO_ROOM
            fits = not taken[base]
            for k in range(0, used, 2):
                fits = fits and not cells[2 * (base + children[k]) + 1]
        cells[2 * cell] = base
        taken[base] = True
        last_cell, last_base = max(last_cell, base + children[used - 2]), max(last_base, base)
        for k in range(used - 2, -1, -2):
            child = base + children[k]
            cells[2 * child + 1] = base
            if children[k]:
                pending[top] = child
                pending[top + 1] = children[k + 1]
                pending[top + 2] = children[k + 3]
                pending[top + 3] = depth + 1
                top += 4
            else:
                cells[2 * child] = -values[children[k + 1]] - 1
    return last_base + ALPHABET + 1  # CRF++ checks no bounds, so every possible child needs a cell.
