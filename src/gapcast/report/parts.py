"""The analyses that share the paper, in the order in which they appear."""

from gapcast.report.model import Part
from gapcast.report.results import Results


def collect(results: Results) -> list[Part]:
    parts = []
    if results.settings.get("decomposition"):
        from gapcast.report.decomposition import part as decomposition

        parts.append(decomposition.part(results))
    if results.settings.get("forecast"):
        from gapcast.report.forecast import part as forecast

        parts.append(forecast.part(results))
    if results.settings.get("simulation"):
        from gapcast.report.simulation import part as simulation

        parts.append(simulation.part(results))
    if results.settings.get("compare_with"):
        from gapcast.report.changes import part as changes

        parts.append(changes.part(results))
    return parts
