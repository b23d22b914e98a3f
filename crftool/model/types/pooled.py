"""A linear CRF and a network over dense inputs, which learn apart and whose scores are added.

Learning together, the linear weights would fit the corpus first and leave the network little to learn. Apart,
each must do the whole job, and they err in different places (Smith, Cohn and Osborne, ACL 2005).
"""

from crftool.model.types.linear import Linear


class Pooled(Linear):
    """A plain CRF beside which a `DenseNetwork` is trained."""

    has_dense_network = True
