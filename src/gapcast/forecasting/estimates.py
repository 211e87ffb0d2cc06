"""Functions of the parameters that carry their gradients, for the delta method."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit, ndtr, stdtrit

from gapcast.forecasting.system import Array
from gapcast.stats.intervals import LEVEL

Limits = tuple[float | None, float | None]
Summary = dict[str, Array]
"""estimate, se, ci_low and ci_high."""


@dataclass(frozen=True)
class Estimate:
    value: Array
    """One for each person, or a single one."""
    gradient: Array
    """Values by parameters."""

    def __add__(self, other: "Estimate | float") -> "Estimate":
        if isinstance(other, Estimate):
            return Estimate(self.value + other.value, self.gradient + other.gradient)
        return Estimate(self.value + other, self.gradient)

    def __sub__(self, other: "Estimate | float") -> "Estimate":
        return self + other * -1.0

    def __mul__(self, other: "Estimate | float") -> "Estimate":
        if isinstance(other, Estimate):
            gradient = self.gradient * other.value[:, None] + other.gradient * self.value[:, None]
            return Estimate(self.value * other.value, gradient)
        return Estimate(self.value * other, self.gradient * other)

    def __pow__(self, power: float) -> "Estimate":
        slope = power * self.value ** (power - 1)
        return Estimate(self.value**power, self.gradient * slope[:, None])

    def clip(self, low: float, high: float) -> "Estimate":
        inside = (low < self.value) & (self.value < high)
        return Estimate(self.value.clip(low, high), self.gradient * inside[:, None])


def probability(mean: Estimate, variance: Estimate, limits: Limits) -> Estimate:
    """That a normal outcome falls between the limits."""
    per_sd = variance**-0.5
    ends = [None if limit is None else (mean - limit) * per_sd * -1.0 for limit in limits]
    low, high = (
        sign * np.inf if end is None else end.value for sign, end in zip((-1, 1), ends, strict=True)
    )
    # Differences of the smaller tails keep their digits.
    value = np.where(low > 0, ndtr(-low) - ndtr(-high), ndtr(high) - ndtr(low))
    gradient = np.zeros_like(mean.gradient)
    for sign, end in zip((-1, 1), ends, strict=True):
        if end is not None:
            gradient += (sign * np.exp(-(end.value**2) / 2) / np.sqrt(2 * np.pi))[
                :, None
            ] * end.gradient
    return Estimate(value, gradient)


@dataclass(frozen=True)
class Uncertainty:
    """The sampling covariance of the parameters. Supplied parameters have none."""

    covariance: Array | None = None
    degrees_of_freedom: float | None = None
    """Of a survey design."""

    @property
    def critical(self) -> float:
        return float(stdtrit(self.degrees_of_freedom or np.inf, (1 + LEVEL) / 2))

    def between(self, one: Estimate, other: Estimate) -> Array:
        if self.covariance is None:
            return np.full(len(one.value), np.nan)
        return ((one.gradient @ self.covariance) * other.gradient).sum(axis=1)

    def se(self, estimate: Estimate) -> Array:
        return np.sqrt(np.maximum(self.between(estimate, estimate), 0))

    def summary(
        self, estimate: Estimate, scale: Literal["linear", "log", "logit"] = "linear"
    ) -> Summary:
        """The interval is symmetric on the given scale, and so stays within what is possible."""
        value, se = estimate.value, self.se(estimate)
        margins = np.outer([-self.critical, self.critical], se)
        if scale == "log":
            low, high = value * np.exp(margins / value)
        elif scale == "logit":
            inner = value.clip(1e-300, 1 - 1e-15)
            low, high = expit(logit(inner) + margins / (inner * (1 - inner)))
            low, high = np.minimum(low, value), np.maximum(high, value)
        else:
            low, high = value + margins
        return {"estimate": value, "se": se, "ci_low": low, "ci_high": high}

    def ratio_limits(self, top: Estimate, bottom: Estimate) -> tuple[ArrayLike, ArrayLike]:
        pairs = ((top, top), (top, bottom), (bottom, bottom))
        v_top, covariance, v_bottom = (self.between(*pair) for pair in pairs)
        return fieller(top.value, bottom.value, v_top, covariance, v_bottom, self.critical)


def fieller(
    top: Array, bottom: Array, v_top: Array, covariance: Array, v_bottom: Array, critical: float
) -> tuple[Array, Array]:
    """Every r for which top - r * bottom could be zero."""
    a = bottom**2 - critical**2 * v_bottom
    b = top * bottom - critical**2 * covariance
    root = np.sqrt(np.maximum(b**2 - a * (top**2 - critical**2 * v_top), 0))
    return np.where(a <= 0, -np.inf, (b - root) / a), np.where(a <= 0, np.inf, (b + root) / a)
