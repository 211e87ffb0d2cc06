"""How much unmeasured confounding each estimate can bear."""

import numpy as np
import pandas as pd

from gapcast.decomposition.effects import Effects
from gapcast.decomposition.estimation import column
from gapcast.decomposition.policies import EQUALISING

QUANTITIES = {"remaining": 1, "reduction": -1}
"""How each moves with the comparison group's mean."""


def robustness_value(estimate: float, scale: float) -> float:
    """The R², equal for the outcome and the mediators, at which the bias can equal the estimate."""
    if scale == 0:
        return 1.0
    f = abs(estimate) / scale
    return float(2 * f / (np.sqrt(f**2 + 4) + f))


def _basis(effects: Effects, estimand: str, group: str) -> tuple[str, str]:
    """The estimator that the analysis applies to, and the reason if there is none."""
    if effects.binary:
        return "", "The sensitivity analysis has been validated for continuous outcomes only."
    offered = [
        name
        for name in effects.settings.estimators
        if effects.verdict(name, estimand, group)[0] != "not_offered"
        and not (name == "msm" and estimand in EQUALISING)
    ]
    if not offered:
        return "", "This needs the doubly_robust or the weighting estimator."
    status, note = effects.verdict(offered[0], estimand, group)
    return offered[0], note if status == "not_estimable" else ""


def robustness(effects: Effects, terms: pd.DataFrame, benchmarks: pd.DataFrame) -> pd.DataFrame:
    """The confounder may act differently in each group, and at every stage in the worst way."""
    scales = terms["mediator"].map(benchmarks.groupby("mediator")["gamma_scale"].first())
    reach = (terms["multiplier"].abs() * scales).groupby([terms["estimand"], terms["group"]]).sum()
    rows = []
    for group in effects.compared if effects.settings.sensitivity.enabled else ():
        for estimand in effects.estimands:
            estimator, note = _basis(effects, estimand, group)
            scale = reach[estimand, group] + reach.get((estimand, effects.reference), 0)
            for quantity in QUANTITIES:
                numbers = [np.nan] * 4
                if not note:
                    statistic = effects.quantities(estimator, estimand, group)[quantity]
                    found = effects.pooling.interval(statistic)
                    nearest = max(found.ci_low, -found.ci_high, 0)
                    values = [robustness_value(each, scale) for each in (found.estimate, nearest)]
                    numbers = [*values, found.estimate, scale]
                rows.append((group, estimand, quantity, *numbers, estimator, note))
    names = ["robustness_value", "robustness_value_interval", "estimate", "bias_scale"]
    return pd.DataFrame(
        rows, columns=["group", "estimand", "quantity", *names, "estimator", "note"]
    )


def scenario(effects: Effects) -> pd.DataFrame:
    """The estimates less the bias under the study's own gammas, both resampled together."""
    rows, settings = [], effects.settings.sensitivity
    for group in effects.compared if settings.enabled and settings.gammas else ():
        for estimand in effects.estimands:
            estimator, note = _basis(effects, estimand, group)
            if note:
                continue
            bias = effects.columns[column("bias", estimand, group)]
            bias = bias - effects.columns.get(column("bias", estimand, effects.reference), 0)
            for quantity, sign in QUANTITIES.items():
                statistic = effects.quantities(estimator, estimand, group)[quantity]
                found = effects.pooling.interval(statistic - sign * bias)
                numbers = (found.estimate, found.se, found.ci_low, found.ci_high)
                rows.append(
                    (group, estimand, quantity, effects.pooling.estimate(statistic), *numbers)
                )
    names = ["group", "estimand", "quantity", "estimate", "adjusted", "se", "ci_low", "ci_high"]
    return pd.DataFrame(rows, columns=names)
