"""Which parameters a cross-lagged panel model has, and what they are called.

    v_1 = m + G eta + e_1                     Var(e_1) = S1, Var(eta) = Phi
    v_t = c_t + A_t v_(t-1) + eta + e_t       Var(e_t) = Psi_t

The study file's validation uses this module, so it imports nothing heavy.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement, product
from typing import NamedTuple

VARYING = ("intercepts", "lags", "residuals")
COVARIANCES = ("residuals", "first_wave", "random_intercepts")
BLOCKS = ("lags", "loadings", "means", "intercepts", *COVARIANCES)


class Cell(NamedTuple):
    """One variable, counted from 0, at one wave. Wave 0 holds the random intercepts."""

    variable: int
    wave: int


class Parameter(NamedTuple):
    name: str
    block: str
    """lags (A), residuals (Psi), first_wave (S1), loadings (G), random_intercepts (Phi),
    means (m) or intercepts (c)."""
    row: int
    column: int
    wave: int | None
    """The wave of the dependent variable, or None for one value at all waves."""

    @property
    def shared_name(self) -> str:
        return self.name.removesuffix(f"_t{self.wave}") if self.wave else self.name

    @property
    def may_be_omitted(self) -> bool:
        """Supplied means, intercepts and covariances default to zero."""
        is_covariance = self.block in COVARIANCES and self.row != self.column
        return is_covariance or self.block in ("means", "intercepts")


@dataclass(frozen=True)
class Structure:
    variables: tuple[str, ...]
    waves: int
    random_intercepts: bool
    vary_by_wave: tuple[str, ...]
    residual_covariances: bool

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        size = range(len(self.variables))
        square = list(product(size, size))
        triangle = list(combinations_with_replacement(size, 2))
        diagonal = [(a, a) for a in size]
        blocks = [
            ("lags", "c_{}{}", square),
            ("residuals", "psi_{}{}", triangle if self.residual_covariances else diagonal),
            ("first_wave", "psi_{}1{}1", triangle),
            ("loadings", "c_{}1_eta{}", square if self.random_intercepts else []),
            ("random_intercepts", "psi_eta{}_eta{}", triangle if self.random_intercepts else []),
            ("means", "mean_{}1", diagonal),
            ("intercepts", "int_{}", diagonal),
        ]
        return tuple(parameter for block in blocks for parameter in self._block(*block))

    def _block(self, block: str, pattern: str, pairs: list[tuple[int, int]]) -> Iterator[Parameter]:
        waves = range(2, self.waves + 1) if block in self.vary_by_wave else [None]
        for wave, (a, b) in product(waves, pairs):
            name = pattern.format(self.variables[a], self.variables[b])
            yield Parameter(name + (f"_t{wave}" if wave else ""), block, a, b, wave)

    @property
    def waves_needed(self) -> int:
        if not self.random_intercepts:
            return 2
        return 4 if "lags" in self.vary_by_wave else 3

    @property
    def freest(self) -> "Structure":
        """The model that holds nothing equal across waves."""
        return replace(self, vary_by_wave=VARYING, residual_covariances=True)

    def of_supplied(self, values: Mapping[str, float]) -> "Structure":
        """The simplest structure that holds the supplied parameters."""
        given = [p for p in self.freest.parameters if values.get(p.name, values.get(p.shared_name))]
        varying = {p.block for p in self.freest.parameters if p.wave and p.name in values}
        return replace(
            self,
            vary_by_wave=tuple(block for block in VARYING if block in varying),
            residual_covariances=any(p.block == "residuals" and p.row != p.column for p in given),
        )
