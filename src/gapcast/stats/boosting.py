"""Cross-fitted gradient boosting that starts from a linear model.

Trees only add what the linear model misses, so in small samples, where they stop early, the
result is as stable as the linear model's.
"""

from typing import Any

import numpy as np

from gapcast.stats.logistic import expit
from gapcast.stats.resampling import Array

ROUNDS = 8


def boost(features: Array, target: Array, weights: Array, seed: int) -> Any:
    """Fit trees to the people of positive weight, until a held-out fifth stops improving."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    used = weights > 0
    return HistGradientBoostingRegressor(
        learning_rate=0.15,
        max_iter=200,
        max_leaf_nodes=8,
        min_samples_leaf=30,
        max_bins=63,
        early_stopping=True,
        validation_fraction=0.2,
        n_iter_no_change=6,
        tol=1e-4 * np.average(target[used] ** 2, weights=weights[used]),
        random_state=seed % 2**32,
    ).fit(features[used], target[used], sample_weight=weights[used] / weights[used].mean())


def boost_logits(features: Array, taken: Array, weights: Array, logits: Array, seed: int) -> Array:
    """Improve logits by Newton steps, each a boosted regression of the working residual."""
    for round_ in range(ROUNDS):
        chance = expit(logits)
        spread = np.maximum(chance * (1 - chance), 1e-3)
        model = boost(features, (taken - chance) / spread, weights * spread, seed + round_)
        if model.validation_score_[-1] < 0.99 * model.validation_score_[0]:
            break
        logits = logits + model.predict(features)
    return logits
