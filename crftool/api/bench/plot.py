"""Plotting the comparison of a template's unigram and bigram twins."""

from typing import Any, BinaryIO

from matplotlib.figure import Figure

from crftool.api.bench.comparison import PHASES
from crftool.base.safe_text import printable
from crftool.base.settings import WHOLE_LATTICES

TWINS = ("unigram", "bigram")
COLOURS = ("#0072b2", "#e69f00", "#009e73")


def draw(report: dict[str, Any], file: BinaryIO) -> None:
    """Write a PNG of each twin's time for a pass on each lattice, and of its peak memory."""
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    *panels, memory = figure.subplots(1, len(WHOLE_LATTICES) + 1)
    for axes, lattice in zip(panels, WHOLE_LATTICES, strict=True):
        below = [0.0, 0.0]
        for phase, colour in zip(PHASES, COLOURS, strict=True):
            heights = [1000 * report[twin][lattice][phase] for twin in TWINS]
            bars = axes.bar(TWINS, heights, bottom=below, color=colour, label=phase)
            below = [a + b for a, b in zip(below, heights, strict=True)]
        axes.bar_label(bars, [f"{total:,.0f}" for total in below])
        axes.set(title=f"A pass on the {lattice} lattice", ylabel="ms", ylim=(0, 1.12 * max(below)))
    panels[0].legend(frameon=False)
    memory.bar_label(
        memory.bar(TWINS, [report[twin]["peak_bytes"] / 1e6 for twin in TWINS], color="#777777"),
        fmt="{:,.0f}",
    )
    memory.set(title="Peak memory", ylabel="MB", ymargin=0.12)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    sizes = f"{report['tokens']:,} tokens, {report['labels']} labels, {report['threads']} threads"
    figure.suptitle(f"{printable(report['template'])}: {sizes}", parse_math=False, usetex=False)
    figure.savefig(file, format="png", dpi=110)
