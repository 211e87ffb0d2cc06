"""Find the maxima of a panel model's likelihood from starting values of our own."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gapcast.forecasting.likelihood import Likelihood, Moments, Point
from gapcast.forecasting.structure import Structure
from gapcast.forecasting.system import Array, Layout, System

MAX_STEPS = 200
SHORT_PANEL = 5


class Local(NamedTuple):
    """The likelihood around one parameter vector."""

    theta: Array
    point: Point
    jacobian: Array
    """Of the observed moments: parameters by moments."""
    gradient: Array
    information: Array
    """Observed: minus the Hessian."""


class Surface:
    """The log-likelihood as a function of a model's parameters."""

    def __init__(self, structure: Structure, likelihood: Likelihood) -> None:
        self.structure, self.likelihood, self.system = structure, likelihood, System(structure)
        self.layout = Layout(structure)

    def moments(self, theta: Array) -> tuple[Array, Array]:
        mean, covariance = self.system.moments(theta)
        p = self.system.width
        return mean[p:], covariance[p:, p:]

    def at(self, theta: Array) -> Point | None:
        return self.likelihood.at(*self.moments(theta))

    def around(self, theta: Array, point: Point) -> Local:
        p, normal = self.system.width, self.system.distribution(theta)
        by_mean, by_covariance = np.zeros_like(normal.mean), np.zeros_like(normal.covariance)
        by_mean[p:], by_covariance[p:, p:] = self.likelihood.slopes(point)
        jacobian = self.likelihood.flatten(normal.d_mean[:, p:], normal.d_covariance[:, p:, p:])
        gradient = normal.d_mean @ by_mean
        gradient += normal.d_covariance.reshape(len(theta), -1) @ by_covariance.ravel()
        information = jacobian @ self.likelihood.information(point, observed=True) @ jacobian.T
        information -= self.system.curvature(theta, normal, by_mean, by_covariance)
        return Local(theta, point, jacobian, gradient, information)

    def expected_information(self, local: Local) -> Array:
        moments = self.likelihood.information(local.point, observed=False)
        return local.jacobian @ moments @ local.jacobian.T


def maxima(surface: Surface, sample: Moments) -> list[Local]:
    """The distinct maxima that the starting values lead to, the highest first."""
    found: list[Local] = []
    for lags in _starting_lags(surface.structure, sample):
        top = climb(surface, sample, lags, found)
        if top is not None:
            found.append(top)
    return sorted(found, key=lambda local: -local.point.loglik)


def climb(surface: Surface, sample: Moments, lags: Array, known: list[Local]) -> Local | None:
    """Newton's method, or Fisher scoring where the surface is not concave, with step halving.

    None if the climb does not end, or ends on a known maximum.
    """
    layout = surface.layout
    theta = _matching(layout, sample, np.broadcast_to(lags, layout.shape[1:]), 1)
    theta += layout.pack({"lags": lags})
    point = surface.at(theta)
    if point is None:
        # Leaving out the residual covariances can make the matched moments impossible.
        theta[layout.of("loadings") | layout.of("random_intercepts")] = 0
        point = surface.at(theta)
    if point is None:
        return None
    for _ in range(MAX_STEPS):
        if any((theta - top.theta) @ top.information @ (theta - top.theta) < 1 for top in known):
            return None
        local = surface.around(theta, point)
        try:
            np.linalg.cholesky(local.information)
            step = np.linalg.solve(local.information, local.gradient)
        except np.linalg.LinAlgError:
            step = np.linalg.lstsq(surface.expected_information(local), local.gradient, 1e-14)[0]
        # The square of the step's length in standard errors.
        remaining = step @ local.gradient
        if remaining < 1e-10:
            return local
        # The best covariances are quadratic in the lags, so the ridge to follow is a parabola.
        # Straight steps leave it, and take several times as many.
        bend = _matching(layout, sample, layout.unpack(step)["lags"], 0)
        bend[layout.of("intercepts")] = 0
        for length in 0.5 ** np.arange(30):
            moved = theta + length * step + length**2 * bend
            trial = surface.at(moved)
            if trial is not None and trial.loglik > point.loglik - 1e-13 * abs(point.loglik):
                theta, point = moved, trial
                break
        else:
            return local if remaining < 1e-5 else None
    return None


def _starting_lags(structure: Structure, sample: Moments) -> Iterator[Array]:
    """Pooled least squares overstates the lags and the within-person regression understates them.

    With random intercepts the likelihood often has another maximum beyond the pooled lags, and
    a short panel with wave-specific lags can have one for each variable.
    """
    p, waves = len(structure.variables), structure.waves
    blocks = sample.covariance.reshape(waves, p, waves, p)

    def regress(centring: Array) -> Array:
        before = np.einsum("ts,tasb->ab", centring, blocks[:-1, :, :-1])
        across = np.einsum("ts,tasb->ab", centring, blocks[:-1, :, 1:])
        return np.linalg.lstsq(before, across)[0].T

    yield (pooled := regress(np.eye(waves - 1)))
    if structure.random_intercepts:
        yield (within := regress(np.eye(waves - 1) - 1 / (waves - 1)))
        yield (beyond := 2 * pooled - within)
        if "lags" in structure.vary_by_wave and p > 1 and waves <= SHORT_PANEL:
            yield from (np.where(row[:, None], beyond, within) for row in np.eye(p, dtype=bool))


def _matching(layout: Layout, sample: Moments, lags: Array, own: float) -> Array:
    """The parameters, lags aside, that match the moments of d_t = own * v_t - A_t v_(t-1)."""
    waves, p = len(lags) + 1, lags.shape[-1]
    later = np.arange(1, waves)
    difference = own * np.eye(p * waves)
    difference.reshape(waves, p, waves, p)[later, :, later - 1] = -lags
    means = (difference @ sample.mean).reshape(waves, p, 1) * np.eye(p)
    blocks = (difference @ sample.covariance @ difference.T).reshape(waves, p, waves, p)
    same = blocks[later, :, later]
    lasting = np.zeros((p, p))
    if layout.structure.random_intercepts:
        lasting = (
            (blocks[1:, :, 1:].sum(axis=(0, 2)) - same.sum(axis=0)) / (waves - 1) / (waves - 2)
        )
    return layout.pack(
        {
            "residuals": same - lasting,
            "first_wave": blocks[0, :, 0],
            "loadings": blocks[0, :, 1:].mean(axis=1),
            "random_intercepts": lasting,
            "means": means[0],
            "intercepts": means[1:],
        }
    )
