"""Whether a paper can show a sample's groups. This is known before anything is fitted."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from gapcast.errors import StudyError
from gapcast.report.disclosure import is_small
from gapcast.report.settings import Disclosure


def check_groups(
    frame: pd.DataFrame,
    group: str,
    outcome: str,
    labels: Mapping[Any, str],
    disclosure: Disclosure | None,
) -> None:
    """`labels` are the group column's entry in `data.level_labels`."""
    given = {str(level): label for level, label in labels.items()}
    named: dict[str, Any] = {}
    is_binary = frame[outcome].dropna().isin([0, 1]).all()
    for level, values in frame.groupby(group)[outcome]:
        name = given.get(str(level)) or str(level)
        if (other := named.setdefault(name.strip().casefold(), level)) != level:
            raise StudyError(
                f"data.level_labels.{group} calls both '{other}' and '{level}' '{name}', so the "
                "paper could not tell them apart. Give each group a label of its own."
            )
        if disclosure is None:
            continue
        limit = f"disclosure.min_cell is {disclosure.min_cell}"
        fix = "Leave it out of decomposition.group, or merge it with another."
        if is_small(len(values), disclosure):
            raise StudyError(
                f"{limit}, and group '{level}' has too few people for any of its results to be "
                f"shown. {fix}"
            )
        if is_binary and is_small(values.value_counts(), disclosure).any():
            raise StudyError(
                f"{limit}, and in group '{level}' so few people have one of the two values of "
                f"'{outcome}' that the disparity would give their number away. {fix}"
            )
