"""Result tables as CSV, without losing a digit or mistaking a name for a number."""

from pathlib import Path

import pandas as pd

TEXT = (
    "estimand",
    "group",
    "id",
    "level",
    "mediator",
    "note",
    "pattern",
    "question",
    "variable",
    "versus",
)


def write_table(table: pd.DataFrame, path: Path) -> None:
    table.to_csv(path, index=False, lineterminator="\n")


def read_table(path: Path) -> pd.DataFrame:
    """Only an empty cell is missing: a category may well be called `None`."""
    return pd.read_csv(
        path,
        dtype=dict.fromkeys(TEXT, "str"),
        keep_default_na=False,
        na_values=[""],
        float_precision="round_trip",
    )
