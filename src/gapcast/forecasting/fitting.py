"""Fit panel models by maximum likelihood, using every observed value."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gapcast.data.sample import Sample
from gapcast.forecasting import sampling
from gapcast.forecasting.estimates import Uncertainty
from gapcast.forecasting.goodness import Yardstick
from gapcast.forecasting.likelihood import Likelihood, Moments, is_singular, patterns_of, saturated
from gapcast.forecasting.model import Model
from gapcast.forecasting.search import Local, Surface, maxima
from gapcast.forecasting.structure import Structure
from gapcast.forecasting.system import Array
from gapcast.forecasting.tables import ALPHA
from gapcast.stats.resampling import SurveyDesign

MAX_PATTERN_CELLS = 40_000_000
"""Patterns of gaps times the squared number of columns: the size of the largest arrays."""
RIVAL_GAP = 3.0
"""A maximum within this much log-likelihood of the highest explains the data about as well."""

UNIDENTIFIED = (
    "The model is not identified by these data: different parameter values explain them equally "
    "well. Hold more parameters equal across waves, or add waves."
)
COLLINEAR = (
    "Too few people have all of the columns, or among them some columns repeat others or are sums "
    "of them. Remove the redundant variable, or the waves that few people have."
)
NO_MAXIMUM = (
    "The likelihood has no maximum that could be found, as happens when the data hold too little "
    "information for the model. Hold more parameters equal across waves, or add people or waves."
)


class Fit(NamedTuple):
    model: Model
    statistics: dict[str, float]
    rival: "Fit | None" = None
    """Another maximum that is nearly as high."""


class Standardised:
    """The data with each variable on one scale over all waves, and what all models share."""

    def __init__(self, values: Array, design: SurveyDesign, width: int, centred: bool) -> None:
        by_variable = values.reshape(-1, width)
        self.centre = np.nanmean(by_variable, axis=0) * centred
        self.scale = np.nanstd(by_variable, axis=0)
        self.shift = -float(
            sampling.relative_weights(design)
            @ ~np.isnan(values)
            @ np.resize(np.log(self.scale), values.shape[1])
        )
        standard = ((by_variable - self.centre) / self.scale).reshape(values.shape)
        self.likelihood = Likelihood(standard, sampling.relative_weights(design))
        self.moments = saturated(self.likelihood)
        self.yardstick = Yardstick(self.likelihood, self.moments, design)


class Fitter:
    """Fits any number of models to one sample."""

    def __init__(self, sample: Sample, columns: tuple[str, ...]) -> None:
        values = sample.frame[list(columns)].to_numpy(float)
        observed = ~np.isnan(values).all(axis=1)
        self.columns, self.values = columns, values[observed]
        self.design = sample.survey.take(observed)
        self._standardised: dict[bool, Standardised] = {}

    def fit(self, structure: Structure) -> Fit:
        if reason := _too_few_waves(structure) or self._obstacle:
            return Fit(Model(structure, "not_fitted", reason), {})
        # One intercept for all waves under lags that vary is a claim about the origin of the scale.
        centred = "intercepts" in structure.vary_by_wave or "lags" not in structure.vary_by_wave
        if centred not in self._standardised:
            width = len(structure.variables)
            self._standardised[centred] = Standardised(self.values, self.design, width, centred)
        data = self._standardised[centred]
        if len(structure.parameters) > data.yardstick.known.sum():
            return Fit(Model(structure, "not_fitted", UNIDENTIFIED), {})
        surface = Surface(structure, data.likelihood)
        tops = maxima(surface, data.moments)
        if not tops:
            reason = COLLINEAR if is_singular(data.moments.covariance) else NO_MAXIMUM
            return Fit(Model(structure, "not_fitted", reason), {})
        near = [self._describe(data, surface, tops[0])]
        limit = RIVAL_GAP * near[0].statistics.get("scaling_factor", 1)
        for top in tops[1:]:
            if near[0].statistics and tops[0].point.loglik - top.point.loglik < limit:
                near.append(self._describe(data, surface, top))
        return _judge([near[0], *(fit for fit in near[1:] if fit.statistics)])

    @cached_property
    def _obstacle(self) -> str | None:
        """What keeps any model from being fitted to these columns."""
        people, count = self.values.shape
        if people <= count:
            return "There are too few people: the model needs more people than measurements."
        for name, column in zip(self.columns, self.values.T, strict=True):
            if not np.fmax.reduce(column) > np.fmin.reduce(column):
                return f"Column {name} does not vary, so its effects cannot be estimated."
        if len(patterns_of(self.values)[0]) > (limit := MAX_PATTERN_CELLS // count**2):
            return (
                f"The data have more patterns of missing values than the limit of {limit:,} for "
                f"{count} columns. Use fewer variables or waves."
            )
        return None

    def _describe(self, data: Standardised, surface: Surface, top: Local) -> Fit:
        expected = surface.expected_information(top)
        if is_singular(expected, 1e-11) or is_singular(top.information, 1e-11):
            return Fit(Model(surface.structure, "not_fitted", UNIDENTIFIED), {})
        fitted = Moments(*surface.moments(top.theta), top.point.loglik)
        simple = sampling.is_simple(self.design)
        complete = data.likelihood.seen.all()
        covariance = np.linalg.inv(expected if simple and complete else top.information)
        if not simple:
            scores = data.likelihood.scores(fitted.mean, fitted.covariance)
            influence = top.jacobian.T @ covariance
            chunks = ((rows, chunk @ influence) for rows, chunk in scores)
            covariance = sampling.covariance_of_totals(self.design, chunks)
        uncertainty = Uncertainty(covariance, sampling.degrees_of_freedom(self.design))
        model = Model(surface.structure, "ok", "", top.theta, data.centre, data.scale, uncertainty)
        if matrix := model.improper_matrix():
            note = (
                f"The fit is inadmissible: its covariance matrix of {matrix} implies a negative "
                "variance or a correlation beyond one."
            )
            model = replace(model, status="inadmissible", note=note)
        return Fit(model, data.yardstick.statistics(fitted, top.jacobian, data.shift))


def _judge(fits: list[Fit]) -> Fit:
    """The highest of some maxima, with intervals that allow for the others."""
    if not fits[0].statistics:
        return fits[0]
    # Mirror-image solutions can tie exactly, and then only the admissible one is a model.
    tie = fits[0].statistics["loglik"] - 1e-5
    fits.sort(key=lambda fit: fit.statistics["loglik"] < tie or fit.model.status != "ok")
    (model, statistics, _), *others = fits
    if others:
        rivals = np.array([other.model.theta - model.theta for other in others])
        model = replace(model, uncertainty=replace(model.uncertainty, rivals=rivals))
    # Sampling error alone makes many fits of a correct model inadmissible, and their lags are
    # sound. If the model is rejected too, nothing is.
    if model.status == "inadmissible" and statistics.get("pvalue", 0) >= ALPHA:
        model = replace(model, status="borderline")
    return Fit(model, statistics, others[0] if others else None)


def _too_few_waves(structure: Structure) -> str | None:
    if structure.waves >= structure.waves_needed:
        return None
    if structure.waves == 1:
        return "There are too few waves: a single wave holds no effect over time."
    kind, fix = "random intercepts", "set random_intercepts to false"
    if structure.waves == 3:
        kind, fix = "random intercepts and wave-specific lags", "take lags out of vary_by_wave"
    return (
        f"There are too few waves: a model with {kind} needs {structure.waves_needed}, and the "
        f"study has {structure.waves}. Add waves, or {fix}."
    )
