"""Forecasts (`do`) and predictions (`given`) for the population."""

from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np

from gapcast.forecasting.conditioning import condition_one
from gapcast.forecasting.estimates import Estimate, Summary, probability
from gapcast.forecasting.model import Model
from gapcast.forecasting.optimum import NO_RANGE, obstacle, optimum
from gapcast.forecasting.settings import Panel, Question
from gapcast.forecasting.structure import Cell
from gapcast.forecasting.system import Gaussian
from gapcast.forecasting.tables import AT_BOUND, EXTRAPOLATES, FAR, HELD, Row

HEADLINE = {
    "do": ("mean", "variance", "probability", "effect", "optimal_level"),
    "given": ("mean", "variance", "probability", "most_favourable_value"),
}
WITHHELD = "Withheld, because it rests on the covariances that make the fit inadmissible."


def row(kind: str, quantity: str, result: Summary | str, note: str = "", term: str = "") -> Row:
    """A result, or the reason why there is none."""
    key = {"kind": kind, "quantity": quantity, "term": term}
    if isinstance(result, str):
        return key | {"note": result}
    return key | {name: float(value[0]) for name, value in result.items()} | {"note": note}


class Scenario:
    """One question, put to one model."""

    def __init__(self, panel: Panel, question: Question, model: Model) -> None:
        self.panel, self.question, self.model = panel, question, model
        self.uncertainty, self.width = model.uncertainty, len(panel.variables)
        self.cells = {name: panel.cell(name) for name in question.do}
        self.outcome = panel.cell(question.outcome)
        self.target = self.position(self.outcome)
        self.first_wave = min(cell.wave for cell in self.cells.values())
        self.last_wave = max(cell.wave for cell in (self.outcome, *self.cells.values()))
        self.looks_ahead = self.last_wave > model.structure.waves

    @property
    def refusal(self) -> str | None:
        """Why the question has no answer at all."""
        if not self.model.is_usable:
            return self.model.note
        if self.outcome in self.cells.values():
            return "The outcome is itself set by the intervention, so there is nothing to forecast."
        if self.outcome.wave <= self.first_wave:
            return (
                "The outcome is not later than the intervention, which can only change later "
                "waves. Choose an outcome at a later wave."
            )
        varying = [b for b in ("lags", "residuals") if b in self.model.structure.vary_by_wave]
        if self.looks_ahead and varying:
            return (
                f"The question looks past the last wave, where the {' and '.join(varying)} are "
                "unknown, because the model lets them vary by wave."
            )
        return None

    @property
    def caveat(self) -> str:
        """What goes with every number of the answer."""
        held = self.looks_ahead and "intercepts" in self.model.structure.vary_by_wave
        return " ".join(filter(None, [self.model.note, HELD * held]))

    def position(self, cell: Cell) -> int:
        return cell.wave * self.width + cell.variable

    def under(self, levels: Mapping[str, float]) -> Gaussian:
        do = {self.cells[name]: level for name, level in levels.items()}
        return self.model.distribution(self.last_wave, do)

    @cached_property
    def natural(self) -> Gaussian:
        return self.under({})

    @cached_property
    def intervened(self) -> Gaussian:
        return self.under(self.question.do)

    def moments(self, kind: str, levels: Mapping[str, float]) -> tuple[Estimate, Estimate]:
        """The outcome's mean and variance, when the levels are set (do) or seen (given)."""
        if kind == "do":
            return condition_one(self.under(levels), self.target)
        seen = {self.position(self.cells[name]): level for name, level in levels.items()}
        return condition_one(self.natural, self.target, seen)

    def slopes(self, kind: str) -> dict[str, Estimate]:
        """How the outcome's mean moves with one unit of each level."""
        levels = {name: self.model.centre[cell.variable] for name, cell in self.cells.items()}
        base = self.moments(kind, levels)[0]
        steps = {name: float(self.model.scale[cell.variable]) for name, cell in self.cells.items()}
        slopes = {}
        for name, step in steps.items():
            change = self.moments(kind, levels | {name: levels[name] + step})[0] - base
            # Paths that cancel leave rounding error, which must not pass for an effect.
            size = abs(base.value[0]) + self.model.scale[self.outcome.variable]
            change.value[abs(change.value) < 1e-14 * size] = 0
            slopes[name] = change * (1 / step)
        return slopes

    def chance(self, mean: Estimate, variance: Estimate) -> Summary | str:
        if self.question.range is None:
            return NO_RANGE
        return self.uncertainty.summary(probability(mean, variance, self.question.range), "logit")

    def rows(self) -> Iterator[Row]:
        """Every result for the population. Those in `HEADLINE` are always among them."""
        if reason := self.refusal:
            for kind, quantities in HEADLINE.items():
                yield from (row(kind, quantity, reason) for quantity in quantities)
            return
        sound = self.model.status == "ok"
        yield from self._contrast("do", sound)
        if sound or not self.looks_ahead:
            yield from self._contrast("given", True)
            yield from self._spread("natural", *condition_one(self.natural, self.target), True)
            for name, cell in self.cells.items():
                mean, variance = condition_one(self.natural, self.position(cell))
                yield row("natural", "level_mean", self.uncertainty.summary(mean), term=name)
                yield row("natural", "level_sd", self.uncertainty.summary(variance**0.5), term=name)
        else:
            yield from (row("given", quantity, WITHHELD) for quantity in HEADLINE["given"])
        if sound and self.model.structure.random_intercepts:
            yield from self._known_intercepts()

    def _spread(self, kind: str, mean: Estimate, variance: Estimate, sound: bool) -> Iterator[Row]:
        levels = self.question.do if kind in HEADLINE else {}
        yield row(kind, "mean", self.uncertainty.summary(mean), self._extrapolation(levels))
        yield row(
            kind, "variance", self.uncertainty.summary(variance, "log") if sound else WITHHELD
        )
        yield row(kind, "probability", self.chance(mean, variance) if sound else WITHHELD)

    def _contrast(self, kind: str, sound: bool) -> Iterator[Row]:
        question, summary = self.question, self.uncertainty.summary
        mean, variance = self.moments(kind, question.do)
        yield from self._spread(kind, mean, variance, sound)
        if question.versus is None:
            yield row(kind, "effect", "The question gives no level to compare with (versus).")
        else:
            other = self.moments(kind, question.versus)[0]
            yield row(kind, "effect", summary(mean - other), self._extrapolation(question.versus))
            yield row(kind, "mean_versus", summary(other))
            yield row(
                kind, "probability_versus", self.chance(other, variance) if sound else WITHHELD
            )
        slopes = self.slopes(kind)
        yield from (row(kind, "slope", summary(slope), term=name) for name, slope in slopes.items())
        name, slope = next(iter(slopes.items()))
        link = "effect" if kind == "do" else "association"
        if reason := obstacle(question, slope, self.uncertainty, link):
            yield row(kind, HEADLINE[kind][-1], reason)
            return
        best = optimum(question, mean, slope, self.uncertainty)
        level = {name: float(best.level["estimate"][0])}
        notes = [AT_BOUND * best.at_bound, self._extrapolation(level)]
        yield row(kind, HEADLINE[kind][-1], best.level, " ".join(filter(None, notes)))
        if sound:
            yield row(kind, "probability_at_optimum", self.chance(best.mean, variance))
        if kind == "given" and self.model.status == "ok":
            yield row("do", "probability_at_favourable", self.chance(*self.moments("do", level)))

    def _known_intercepts(self) -> Iterator[Row]:
        average = dict.fromkeys(range(self.width), 0.0)
        mean, variance = condition_one(self.intervened, self.target, average)
        yield from self._spread("known_intercepts", mean, variance, True)
        for index, name in enumerate(self.panel.variables):
            step = float(self.model.scale[index])
            moved = condition_one(self.intervened, self.target, average | {index: step})[0]
            slope = self.uncertainty.summary((moved - mean) * (1 / step))
            yield row("known_intercepts", "slope", slope, term=name)

    def _extrapolation(self, levels: Mapping[str, float]) -> str:
        for name, level in levels.items():
            at = self.position(self.cells[name])
            if (level - self.natural.mean[at]) ** 2 > FAR**2 * np.abs(
                self.natural.covariance[at, at]
            ):
                return EXTRAPOLATES
        return ""
