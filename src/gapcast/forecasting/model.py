"""A panel model with values: fitted, supplied, or refused with a reason."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gapcast.errors import StudyError
from gapcast.forecasting.estimates import Estimate, Uncertainty
from gapcast.forecasting.likelihood import is_singular
from gapcast.forecasting.structure import Cell, Structure
from gapcast.forecasting.system import Array, Gaussian, Layout, System

Status = Literal["ok", "borderline", "inadmissible", "not_fitted"]
"""A borderline fit is inadmissible, but as sampling error alone often makes a correct model."""

MATRICES = {
    "random_intercepts": "the random intercepts",
    "first_wave": "the first wave, net of the random intercepts,",
    "residuals": "the residuals",
}


def _nothing() -> Array:
    return np.empty(0)


@dataclass(frozen=True)
class Model:
    """`theta` describes (v - centre) / scale, so that no result depends on the variables' units."""

    structure: Structure
    status: Status
    note: str = ""
    theta: Array = field(default_factory=_nothing)
    centre: Array = field(default_factory=_nothing)
    scale: Array = field(default_factory=_nothing)
    uncertainty: Uncertainty = field(default_factory=Uncertainty)

    @property
    def is_usable(self) -> bool:
        return self.status in ("ok", "borderline")

    def distribution(self, waves: int, do: Mapping[Cell, float] | None = None) -> Gaussian:
        """The random intercepts and at least `waves` waves, in the variables' own units."""
        waves = max(waves, self.structure.waves)
        levels = {
            cell: (level - self.centre[cell.variable]) / self.scale[cell.variable]
            for cell, level in (do or {}).items()
        }
        normal = System(self.structure, waves).distribution(self.theta, levels)
        scale = np.tile(self.scale, waves + 1)
        square = np.outer(scale, scale)
        return Gaussian(
            np.r_[0 * self.centre, np.tile(self.centre, waves)] + scale * normal.mean,
            square * normal.covariance,
            scale * normal.d_mean,
            square * normal.d_covariance,
        )

    def matrices(self, theta: NDArray) -> dict[str, NDArray]:
        """The matrices of the article's parameters, with G and S1, in the variables' own units."""
        found = Layout(self.structure).unpack(theta)
        if self.structure.random_intercepts:
            shared = found["loadings"]
            found["loadings"] = np.linalg.solve(found["random_intercepts"], shared.mT).mT
            found["first_wave"] = found["first_wave"] - found["loadings"] @ shared.mT
        rows, identity = self.scale[:, None], np.eye(len(self.scale))
        for block in found:
            if block in ("lags", "loadings"):
                found[block] = rows * found[block] / self.scale
            elif block in MATRICES:
                found[block] = rows * found[block] * self.scale
            else:
                found[block] = rows * found[block] + identity * self.centre
        found["intercepts"] -= (found["lags"] @ self.centre)[..., None] * identity
        return found

    def improper_matrix(self) -> str | None:
        """The first covariance matrix that no real variables could have, in words."""
        lasting = Layout(self.structure).unpack(self.theta)["random_intercepts"][0]
        if self.structure.random_intercepts and is_singular(lasting):
            return MATRICES["random_intercepts"]
        found = self.matrices(self.theta)
        for block in ("first_wave", "residuals"):
            if any(is_singular(matrix) for matrix in found[block]):
                return MATRICES[block]
        return None

    def parameters(self) -> pd.DataFrame:
        table = pd.DataFrame({"parameter": [each.name for each in self.structure.parameters]})
        estimate = Estimate(np.full(len(table), np.nan), np.zeros((len(table), 0)))
        if self.status != "not_fitted":
            # A complex step gives each derivative to machine precision.
            layout, steps = Layout(self.structure), 1e-30j * np.eye(len(table))
            moved = np.array([layout.pack(self.matrices(self.theta + step)) for step in steps])
            estimate = Estimate(layout.pack(self.matrices(self.theta)), moved.imag.T * 1e30)
        return table.assign(**self.uncertainty.summary(estimate), note=self.note)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "Model":
        shape = saved["structure"]
        lists = {key: tuple(shape[key]) for key in ("variables", "vary_by_wave")}
        return cls(
            Structure(**{**shape, **lists}),
            saved["status"],
            saved["note"],
            np.array(saved["theta"]),
            np.array(saved["centre"]),
            np.array(saved["scale"]),
            Uncertainty.from_json(saved["uncertainty"]),
        )


def supplied(structure: Structure, values: Mapping[str, float]) -> Model:
    """The model that a study gives in place of data."""
    if structure.waves < 2:
        return Model(structure, "not_fitted", "A single wave holds no effect over time.")
    layout, size = Layout(structure), len(structure.variables)
    given = [values.get(p.name, values.get(p.shared_name, 0.0)) for p in structure.parameters]
    found = layout.unpack(np.array(given))
    shared = found["loadings"] @ found["random_intercepts"]
    found["first_wave"] += shared @ found["loadings"].mT
    theta = layout.pack(found | {"loadings": shared})
    model = Model(structure, "ok", "", theta, np.zeros(size), np.ones(size))
    if matrix := model.improper_matrix():
        raise StudyError(
            f"forecast.parameters: the covariance matrix of {matrix} is not positive definite. "
            "Give positive variances, and covariances that imply correlations between -1 and 1."
        )
    return model
