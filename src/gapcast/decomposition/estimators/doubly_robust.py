"""The sequentially doubly robust estimator: right if, at each stage, p_t or Q_t is right."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from gapcast.decomposition.design import Design
from gapcast.decomposition.fits import Fits, Means
from gapcast.decomposition.outcome_models import OutcomeModel
from gapcast.decomposition.policies import EVERYONE, Policy, agreement
from gapcast.stats.resampling import Array


def scores(
    design: Design, inverse: Sequence[Array], model: OutcomeModel, policies: Sequence[Policy]
) -> Iterator[Array]:
    """Each person's score under each policy.

    From V = S = Y after the last stage, with Q_t the regression of V on H_t and M_t:

        V_t = g_t Q_t(1) + (1 - g_t) Q_t(0)
        S_t = V_t + g_t(M_t) / P(M_t) * (S_(t+1) - Q_t(M_t))
    """
    last = len(design.stages) - 1
    final = model("outcome", last, design.outcome[None])
    final_residual = (design.outcome - final[0]) * inverse[last]
    for policy in policies:
        (fitted, contrast), residual = final, final_residual
        for t in range(last, -1, -1):
            chance, taken = policy.chance(t, EVERYONE), design.mediators[t]
            value = (chance - taken) * contrast
            value += fitted
            score = agreement(chance, taken) * residual
            score += value
            if t:
                fitted, contrast = model(f"{policy.estimand} {policy.source}", t - 1, value)
                residual = score - fitted
                residual *= inverse[t - 1]
        yield score


def estimate(fits: Fits) -> Means:
    means: Means = defaultdict(fits.blank, observed=fits.observed)
    found = scores(fits.design, fits.inverse, fits.outcome_model(), fits.policies)
    for policy, score in zip(fits.policies, found, strict=True):
        for r in policy.groups:
            means[policy.name][:, r] = fits.mean(r, score[:, fits.design.rows[r]])
    return means
