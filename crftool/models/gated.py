"""Kei Uchiumi's Conditional Neural Field: an attribute scores its weight times its template line's gate.

Each macro owns a parameter theta, and a gate is the logistic function of the sum of its line's. Lines with
one name share their attributes, and therefore one gate. Gates do not depend on the input, so a trained
model has them multiplied into its weights.
"""

from functools import cached_property

import numpy as np

from crftool.arrays import Array, Floats, Offsets, offsets_of, zeros
from crftool.features.feature_map import Origins
from crftool.features.template import EDGE, NODE, Line, Template
from crftool.kernels.learning.layers import through_gate
from crftool.kernels.learning.sgd import Gates
from crftool.models.linear import Linear, Shapes
from crftool.models.structure import Structure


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
        nodes, edges = (
            np.array([gate_of[line.name] for line in template.of_kind(kind)], np.int32)[origins[kind]]
            for kind in (NODE, EDGE)
        )
        self.gates = Gates(theta_starts(template), nodes, edges, zeros(len(groups)), zeros(len(groups)))
        # Attributes are numbered line by line, so each gate owns a few long runs of the weights.
        run_starts, self.run_gates = [], []
        for block, owners, base in (
            (structure.nodes, nodes, 0),
            (structure.edges, edges, structure.nodes.size),
        ):
            firsts = np.flatnonzero(np.diff(owners, prepend=-1))
            run_starts.append(
                base + (block.placement.starts[firsts] if block.is_sparse else firsts * block.placement.width)
            )
            self.run_gates += owners[firsts].tolist()
        self.run_bounds = np.concatenate([*run_starts, [structure.size]]).tolist()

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

    def _runs(self, weights: Floats) -> list[tuple[slice, int, np.float32]]:
        values = gate_values(self.gates.starts, self.layers(weights)["theta"])
        bounds = self.run_bounds
        return [
            (slice(bounds[k], bounds[k + 1]), gate, values[gate]) for k, gate in enumerate(self.run_gates)
        ]

    def effective(self, weights: Floats) -> Floats:
        for run, _, value in self._runs(weights):
            np.multiply(weights[run], value, out=self._effective[run])
        return self._effective

    def effective_gradient(self, gradient: Floats) -> Floats:
        return self._gradient

    def pull_back(self, weights: Floats, gradient: Floats) -> None:
        theta, starts = self.layers(gradient)["theta"], self.gates.starts
        for run, gate, value in self._runs(weights):
            slope = through_gate(weights[run], value, self._gradient[run], gradient[run])
            theta[starts[gate] : starts[gate + 1]] += slope * value * (1 - value)
