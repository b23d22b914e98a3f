from functools import partial

import numpy as np
import pytest

from crftool.kernels.lattices.chain import make_chain, make_workspace
from crftool.learning.objective.allocation import allocated_bytes


@pytest.mark.parametrize("per_position", [False, True])
def test_the_estimate_is_what_is_allocated(per_position):
    chain = make_chain(11, np.ones((11, 11), bool), per_position, exact=False)
    *arrays, tables = make_workspace(chain, 37)
    assert allocated_bytes(partial(make_workspace, chain), 37) == sum(x.nbytes for x in (*arrays, *tables))


def test_a_size_beyond_any_memory_is_estimated_without_being_allocated():
    def allocate(first, second):
        return np.zeros(3 * first + 5, np.float32), (np.zeros(second), np.zeros(first + second, np.int8))

    assert allocated_bytes(allocate, 10**18, 7) == 13 * 10**18 + 9 * 7 + 20
