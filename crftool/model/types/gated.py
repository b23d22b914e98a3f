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
    """Return the template's lines grouped by name, with one group for each of the G gates."""
    groups: dict[str, list[Line]] = {}
    for line in template.lines:
        groups.setdefault(line.name, []).append(line)
    return list(groups.values())


def theta_starts(template: Template) -> Offsets:
    """Return the offsets [G + 1] of each gate's thetas, of which each macro has one."""
    return offsets_of([sum(len(line.macros) for line in lines) for lines in lines_by_gate(template)])


def gate_values(starts: Offsets, theta: Array) -> Floats:
    """Return each gate's value [G]: the logistic function of the sum of its thetas, or 1 if it has none."""
    sums = np.diff(np.append(0, np.cumsum(theta, dtype=np.float64))[starts])
    logistic = 0.5 + 0.5 * np.tanh(sums / 2)  # This form cannot overflow.
    return np.where(np.diff(starts) > 0, logistic, 1).astype(np.float32)


class Gated(Linear):
    """A CRF whose effective weights are its weights times their gates, and whose one layer is theta."""

    learners = ("lbfgs", "sgd")
    options = ("sparse",)
    spare_vectors = 2  # `_effective` and `_gradient`

    def __init__(self, structure: Structure, template: Template | None, origins: Origins) -> None:
        super().__init__(structure, template, origins)
        assert template
        groups = lines_by_gate(template)
        self._initial_theta = [macro.theta for lines in groups for line in lines for macro in line.macros]
        gate_of = {lines[0].name: gate for gate, lines in enumerate(groups)}

        def gates_of(kind: str) -> Ids:
            line_gates = np.array([gate_of[line.name] for line in template.of_kind(kind)], np.int32)
            return line_gates[origins[kind]]

        self.gates = Gates(
            starts=structure.size + theta_starts(template),
            of_nodes=gates_of(NODE),
            of_edges=gates_of(EDGE),
            values=zeros(len(groups)),
            derivatives=zeros(len(groups)),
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
        self.trimmed_layers(weights)["theta"][:] = self._initial_theta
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
            derivative = through_gate(weights[run], value, self._gradient[run], gradient[run])
            gradient[starts[gate] : starts[gate + 1]] += derivative * value * (1 - value)


def _runs_by_gate(block: WeightBlock, attribute_gates: Ids, base: int) -> list[tuple[slice, int]]:
    """Return (slice of the flat vector, gate) for each run of attributes that have the same gate.

    The block starts at `base`. Attributes are numbered line by line, so each gate has a few long runs.
    """
    firsts = np.flatnonzero(np.diff(attribute_gates, prepend=-1))
    bounds = base + np.append(block.starts()[firsts], block.size)
    runs = [slice(start, end) for start, end in pairwise(bounds.tolist())]
    return list(zip(runs, attribute_gates[firsts].tolist(), strict=True))
