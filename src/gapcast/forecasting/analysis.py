"""The whole forecast in memory, by the same two steps as the workflow."""

from gapcast.data.sample import Sample
from gapcast.forecasting.answers import answer
from gapcast.forecasting.estimation import estimate
from gapcast.forecasting.settings import Inquiry
from gapcast.forecasting.tables import Tables


def forecast(sample: Sample | None, settings: Inquiry) -> Tables:
    """Every table of the forecast. Supplied parameters need no sample."""
    models, tables = estimate(sample, settings)
    return tables | answer(sample, settings, models)
