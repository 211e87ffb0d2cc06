"""The regressions behind imputation, fitted from cross-products that are cheap to keep current."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Index = NDArray[np.intp]


@dataclass
class Moments:
    """Weighted sums and cross-products of standardised columns."""

    size: float
    sums: Array
    gram: Array

    @classmethod
    def of(cls, design: Array, weights: Array) -> "Moments":
        scaled = design * np.sqrt(weights)[:, None]
        return cls(weights.sum(), weights @ design, scaled.T @ scaled)

    def update(self, before: Array, after: Array, weights: Array, block: slice) -> None:
        """Take in some rows whose values have changed in one block of columns."""
        old, new = before[:, block].T * weights, after[:, block].T * weights
        self.sums[block] += (new - old).sum(axis=1)
        self.gram[block] += new @ after - old @ before
        self.gram[:, block] = self.gram[block].T.copy()

    def centred(self) -> Array:
        return self.gram - np.outer(self.sums, self.sums / self.size)


@dataclass(frozen=True)
class Fit:
    """A linear regression of one or more target columns."""

    intercept: Array
    slopes: Array
    """Columns by targets, with zeros for the columns that are not predictors."""
    mean: Array
    total: Array
    """The covariance of the targets."""
    residual: Array
    """The covariance of their residuals."""

    def predict(self, design: Array) -> Array:
        return self.intercept + design @ self.slopes

    def discriminant(self, predicted: Array, levels: Array, shares: Array) -> Array:
        """Log-probabilities, levels by rows and up to a constant, of a categorical target.

        Linear discriminant analysis follows from the regression of the levels' indicators: with
        d a level's centred indicators, p the centred prediction and m its mean at that level,
        the score is log(share) + d' residual^-1 (p - m / 2).
        """
        centred = levels - self.mean
        direction = np.linalg.solve(self.residual, centred.T).T
        typical = centred - np.linalg.solve(self.total, centred.T).T @ self.residual
        with np.errstate(divide="ignore"):
            constant = np.log(shares) - (direction * typical).sum(axis=1) / 2
        return constant[:, None] + direction @ (predicted - self.mean).T


def fit_by_group(
    groups: Sequence[Moments], predictors: Index, targets: Index, mediators: Index
) -> list[Fit]:
    """Each group's own regression, drawn towards the pooled one as far as the group is small.

    The pooled slopes count as (predictors^2 / size) more people: nothing in a group of thousands,
    and most of the evidence in a group with fewer people than predictors. Intercepts and the
    mediators' slopes are each group's own, since their differences are what is being studied.
    """
    used = np.concatenate([predictors, targets])
    count = len(predictors)
    products = [group.centred().take(used, 0).take(used, 1) for group in groups]
    shrunk = (predictors[:, None] != mediators).all(axis=1)

    def solve(product: Array, size: float, prior: Array | float) -> Array:
        # The small constant covers collinear columns, and levels that a group lacks.
        penalty = 0.1 + shrunk * count**2 / size
        left = product[:count, :count] + np.diag(penalty)
        return np.linalg.solve(left, product[:count, count:] + penalty[:, None] * prior)

    pooled = solve(np.sum(products, axis=0), sum(group.size for group in groups), 0.0)
    fits = []
    for group, product in zip(groups, products, strict=True):
        own = solve(product, group.size, pooled)
        slopes = np.zeros((len(group.sums), len(targets)))
        slopes[predictors] = own
        mean = group.sums / group.size
        contrast = np.vstack([-own, np.eye(len(targets))])
        floor = 1e-4 * np.eye(len(targets))
        total = product[count:, count:] / group.size + floor
        residual = contrast.T @ product @ contrast / group.size + floor
        fits.append(Fit(mean[targets] - mean @ slopes, slopes, mean[targets], total, residual))
    return fits
