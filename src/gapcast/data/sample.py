"""What the data layer hands to an analysis."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from gapcast.stats.resampling import SurveyDesign

ValueLabels = Mapping[str, Mapping[float | str, str]]
"""For each labelled column, the label of each code."""


@dataclass(frozen=True)
class Sample:
    """The people of one analysis.

    `frame` is indexed by id and has the study's columns under the study's spelling. Numbers are
    float64, with NaN where missing. Mediators and a binary outcome are 0.0 or 1.0. Categories are
    `pd.Categorical` of text, without unused levels. The group is never missing, and its levels
    are the reference and then the comparison groups, in the study's order.
    """

    frame: pd.DataFrame
    survey: SurveyDesign
    value_labels: ValueLabels = field(default_factory=dict)
