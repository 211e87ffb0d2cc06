"""The finished tables, from what the earlier steps left."""

from collections.abc import Sequence

import pandas as pd

from gapcast.data.sample import Sample
from gapcast.decomposition import confounding, diagnostics, rule_tables, sensitivity
from gapcast.decomposition.design import is_binary
from gapcast.decomposition.effects import Effects
from gapcast.decomposition.estimation import Resamples
from gapcast.decomposition.point import Point, complete_cases
from gapcast.decomposition.rules import Json
from gapcast.decomposition.schedule import WHOLE
from gapcast.decomposition.settings import Decomposition
from gapcast.decomposition.stack import Stack

Tables = dict[str, pd.DataFrame]


def stack_tables(stack: Stack, saved: Json, seed: int) -> Tables:
    """What needs the people, but no resample of the estimates."""
    strongest = confounding.benchmarks(stack)
    return {
        "rule_audit": rule_tables.rule_audit(stack, saved),
        "rule_value": rule_tables.rule_value(stack, saved, seed),
        "patterns": diagnostics.patterns(stack),
        "overlap": diagnostics.overlap(stack),
        "balance": diagnostics.balance(stack),
        "sensitivity_benchmarks": strongest,
        "sensitivity_recommendations": confounding.changed_recommendations(stack, saved, strongest),
    }


def complete_case_table(
    sample: Sample, saved: Json, settings: Decomposition, seed: int
) -> pd.DataFrame:
    """Estimates among the people with no gap, under the printed rules."""
    names = ["group", "estimand", "estimator", "quantity", "estimate", "note", "n"]
    found = complete_cases(sample, saved, settings, seed)
    if found is None:
        return pd.DataFrame(columns=names)
    binary = is_binary(sample.frame[settings.outcome.column].dropna())
    table = Effects(settings, *found, None, sample.survey, binary).effects
    return table.assign(n=len(sample.frame.dropna()))[names]


def pooled_tables(
    sample: Sample,
    point: Point,
    chunks: Sequence[Resamples],
    benchmarks: pd.DataFrame,
    settings: Decomposition,
) -> Tables:
    draws = pd.concat([chunk.means for chunk in chunks if len(chunk.means)], ignore_index=True)
    binary = is_binary(sample.frame[settings.outcome.column].dropna())
    effects = Effects(settings, point.means, point.support, draws, sample.survey, binary)
    groups = sample.frame[settings.group.column]
    sizes = {name: sample.survey.weights[groups == name].sum() for name in groups.cat.categories}
    means, contrasts = effects.trade_offs(sizes)
    resampled = sum(chunk.recommended for chunk in chunks) / (draws["replicate"] != WHOLE).sum()
    people = rule_tables.person_table(sample, point.advice, resampled, settings)

    weights = point.support[point.support["policy"].isin(effects.estimands)]
    weights = weights.rename(columns={"policy": "estimand"})
    keys = zip(*(point.truncation[key] for key in ("estimator", "estimand", "group")), strict=True)
    return {
        "effects": effects.effects,
        "means": means,
        "contrasts": contrasts,
        "resamples": effects.summary(),
        "recommendations": people,
        "rule_stability": rule_tables.rule_stability(sample, people, settings),
        "weights": weights[
            ["estimand", "estimator", "group", "n", "effective_n", "largest_share"]
        ].reset_index(drop=True),
        "truncation": point.truncation.loc[[effects.usable(*key) for key in keys]].reset_index(
            drop=True
        ),
        "sensitivity": sensitivity.robustness(effects, point.bias_terms, benchmarks),
        "sensitivity_scenario": sensitivity.scenario(effects),
    }
