"""The estimands, each as a policy: g_t, the chance of the mediator that it gives each person."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from gapcast.decomposition.design import Design
from gapcast.stats.logistic import expit
from gapcast.stats.resampling import Array, Block

EQUALISING = ("IME", "IIE", "ICE")
"""The estimands that give a comparison group the reference group's rates."""
MOST_STAGES_FOR_PATTERNS = 3
EVERYONE = slice(None)


@dataclass(frozen=True)
class Policy:
    estimand: str
    chance: Callable[[int, slice], Array]
    """g_t for a stage and some people: one row for each resample, or one for all."""
    groups: Sequence[int]
    """The groups that it is applied to."""
    source: int = 0
    """For an equalising policy, the group whose rates it hands out."""

    @property
    def name(self) -> str:
        """The policies that hand a group its own rates, g', share a name."""
        return own_rates(self.estimand) if self.source else self.estimand


def own_rates(estimand: str) -> str:
    return f"{estimand} own rates"


def controlled(stages: int) -> dict[str, tuple[int, ...]]:
    """The CDEs that are reported, with their patterns."""
    patterns = (
        list(product((0, 1), repeat=stages))
        if stages <= MOST_STAGES_FOR_PATTERNS
        else [(0,) * stages, (1,) * stages]
    )
    return {f"CDE({','.join(map(str, pattern))})": pattern for pattern in patterns}


def estimands(stages: int) -> list[str]:
    return [*controlled(stages), "IME", "ICDE", "IIE", "ICE"]


def constant(estimand: str, pattern: Sequence[int], groups: Sequence[int]) -> Policy:
    return Policy(estimand, lambda t, _: np.full((1, 1), pattern[t] == 1), groups)


def following(rules: Sequence[Array], groups: Sequence[int]) -> Policy:
    return Policy("ICDE", lambda t, rows: rules[t][:, rows], groups)


class Rates:
    """Logistic regressions of taking a mediator, or of following its rule, in each resample."""

    def __init__(
        self, design: Design, block: Block, printed: Sequence[Array], rules: Sequence[Array]
    ) -> None:
        self.design, self.block, self.printed, self.rules = design, block, printed, rules
        self._fits: dict[tuple[object, ...], Array] = {}

    def fit(self, t: int, follow: bool, columns: Array, group: int | None) -> Array:
        key = (t, follow, columns.tobytes(), group)
        if key not in self._fits:
            taken = self.design.mediators[t]
            rows = EVERYONE if group is None else self.design.rows[group]
            if follow:
                logit = self.design.logit(
                    f"follows {t}", self.printed[t][0] == taken, columns, group
                )
                response = self.rules[t][:, rows] == taken[rows]
            else:
                logit, response = self.design.logit(f"mediator {t}", taken, columns, group), None
            self._fits[key] = logit.refit(self.block.weights[:, rows], self.block.exact, response)
        return self._fits[key]

    def predict(
        self, t: int, follow: bool, columns: Array, group: int | None, rows: slice
    ) -> Array:
        kind = np.float64 if self.block.exact else np.float32
        regressors = self.design.take(columns)[rows].astype(kind)
        return expit(self.fit(t, follow, columns, group).astype(kind) @ regressors.T)


def equalising(estimand: str, rates: Rates, source: int) -> Policy:
    """Equations 3, 16 and 19."""
    design = rates.design

    def chance(t: int, rows: slice) -> Array:
        columns = design.baseline
        if estimand == "ICE":
            tailoring = np.setdiff1d(design.stages[t].tailoring, design.indicators)
            columns = np.union1d(columns, tailoring)
        rate = rates.predict(t, estimand == "IIE", columns, source, rows)
        return np.abs(rate - ~rates.rules[t][:, rows]) if estimand == "IIE" else rate

    return Policy(estimand, chance, [source] if source else range(1, len(design.groups)), source)


def policies(rates: Rates) -> list[Policy]:
    groups = range(len(rates.design.groups))
    return [
        *(constant(*cde, groups) for cde in controlled(len(rates.rules)).items()),
        following(rates.rules, groups),
        *(equalising(estimand, rates, source) for estimand in EQUALISING for source in groups),
    ]


def agreement(chance: Array, taken: Array) -> Array:
    """g_t(observed M_t)."""
    if chance.dtype == bool:
        return chance == (taken == 1)
    return np.abs(chance - (taken == 0).astype(chance.dtype))
