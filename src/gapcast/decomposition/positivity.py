"""The positivity guard: can the people of a group stand in for what a policy would do to them?

Regressions give a number whatever the data, so this looks at the weights and patterns themselves.
"""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import pandas as pd

from gapcast.decomposition.estimators.weighting import Weights, agreement_product
from gapcast.decomposition.fits import Fits
from gapcast.decomposition.policies import EVERYONE, MOST_STAGES_FOR_PATTERNS, Policy, agreement
from gapcast.stats.least_squares import regress
from gapcast.stats.resampling import Array

STATUSES = ("ok", "thin", "not_estimable")
OK, THIN, NOT_ESTIMABLE = range(3)
TOO_FEW, FEW = 10, 50
# The share of a group that a policy may send where nobody of theirs has been.
UNSEEN_PATTERN = 0.01
OUT_OF_REACH, PARTLY_OUT_OF_REACH = 0.05, 0.005
IMPOSSIBLE = 1e-3

Finding = tuple[int, str]


def support(fits: Fits, incomplete: pd.DataFrame | None = None) -> pd.DataFrame:
    """One row for each estimator, policy and group, from the whole of one complete sample.

    `incomplete` is the sample before imputation. Someone whose outcome or mediators were imputed
    shows nothing about the effect of the one on the other, and is not counted.
    """
    design, rows = fits.design, []
    frame = design.frame if incomplete is None else incomplete
    order = EVERYONE if incomplete is None else design.order
    has_outcome = frame[design.settings.outcome.column].notna().to_numpy()[order]
    seen = (
        has_outcome & frame[list(design.settings.mediators)].notna().to_numpy().all(axis=1)[order]
    )
    published = Weights(fits, design.settings.propensity_weights.truncate)
    estimators = design.settings.estimators
    for r, group in enumerate(design.groups):
        people = design.rows[r]
        cases = {"observed": dict.fromkeys(estimators, (design.weights * has_outcome)[people])}
        findings: dict[str, list[Finding]] = {"observed": []}
        for policy in (policy for policy in fits.policies if r in policy.groups):
            plain = fits.block.weights[:, people] * fits.inverse_product[:, people]
            cases[policy.name] = {
                estimator: (
                    plain * agreement_product(fits, policy, people)
                    if estimator == "doubly_robust"
                    else published.under(policy, r)
                )[0]
                * seen[people]
                for estimator in estimators
            }
            findings[policy.name] = [
                *_patterns(fits, policy, r, seen[people]),
                *_reach(fits, policy, r),
                *_tailoring(fits, policy, r),
            ]
        for name, by_estimator in cases.items():
            for estimator, weights in by_estimator.items():
                total = weights.sum()
                effective = total**2 / (weights @ weights) if total > 0 else 0.0
                found = [*findings[name], *_size(effective, group), *_centre(fits, r, weights)]
                status, note = max(found, key=lambda finding: finding[0], default=(OK, ""))
                largest = weights.max() / total if total > 0 else np.nan
                size = np.count_nonzero(weights)
                rows.append((estimator, name, group, size, effective, largest, status, note))
    names = ["estimator", "policy", "group", "n", "effective_n", "largest_share", "status", "note"]
    return pd.DataFrame(rows, columns=names)


