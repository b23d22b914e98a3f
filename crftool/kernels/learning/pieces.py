"""Message passing between the pieces of a long sentence, each of which has a lattice of its own.

A piece that continues a sentence starts its lattice one token early, at the *joint*: the last token of the
piece before. All that one side of a joint means to the other is a message, a score for each label there,
as in belief propagation. Each visit to a piece renews the messages that it sends, so once the weights are
at rest, its marginals are those of the whole sentence.
"""

from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Flags, Floats, Offsets
from crftool.kernels.lattices.chain import Chain
from crftool.kernels.lattices.matrices import add_scaled, copy
from crftool.kernels.runtime.access import item, set_item, tail
from crftool.kernels.runtime.jit import inlined, inner

# A message's scores lie within this of its best, so that two of them stay inside the scaled lattice's range.
MESSAGE_RANGE = 30.0


class Pieces(NamedTuple):
    """K pieces of sentences, and the messages at their joints. Joint k is the one just before piece k."""

    offsets: Offsets  # [K + 1] each piece's first token
    continues: Flags  # [K + 1] whether each piece continues a sentence, and so has a joint
    forward: Floats  # [K, P] log alpha at each joint
    backward: Floats  # [K, P] log beta at each joint


@inlined
def receive(chain: Chain, pieces: Pieces, k: int, length: int, scores: Floats) -> None:
    """Put the messages for piece k into its lattice's node scores [length, P]."""
    stride = chain.stride
    if pieces.continues[k]:
        copy(scores, tail(pieces.forward, k * stride), stride)
    if pieces.continues[k + 1]:
        add_scaled(tail(scores, (length - 1) * stride), tail(pieces.backward, (k + 1) * stride), stride, 1.0)


@inner
def _reply(labels: int, marginals: Floats, received: Floats, sent: Floats) -> None:
    """Set the message `sent` at a joint from the marginals there and the message `received`.

    A marginal is in proportion to alpha * beta, so sent = log(marginals) - received, up to a constant.
    """
    top = np.float32(-np.inf)
    for j in range(labels):
        set_item(sent, j, np.log(item(marginals, j)) - item(received, j))
        top = max(top, item(sent, j))
    for j in range(labels):
        set_item(sent, j, max(item(sent, j) - top, -MESSAGE_RANGE))


@inlined
def send(chain: Chain, pieces: Pieces, k: int, length: int, marginals: Floats) -> None:
    """Renew the messages from piece k, given its lattice's node marginals [length, P]."""
    before, after = k * chain.stride, (k + 1) * chain.stride
    if pieces.continues[k]:
        _reply(chain.labels, marginals, tail(pieces.forward, before), tail(pieces.backward, before))
    if pieces.continues[k + 1]:
        last_row = tail(marginals, (length - 1) * chain.stride)
        _reply(chain.labels, last_row, tail(pieces.backward, after), tail(pieces.forward, after))
