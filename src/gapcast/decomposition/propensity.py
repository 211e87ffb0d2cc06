"""Propensities: p_t = P(M_t = 1 | H_t), pooled over groups."""

from dataclasses import dataclass

import numpy as np

from gapcast.decomposition.design import Design
from gapcast.errors import EstimationError
from gapcast.stats.logistic import Logit, expit
from gapcast.stats.resampling import FOLDS, Array, Block

# People outside a resample can get any chance at all. This keeps their inverse finite.
LARGEST_LOGIT = 18
# Someone whom the other folds make look impossible must not outweigh the rest.
SMALLEST_CROSS_FITTED = 0.005


@dataclass(frozen=True)
class Propensities:
    """The fit to one complete sample."""

    coefficients: list[Array]
    """For each stage, of the logistic regression on the columns of its history."""
    chances: Array
    """Stages by people, in the order of the sample. Cross-fitted if the learner is boosting."""


def model(design: Design, t: int, group: int | None = None, start: Array | None = None) -> Logit:
    columns = design.stages[t].history
    if group is not None:
        columns = columns[len(design.indicators) :].copy()
        columns[0] = 0
    return design.logit(f"mediator {t}", design.mediators[t], columns, group, start)


def fit_propensities(design: Design, seed: int) -> Propensities:
    coefficients, chances = [], []
    for t, name in enumerate(design.settings.mediators):
        logit = model(design, t)
        if np.isnan(logit.coefficients).any():
            raise EstimationError(
                f"The propensity model of '{name}' does not converge. "
                "Merge rare categories or list fewer confounders."
            )
        coefficients.append(logit.coefficients)
        boosted = design.settings.learner == "boosting"
        plain = expit(logit.logits(logit.coefficients[None], exact=True)[0])
        chances.append(_cross_fit(design, t, seed) if boosted else plain)
    return Propensities(coefficients, design.unsort(np.array(chances)))


def _cross_fit(design: Design, t: int, seed: int) -> Array:
    from gapcast.stats.boosting import binned, boost_logits

    logit, taken, folds = model(design, t), design.mediators[t], design.survey.folds(seed)
    training = design.survey.whole().training(folds).weights
    logits = logit.logits(logit.refit(training, exact=True), exact=True)
    features = binned(logit.design, design.weights)
    for k in range(FOLDS):
        logits[k] = boost_logits(features, taken, training[k], logits[k], seed)
    chance = expit(logits[folds, np.arange(len(folds))])
    floor = SMALLEST_CROSS_FITTED
    return np.where(taken == 1, np.maximum(chance, floor), np.minimum(chance, 1 - floor))


def invert(chances: Array, design: Design) -> list[Array]:
    """1 / P(observed M_t | H_t) for each stage, from chances in the design's order."""
    return [
        1 / np.where(taken == 1, chance, 1 - chance)[None]
        for chance, taken in zip(chances, design.mediators, strict=True)
    ]


def refit_inverse(
    design: Design, block: Block, fitted: Propensities, group: int | None = None
) -> list[Array]:
    """1 / P(observed M_t | H_t) for each stage and resample, in one group or in all."""
    rows = slice(None) if group is None else design.rows[group]
    if design.settings.learner == "boosting":
        return [row[:, rows] for row in invert(fitted.chances[:, design.order], design)]
    inverses = []
    for t, taken in enumerate(design.mediators):
        logit = model(design, t, group, fitted.coefficients[t] if group is None else None)
        against = logit.logits(logit.refit(block.weights[:, rows], block.exact), block.exact)
        against *= (1 - 2 * taken[rows]).astype(against.dtype)
        np.exp(np.minimum(against, LARGEST_LOGIT, out=against), out=against)
        inverses.append(np.add(against, 1, out=against))
    return inverses