def pool_support(supports: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Sizes are averaged. The verdict is the worst, since every imputation enters the result."""
    table = supports[0].copy()
    for name in ("n", "effective_n", "largest_share"):
        table[name] = np.mean([each[name] for each in supports], axis=0)
    statuses = np.array([each["status"] for each in supports])
    worst, rows = statuses.argmax(axis=0), np.arange(len(table))
    table["note"] = np.array([each["note"] for each in supports])[worst, rows]
    table["status"] = np.array(STATUSES)[statuses[worst, rows]]
    return table.assign(n=table["n"].round().astype(int))


def _size(effective: float, group: str) -> Iterator[Finding]:
    for status, limit, words in ((NOT_ESTIMABLE, TOO_FEW, "ten"), (THIN, FEW, "fifty")):
        if effective < limit - 1e-9:
            size = f"an effective sample of fewer than {words} people"
            yield status, f"In group {group}, this rests on {size}."


def _patterns(fits: Fits, policy: Policy, r: int, seen: Array) -> Iterator[Finding]:
    """Patterns that the policy hands out, but the group never or hardly shows.

    Of a long sequence most patterns are absent by chance, so runs of three stages are checked.
    """
    design, rows = fits.design, fits.design.rows[r]
    weights, names = design.weights[rows], design.settings.mediators
    taken = [mediator[rows] for mediator in design.mediators]
    chances = [np.broadcast_to(policy.chance(t, rows)[0], len(weights)) for t in range(len(taken))]
    width = min(len(taken), MOST_STAGES_FOR_PATTERNS)
    for first in range(len(taken) - width + 1):
        run = slice(first, first + width)
        shown = np.bincount(2 ** np.arange(width)[::-1] @ np.array(taken[run], np.intp), seen, 8)
        for count, pattern in zip(shown, product((0, 1), repeat=width), strict=False):
            if count >= TOO_FEW:
                continue
            handed = [g if m else 1.0 - g for g, m in zip(chances[run], pattern, strict=True)]
            share = np.average(np.prod(handed, axis=0), weights=weights)
            words = ", ".join(f"{name} = {m}" for name, m in zip(names[run], pattern, strict=True))
            if count == 0 and share >= UNSEEN_PATTERN:
                group = design.groups[r]
                yield (
                    NOT_ESTIMABLE,
                    f"This needs the pattern {words}, which group {group} never shows.",
                )
            elif share * len(weights) >= max(count, 0.5):
                group = design.groups[r]
                yield (
                    THIN,
                    f"This needs the pattern {words}, which group {group} hardly ever shows.",
                )


def _graded(share: float, note: str) -> Iterator[Finding]:
    if share >= PARTLY_OUT_OF_REACH:
        yield NOT_ESTIMABLE if share >= OUT_OF_REACH else THIN, note


def _reach(fits: Fits, policy: Policy, r: int) -> Iterator[Finding]:
    """People to whom the policy gives a value that nobody with their history takes."""
    design, rows = fits.design, fits.design.rows[r]
    weights = design.weights[rows]
    for t, name in enumerate(design.settings.mediators):
        inverse = fits.inverse[t][0, rows]
        agrees = agreement(policy.chance(t, rows), design.mediators[t][rows])[0]
        if weights.sum() > 0:
            certain = 1 / inverse > 1 - IMPOSSIBLE
            yield from _graded(
                np.average((1.0 - agrees) * certain, weights=weights),
                f"For some people in group {design.groups[r]}, earlier variables predict {name} "
                "almost perfectly, so nobody shows what the other value would bring them.",
            )
        weights = weights * agrees * inverse


def _tailoring(fits: Fits, policy: Policy, r: int) -> Iterator[Finding]:
    """Categories for which the reference group has no rate to hand out."""
    design = fits.design
    if policy.estimand != "ICE" or policy.source:
        return
    for name in dict.fromkeys(name for s in design.settings.stages for name in s.tailoring):
        column = design.frame[name].array
        if isinstance(column, pd.Categorical) and name != design.settings.group.column:
            absent = ~np.isin(column.codes[design.rows[r]], column.codes[design.rows[0]])
            yield from _graded(
                np.average(absent, weights=design.weights[design.rows[r]]),
                f"Group {design.groups[r]} has a category of {name} that the reference group "
                "lacks, so there is no rate to equalise it to.",
            )


def _centre(fits: Fits, r: int, weights: Array) -> Iterator[Finding]:
    """Baseline covariates whose centre lies where these people have no variation."""
    design, centre = fits.design, fits.centre[0]
    covariates = design.covariates[design.rows[r]]
    for position in range(1, len(centre)) if weights.sum() > 0 else ():
        # A covariate's own mean at the centre is the centre, unless it does not vary here.
        reached = regress(covariates, covariates[:, position], weights[None])[0] @ centre
        name = design.terms[design.baseline[position]].variable
        yield from _graded(
            abs(reached - centre[position]),
            f"In group {design.groups[r]}, the people behind this lack some values of {name}, "
            "so their mean cannot be taken at the common value of the baseline covariates.",
        )
