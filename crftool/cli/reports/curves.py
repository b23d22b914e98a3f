"""The plot of a model's scores against the threshold."""

from typing import Any, BinaryIO

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

COLOURS = ("#0072b2", "#e69f00", "#009e73")


def draw(curve: list[dict[str, Any]], file: BinaryIO) -> None:
    """Write a PNG of precision, recall and F1; or, for redaction, of what is exposed and what is masked."""
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    thresholds = [each["threshold"] for each in curve]
    if "f1" in curve[0]:
        for key, name, colour in zip(
            ("precision", "recall", "f1"), ("Precision", "Recall", "F1"), COLOURS, strict=True
        ):
            left.plot(thresholds, [each[key] for each in curve], "o-", color=colour, label=name, markersize=3)
        left.set(xlabel="Threshold")
        x, y = "recall", "precision"
        right.set(xlabel="Recall", ylabel="Precision")
        for axis in (left.yaxis, right.xaxis, right.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
    else:
        for key, name, colour in zip(
            ("exposed_spans", "exposed_documents"), ("Spans", "Documents"), COLOURS, strict=False
        ):
            left.plot(thresholds, [each[key] for each in curve], "o-", color=colour, label=name, markersize=3)
        left.set(xlabel="Threshold", ylabel="Left exposed", xscale="log")
        x, y = "needlessly_masked", "exposed_spans"
        right.set(xlabel="Other characters masked", ylabel="Spans left exposed")
    left.legend(frameon=False)
    right.plot([each[x] for each in curve], [each[y] for each in curve], "o-", color=COLOURS[0], markersize=3)
    for each in curve[::2]:
        right.annotate(
            f"{each['threshold']:g}", (each[x], each[y]), (4, 4), textcoords="offset points", size=8
        )
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(file, format="png", dpi=110)
