"""The causal diagram of the panel: variables in rows, and waves in columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import combinations, pairwise, product
from typing import TYPE_CHECKING, Any

from gapcast.forecasting.structure import Cell
from gapcast.report import style, text
from gapcast.report.forecast.wording import Words

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_WAVES, MAX_VARIABLES = 9, 6
"""Beyond these, a diagram would be unreadable."""
RADIUS, LABEL_WIDTH, LABEL_LETTERS = 0.16, 1.25, 18
SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


@dataclass(frozen=True)
class Diagram:
    """Waves below 1 are the unobserved past."""

    words: Words
    waves: range
    random_intercepts: bool
    lags: Mapping[tuple[int, int, int], str | None]
    """For (wave, variable, cause): the arrow's label, or None where there is no effect."""
    treated: tuple[Cell, ...] = field(default=())
    outcome: Cell | None = None

    @property
    def rows(self) -> list[str]:
        return [style.wrap(text.capital(label), LABEL_LETTERS) for label in self.words.labels]

    @property
    def columns(self) -> list[str]:
        letters = int(self._step / 0.068)
        labels = [self.words.wave(wave) if wave > 0 else "unseen" for wave in self.waves]
        if any(style.length(word) > letters for label in labels for word in label.split()):
            labels = [f"wave {wave}" if wave > 0 else "unseen" for wave in self.waves]
        return [style.wrap(text.capital(label), letters) for label in labels]

    @property
    def _left(self) -> float:
        return LABEL_WIDTH + (1.25 if self.random_intercepts else 0.6)

    @property
    def _step(self) -> float:
        return min((style.WIDTH - self._left) / (len(self.waves) - 0.5), 1.5)

    @property
    def _gap(self) -> float:
        return max(
            0.95 if len(self.rows) < 3 else 0.8, style.LINE * (max(map(style.lines, self.rows)) + 1)
        )

    @property
    def _margin(self) -> float:
        return max(0.42 if self.random_intercepts else 0.26, (self._gap - 0.5) / 2 + 0.2)

    @property
    def _top(self) -> float:
        return style.LINE * max(map(style.lines, self.columns)) + 0.05 + self._margin

    @property
    def height(self) -> float:
        return self._top + self._gap * (len(self.rows) - 1) + self._margin

    def _at(self, variable: int, wave: int) -> tuple[float, float]:
        return self._left + self._step * (wave - self.waves[0]), self._top + self._gap * variable

    def draw(self, figure: "Figure") -> None:
        axes, variables = style.canvas(figure), range(len(self.rows))
        for variable, label in enumerate(self.rows):
            axes.text(0.02, self._at(variable, 1)[1], label, va="center")
        for wave, label in zip(self.waves, self.columns, strict=True):
            axes.text(
                self._at(0, wave)[0], 0.03, label, ha="center", va="top", color=style.GREY, size=7.5
            )
        for variable, wave in product(variables, self.waves):
            self._node(axes, Cell(variable, wave))
        for (before, wave), a, b in product(pairwise(self.waves), variables, variables):
            self._lag(axes, Cell(b, before), Cell(a, wave))
        covary = self.words.settings.structure.residual_covariances
        for wave, (a, b) in product(self.waves, combinations(variables, 2)):
            cut = {Cell(a, wave), Cell(b, wave)} & set(self.treated)
            if (covary or wave == self.waves[0] <= 1) and not cut:
                _covariance(axes, self._at(a, wave), self._at(b, wave), b - a)
        if self.random_intercepts:
            self._intercepts(axes)

    def _node(self, axes: "Axes", cell: Cell) -> None:
        from matplotlib.patches import Rectangle

        (x, y), treated = self._at(*cell), cell in self.treated
        name = self.words.symbols[cell.variable] + str(cell.wave).translate(SUBSCRIPTS)
        fill = style.ACCENT if treated else style.TINT if cell == self.outcome else "white"
        edge = style.INK if cell.wave > 0 else style.GREY
        width, side = 1.8 if cell == self.outcome else 0.8, 1.6 * RADIUS
        corner = (x - side / 2, y - side / 2)
        axes.add_artist(Rectangle(corner, side, side, fc=fill, ec=edge, lw=width, zorder=5))
        label = "do" if treated else name * (cell.wave > 0)
        colour = "white" if treated else style.INK
        axes.text(x, y, label, ha="center", va="center", color=colour, zorder=6)

    def _lag(self, axes: "Axes", cause: Cell, effect: Cell) -> None:
        last = self.words.settings.structure.waves
        label = self.lags.get((min(max(effect.wave, 2), last), effect.variable, cause.variable), "")
        if effect in self.treated or label is None:
            return
        start, end = self._at(*cause), self._at(*effect)
        if self._carries_effect(cause, effect):
            _arrow(axes, start, end, color=style.ACCENT, linewidth=1.8)
        else:
            _arrow(axes, start, end, color=style.INK if cause.wave > 0 else style.GREY)
        if label and cause.wave > 0 and len(self.rows) < 3 and self._step > 0.85:
            along = 0.48 if cause.variable == effect.variable else 0.3
            x, y = (p + along * (q - p) for p, q in zip(start, end, strict=True))
            frame = {"fc": "white", "ec": "none", "pad": 0.8}
            axes.text(x, y, label, ha="center", va="center", size=7, bbox=frame, zorder=4)

    def _carries_effect(self, cause: Cell, effect: Cell) -> bool:
        if self.outcome is None or not (effect == self.outcome or effect.wave < self.outcome.wave):
            return False
        return cause in self.treated or any(cell.wave < cause.wave for cell in self.treated)

    def _intercepts(self, axes: "Axes") -> None:
        from matplotlib.patches import Circle

        count, first = len(self.rows), self.waves[0]
        centres = [(LABEL_WIDTH + 0.45, self._at(a, 1)[1]) for a in range(count)]
        for a, b in combinations(range(count), 2):
            _covariance(axes, centres[a], centres[b], b - a)
        for a, (x, y) in enumerate(centres):
            axes.add_artist(
                Circle((x, y), RADIUS, fc="white", ec=style.INK, ls="--", lw=0.8, zorder=5)
            )
            axes.text(x - 0.035, y, "η", ha="center", va="center", zorder=6)
            axes.text(x + 0.005, y + 0.045, self.words.symbols[a], va="center", size=5.5, zorder=6)
            for b in range(count) if first == 1 else [a]:
                if Cell(b, first) not in self.treated:
                    _arrow(axes, (x, y), self._at(b, first), color=style.GREY)
            # The push on later waves runs along a rail, on the outer side of the row.
            side = 1 if a == count - 1 and count > 1 else -1
            pushed = [wave for wave in self.waves[1:] if Cell(a, wave) not in self.treated]
            rail = y + side * 0.34
            for wave in pushed:
                end = self._at(a, wave)
                _arrow(axes, (end[0] - 0.16, rail), end, tail=0, color=style.GREY)
            if pushed:
                stop = self._at(a, pushed[-1])[0] - 0.16
                axes.plot([x, x + 0.16, stop], [y, rail, rail], color=style.GREY, lw=0.7, zorder=1)


def _arrow(
    axes: "Axes", start: tuple[float, float], end: tuple[float, float], tail: float = 1, **look: Any
) -> None:
    from matplotlib.patches import FancyArrowPatch

    points = 72 * RADIUS
    look = {"arrowstyle": "-|>", "linewidth": 0.7, "mutation_scale": 7, **look}
    axes.add_artist(FancyArrowPatch(start, end, shrinkA=tail * points, shrinkB=points, **look))


def _covariance(
    axes: "Axes", start: tuple[float, float], end: tuple[float, float], apart: int
) -> None:
    """Rows that are not neighbours are joined by an arc around those between."""
    bend = 0 if apart == 1 else 0.7 / apart
    arc, dashes = f"arc3,rad={bend}", (0, (3, 2))
    _arrow(axes, start, end, color=style.INK, arrowstyle="<->", ls=dashes, connectionstyle=arc)
