"""The level of one variable that makes an acceptable outcome most likely."""

from typing import NamedTuple

import numpy as np

from gapcast.forecasting.estimates import Estimate, Summary, Uncertainty
from gapcast.forecasting.settings import Question

WEAK = 3.0
"""A slope within this many standard errors of zero puts the optimum almost anywhere."""
NO_RANGE = "The question gives no acceptable range."


class Optimum(NamedTuple):
    level: Summary
    mean: Estimate
    """Of the outcome, at that level."""
    at_bound: bool


def obstacle(
    question: Question, slope: Estimate, uncertainty: Uncertainty, link: str
) -> str | None:
    """Why there is no optimum, if there is none. `link` names the slope: effect or association."""
    if question.range is None:
        return NO_RANGE
    if len(question.do) > 1:
        return "With several variables, many combinations of levels do equally well."
    if slope.value[0] == 0:
        return f"There is no {link}, so every level does equally well."
    if (uncertainty.solutions(slope) * np.sign(slope.value)).min() < WEAK * uncertainty.se(slope)[
        0
    ]:
        return (
            f"The {link} is too weak to have an optimum: it cannot be placed {WEAK:g} standard "
            "errors from zero."
        )
    if None in question.range and np.isinf(_favoured_bound(question, slope)):
        direction = "higher" if _favoured_bound(question, slope) > 0 else "lower"
        return (
            f"The range is open at one end and the level has no bound, so a {direction} level is "
            "always better."
        )
    return None


def optimum(
    question: Question, mean: Estimate, slope: Estimate, uncertainty: Uncertainty
) -> Optimum:
    """x* = x + (midpoint - mean) / slope, within bounds. `mean` is the outcome's at the level x."""
    assert question.range is not None
    (level,) = question.do.values()
    low, high = question.range
    unknown = np.full(len(mean.value), np.nan)
    if low is None or high is None:
        best = mean * 0.0 + _favoured_bound(question, slope)
        summary = {"estimate": best.value, "se": unknown, "ci_low": unknown, "ci_high": unknown}
        return Optimum(summary, mean + slope * (best - level), True)
    shortfall = (mean - (low + high) / 2) * -1.0
    bounds = _bounds(question)
    free = shortfall * slope**-1 + level
    best = free.clip(*bounds)
    clipped = best.value != free.value
    ci_low, ci_high = (
        np.clip(np.add(end, level), *bounds) for end in uncertainty.ratio_limits(shortfall, slope)
    )
    se = np.where(clipped, unknown, uncertainty.se(best))
    summary = {"estimate": best.value, "se": se, "ci_low": ci_low, "ci_high": ci_high}
    return Optimum(summary, mean + slope * (best - level), bool(clipped.all()))


def _bounds(question: Question) -> tuple[float, float]:
    low, high = question.bounds or (None, None)
    return -np.inf if low is None else low, np.inf if high is None else high


def _favoured_bound(question: Question, slope: Estimate) -> float:
    assert question.range is not None
    higher_is_better = (slope.value[0] > 0) == (question.range[1] is None)
    return _bounds(question)[int(higher_is_better)]
