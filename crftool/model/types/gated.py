"""Kei Uchiumi's Conditional Neural Field: an attribute scores its weight times its template line's gate.

Each macro owns a parameter theta, and a gate is the logistic function of the sum of its line's. Lines with
one name share their attributes, and therefore one gate. Gates do not depend on the input, so a trained
model has them multiplied into its weights.
"""

from itertools import pairwise

import numpy as np

from crftool.base.arrays import Array, Floats, Ids, Offsets, offsets_of, zeros
from crftool.base.lazy import cached_property
from crftool.features.feature_map import Origins
from crftool.features.template import EDGE, NODE, Line, Template
from crftool.kernels.layers import Gates, through_gate
from crftool.model.structure import Structure, WeightBlock
from crftool.model.types.linear import Linear, Shapes


def lines_by_gate(template: Template) -> list[list[Line]]:
    groups: dict[str, list[Line]] = {}
    for line in template.lines:
        groups.setdefault(line.name, []).append(line)
    return list(groups.values())


def theta_starts(template: Template) -> Offsets:
    return offsets_of([sum(len(line.macros) for line in lines) for lines in lines_by_gate(template)])


def gate_values(starts: Offsets, theta: Array) -> Floats:
    sums = np.diff(np.append(0, np.cumsum(theta, dtype=np.float64))[starts])
    return np.where(np.diff(starts) > 0, 0.5 + 0.5 * np.tanh(sums / 2), 1).astype(np.float32)


class Gated(Linear):
    learners = ("lbfgs", "sgd")
    options = ("sparse",)
    spare_vectors = 2

    def __init__(self, structure: Structure, template: Template | None, origins: Origins) -> None:
        super().__init__(structure, template, origins)
        assert template
        groups = lines_by_gate(template)
        self.first_theta = [macro.theta for lines in groups for line in lines for macro in line.macros]
        gate_of = {lines[0].name: gate for gate, lines in enumerate(groups)}

        def owners(kind: str) -> Ids:
            return np.array([gate_of[line.name] for line in template.of_kind(kind)], np.int32)[origins[kind]]

        self.gates = Gates(
            starts=structure.size + theta_starts(template),
            of_nodes=owners(NODE),
            of_edges=owners(EDGE),
            values=zeros(len(groups)),
            slopes=zeros(len(groups)),
        )
        self._runs = [
            *_runs_by_gate(structure.nodes, self.gates.of_nodes, base=0),
            *_runs_by_gate(structure.edges, self.gates.of_edges, base=structure.nodes.size),
        ]

    @cached_property
    def _effective(self) -> Floats:
        return zeros(self.size)

    @cached_property
    def _gradient(self) -> Floats:
        return zeros(self.size)

    @staticmethod
    def layer_shapes(template: Template | None, labels: int, node_width: int) -> Shapes:
        assert template
        return {"theta": (int(theta_starts(template)[-1]),)}

    def initial_weights(self, random: np.random.Generator) -> Floats:
        weights = zeros(self.size)
        self.trimmed_layers(weights)["theta"][:] = self.first_theta
        return weights

    def _gate_values(self, weights: Floats) -> Floats:
        return gate_values(self.gates.starts - self.structure.size, self.layers(weights)["theta"])

    def effective(self, weights: Floats) -> Floats:
        values = self._gate_values(weights)
        for run, gate in self._runs:
            np.multiply(weights[run], values[gate], out=self._effective[run])
        return self._effective

    def effective_gradient(self, gradient: Floats) -> Floats:
        return self._gradient

    def pull_back(self, weights: Floats, gradient: Floats) -> None:
        values = self._gate_values(weights)
        starts = self.gates.starts
        for run, gate in self._runs:
            value = values[gate]
            slope = through_gate(weights[run], value, self._gradient[run], gradient[run])
            gradient[starts[gate] : starts[gate + 1]] += slope * value * (1 - value)


def _runs_by_gate(block: WeightBlock, owners: Ids, base: int) -> list[tuple[slice, int]]:
    """Attributes are numbered line by line, so each gate owns a few long runs of the weights."""
    firsts = np.flatnonzero(np.diff(owners, prepend=-1))
    bounds = base + np.append(block.starts()[firsts], block.size)
    runs = [slice(start, end) for start, end in pairwise(bounds.tolist())]
    return list(zip(runs, owners[firsts].tolist(), strict=True))
