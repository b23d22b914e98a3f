"""Print the median seconds of a gradient pass on one thread and on two. Usage: gradient_pass.py CORPUS"""

import json
import sys
import time
from statistics import median

from crftool.base.arrays import zeros
from crftool.base.settings import Settings
from crftool.corpus.whole import read_corpus
from crftool.features.template_files import load_template
from crftool.learning.data.loading import prepare
from crftool.learning.network import make_likelihood


def main() -> None:
    task = prepare(read_corpus(sys.argv[1:]), load_template("chunking"), Settings())
    losses = [make_likelihood(task, Settings(threads=threads)) for threads in (1, 2)]
    weights, gradient = (zeros(losses[0].network.size) for _ in range(2))
    weights[:] = 0.01
    seconds = [[], []]
    for _ in range(41):
        for loss, own in zip(losses, seconds, strict=True):
            began = time.perf_counter()
            loss.add_gradient(weights, gradient)
            own.append(time.perf_counter() - began)
    print(json.dumps(list(map(median, seconds))))


if __name__ == "__main__":
    main()
