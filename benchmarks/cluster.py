"""What a pass costs on a cluster besides its work: the weights go out, and the gradient comes back.

The workers are on this machine, so the bytes are those that cross its loopback interface, and the extra
seconds are mostly copying and encryption. The corpus is CoNLL-2000 twenty times over.
"""

import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import psutil

from crftool.base.arrays import zeros
from crftool.base.settings import Settings
from crftool.features.template_files import load_template
from crftool.learning.data.loading import Inputs, load_task
from crftool.learning.large.cluster import LOCAL, connected
from crftool.learning.large.cluster_corpus import ClusterLikelihood
from crftool.learning.network import make_likelihood
from crftool.learning.objective.loss import Loss

from runs import parser, print_heading, print_row, repeated

REPEATS = 5


def cost(loss: Loss, size: int) -> tuple[float, float]:
    """The median bytes and seconds of a gradient."""
    weights, gradient, costs = zeros(size), zeros(size), []
    weights[:] = np.random.default_rng(0).normal(0, 0.01, size)
    for _ in range(REPEATS):
        sent, began = psutil.net_io_counters(pernic=True)["lo"].bytes_sent, time.perf_counter()
        loss.add_gradient(weights, gradient)
        costs.append(
            (psutil.net_io_counters(pernic=True)["lo"].bytes_sent - sent, time.perf_counter() - began)
        )
    return median(sent for sent, _ in costs), median(seconds for _, seconds in costs)


def main() -> None:
    train, template = parser(__doc__).parse_args().data / "conll2000/train.txt", load_template("chunking")
    with tempfile.TemporaryDirectory() as folder:
        inputs = Inputs([str(repeated(train, Path(folder, "twenty"), 20))], template=template)
        whole, _ = load_task(inputs, Settings(), may_use_disk=False)
        print_heading("Workers", "MB", "In vectors", "Seconds", "On as many threads")
        for workers in (1, 2, 4, 8):
            alone = make_likelihood(whole, Settings(threads=workers))
            size = alone.network.size
            _, work = cost(alone, size)
            with connected(LOCAL, workers) as cluster:
                task, _ = load_task(inputs, Settings(), cluster=cluster)
                sent, seconds = cost(ClusterLikelihood(alone.network, task.data), size)
            print_row(
                workers, f"{sent / 1e6:.0f}", f"{sent / (4 * size):.1f}", f"{seconds:.2f}", f"{work:.2f}"
            )


if __name__ == "__main__":
    main()
