"""The panel model as one linear system, z = a + C z + r with Var(r) = W.

z stacks the random intercepts and the waves. The parameter vector holds K = Cov(v_1, eta) in place
of the loadings and S = Var(v_1) in place of S1. That makes a, C and W linear in it, and keeps an
optimiser from drifting towards a singular Phi with huge loadings.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gapcast.forecasting.structure import BLOCKS, COVARIANCES, Cell, Structure

Array = NDArray[np.float64]


class Gaussian(NamedTuple):
    """A normal distribution, with the derivatives of its moments (parameters come first)."""

    mean: Array
    covariance: Array
    d_mean: Array
    d_covariance: Array


class Layout:
    """Moves between a parameter vector and its matrices, each a stack over waves 2 to T.

    Means and intercepts lie on a diagonal, and what has no wave is repeated.
    """

    def __init__(self, structure: Structure) -> None:
        self.structure = structure
        p = len(structure.variables)
        self.shape = (len(BLOCKS), structure.waves - 1, p, p)
        self._blocks = np.array([BLOCKS.index(each.block) for each in structure.parameters])
        self._rows, self._columns = np.array([each[2:4] for each in structure.parameters]).T
        self._waves = np.array(
            [
                [each.wave in (None, t + 2) for t in range(self.shape[1])]
                for each in structure.parameters
            ]
        )

    def of(self, block: str) -> NDArray[np.bool_]:
        return self._blocks == BLOCKS.index(block)

    def pack(self, matrices: Mapping[str, NDArray]) -> NDArray:
        """A parameter that all waves share is their average. Absent matrices are zero."""
        stacks = np.zeros(self.shape, np.result_type(*matrices.values()))
        for block, matrix in matrices.items():
            stacks[BLOCKS.index(block)] = matrix
        by_wave = stacks[self._blocks, :, self._rows, self._columns]
        return (by_wave * self._waves).sum(axis=1) / self._waves.sum(axis=1)

    def unpack(self, theta: NDArray) -> dict[str, NDArray]:
        stacks = np.zeros(self.shape, theta.dtype)
        j, wave = np.nonzero(self._waves)
        stacks[self._blocks[j], wave, self._rows[j], self._columns[j]] = theta[j]
        return {
            block: stack + np.triu(stack, 1).mT if block in COVARIANCES else stack
            for block, stack in zip(BLOCKS, stacks, strict=True)
        }


class System:
    def __init__(self, structure: Structure, waves: int | None = None) -> None:
        """Past the last wave, whatever varies by wave keeps its last value."""
        waves = max(waves or 0, structure.waves)
        self.width = p = len(structure.variables)
        count, size = len(structure.parameters), p * (waves + 1)
        self.d_constants = np.zeros((count, size))
        self.d_paths = np.zeros((count, size, size))
        self.d_noise = np.zeros((count, size, size))
        self.fixed_paths = np.zeros((size, size))
        self.fixed_paths[2 * p :, :p] = np.tile(np.eye(p), (waves - 1, 1))
        corners = {"first_wave": (1, 1), "loadings": (1, 0), "random_intercepts": (0, 0)}
        for j, (_, block, a, b, wave) in enumerate(structure.parameters):
            later = [t for t in range(2, waves + 1) if wave in (None, min(t, structure.waves))]
            if block in ("means", "intercepts"):
                for t in [1] if block == "means" else later:
                    self.d_constants[j, t * p + a] = 1
            elif block == "lags":
                for t in later:
                    self.d_paths[j, t * p + a, (t - 1) * p + b] = 1
            else:
                for t, s in (
                    [corners[block]] if block in corners else zip(later, later, strict=True)
                ):
                    self.d_noise[j, t * p + a, s * p + b] = self.d_noise[
                        j, s * p + b, t * p + a
                    ] = 1

    def position(self, cell: Cell) -> int:
        return cell.wave * self.width + cell.variable

    def moments(self, theta: Array) -> tuple[Array, Array]:
        """The observational mean and covariance, without the cost of their derivatives."""
        return self._solve(theta, self._total_effects(theta, 1.0), theta @ self.d_constants)

    def distribution(self, theta: Array, do: Mapping[Cell, float] | None = None) -> Gaussian:
        """mu = B a and V = B W B', with B = (I - C)^-1, after an intervention.

        A variable that is set passes on its new level, while its own entry keeps the value that it
        had just before. That value can be conditioned on; the level says nothing about a person.
        """
        free, levels = np.ones(len(self.fixed_paths)), np.zeros(len(self.fixed_paths))
        for cell, level in (do or {}).items():
            free[self.position(cell)], levels[self.position(cell)] = 0, level
        total = self._total_effects(theta, free)
        d_constants = self.d_constants + self.d_paths @ levels
        mean, covariance = self._solve(theta, total, theta @ d_constants)
        d_paths = self.d_paths * free
        half = total @ (d_paths @ covariance + self.d_noise @ (total.T / 2))
        d_mean = (d_constants + d_paths @ mean) @ total.T
        return Gaussian(mean, covariance, d_mean, half + half.mT)

    def curvature(self, theta: Array, at: Gaussian, by_mean: Array, by_covariance: Array) -> Array:
        """The Hessian of g'mu + tr(H V) in the parameters, for fixed g and symmetric H."""
        moved = self._total_effects(theta, 1.0) @ self.d_paths
        rows = (len(theta), -1)
        weighted = by_covariance @ moved
        half = (by_mean @ moved) @ at.d_mean.T
        half += (
            weighted.reshape(rows) @ (2 * at.d_covariance - moved @ at.covariance).reshape(rows).T
        )
        return half + half.T

    def _total_effects(self, theta: Array, free: Array | float) -> Array:
        paths = (self.fixed_paths + _combine(theta, self.d_paths)) * free
        return np.linalg.inv(np.eye(len(paths)) - paths)

    def _solve(self, theta: Array, total: Array, constants: Array) -> tuple[Array, Array]:
        return total @ constants, total @ _combine(theta, self.d_noise) @ total.T


def _combine(theta: Array, matrices: Array) -> Array:
    return (theta @ matrices.reshape(len(theta), -1)).reshape(matrices.shape[1:])
