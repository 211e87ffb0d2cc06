"""The look of every figure. Colour never carries meaning alone, so that greyscale loses nothing."""

import math
import textwrap
import unicodedata
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.patches import FancyBboxPatch as Box

WIDTH = 6.5
"""Inches between the margins of the page."""
TALLEST = 7.8
"""The inches of a page that leave room for a caption."""
LINE = 0.14
"""Inches from one line of a label to the next."""

INK, GREY, PALE, ACCENT, TINT = "#1a1a1a", "#767676", "#e6e6e6", "#004488", "#d3e2f2"
# Safe for colour-blind readers, and ordered so that neighbours differ in lightness.
COLOURS = (
    *(ACCENT, "#e69f00", "#009e73", "#cc79a7", INK, "#56b4e9"),
    *("#d55e00", "#999999", "#332288", "#ddcc77", "#882255"),
)
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<", ">", "p", "*")
LINES: tuple[Any, ...] = (
    *("-", "--", ":", "-.", (0, (6, 1.5, 1, 1.5, 1, 1.5)), (0, (8, 2)), (0, (1, 3))),
    *((0, (3, 4)), (0, (8, 2, 3, 2)), (0, (3, 1, 3, 1, 1, 1)), (0, (12, 4))),
)
HATCHES = ("", "////", "....", "xxxx", "\\\\\\\\", "||||", "----", "++", "oo", "//", "xx")


def length(label: str) -> int:
    """The width of one line, in Latin characters."""
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in label)


def wrap(label: str, width: int) -> str:
    """Break a label into lines about as wide as `width` Latin characters."""
    return "\n".join(
        textwrap.fill(line, max(width * len(line) // length(line), 1)) if line else line
        for line in label.split("\n")
    )


def lines(label: str) -> int:
    return label.count("\n") + 1


def legend(figure: "Figure", axes: "Axes") -> None:
    """Put the legend of one panel above all panels, in as many columns as fit."""
    handles, labels = axes.get_legend_handles_labels()
    labels, columns = _legend_layout(labels)
    figure.legend(handles, labels, loc="outside upper center", ncols=columns)


def legend_height(labels: Iterable[str]) -> float:
    wrapped, columns = _legend_layout(labels)
    return 0.1 + math.ceil(sum(map(lines, wrapped)) / columns) * (LINE + 0.03)


def _legend_layout(labels: Iterable[str]) -> tuple[list[str], int]:
    wrapped = [wrap(label, 90) for label in labels]
    widest = max((length(line) for label in wrapped for line in label.split("\n")), default=1)
    return wrapped, max(1, min(len(wrapped), 104 // (widest + 8)))


def canvas(figure: "Figure") -> "Axes":
    """Blank axes for a diagram, measured in inches from the top left."""
    figure.set_layout_engine("none")
    width, height = figure.get_size_inches()
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    return axes


def box(
    axes: "Axes",
    x: float,
    y: float,
    label: str,
    *,
    fill: str = "white",
    edge: str = INK,
    **font: Any,
) -> "Box":
    """A label in a frame that fits it, centred on a point of a canvas."""
    from matplotlib.patches import FancyBboxPatch

    words = axes.text(x, y, label, ha="center", va="center", zorder=6, **font)
    width, height = (side / axes.figure.dpi for side in words.get_window_extent().size)
    frame = FancyBboxPatch(
        (x - width / 2, y - height / 2),
        width,
        height,
        boxstyle="round,pad=0.06,rounding_size=0.04",
        facecolor=fill,
        edgecolor=edge,
        linewidth=0.8,
        zorder=5,
    )
    axes.add_artist(frame)
    return frame


def arrow(
    axes: "Axes",
    start: "Box",
    end: "Box",
    *,
    bend: float = 0.0,
    dashed: bool = False,
    colour: str = INK,
    width: float = 0.8,
) -> None:
    """Join two boxes from edge to edge."""
    from matplotlib.patches import FancyArrowPatch

    joint = FancyArrowPatch(
        centre(start),
        centre(end),
        patchA=start,
        patchB=end,
        arrowstyle="-|>",
        connectionstyle=f"arc3,rad={bend}",
        mutation_scale=9,
        shrinkA=0,
        shrinkB=1,
        color=colour,
        linewidth=width,
        linestyle="--" if dashed else "-",
    )
    axes.add_artist(joint)


def centre(frame: "Box") -> tuple[float, float]:
    return frame.get_x() + frame.get_width() / 2, frame.get_y() + frame.get_height() / 2
