"""The decomposition's intermediate results as files that a reviewer can open."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from gapcast.data.sample import Completed
from gapcast.data.storage import load_completed
from gapcast.decomposition.outcome_models import Prediction
from gapcast.decomposition.propensity import Propensities
from gapcast.decomposition.settings import Decomposition
from gapcast.pipeline.files import read_json
from gapcast.pipeline.step import Step
from gapcast.stats.resampling import Array

PARTS = ("fitted", "contrast")


def settings_of(step: Step) -> Decomposition:
    return Decomposition.model_validate(step.settings["decomposition"])


def completed_of(step: Step) -> Completed:
    return load_completed(step.input["sample"], step.input["imputations"])


def write_people(ids: pd.Index, imputations: Sequence[dict[str, Array]], path: Path) -> None:
    """A row for each person, and a column for each imputation and name."""
    columns = {
        f"imputation {number} | {name}": values
        for number, named in enumerate(imputations, 1)
        for name, values in named.items()
    }
    pd.DataFrame(columns, index=ids).to_parquet(path, use_dictionary=False)


def read_people(path: Path, imputations: int) -> list[dict[str, Array]]:
    found: list[dict[str, Array]] = [{} for _ in range(imputations)]
    for key, values in pd.read_parquet(path, use_threads=False).items():
        imputation, name = str(key).split(" | ", 1)
        found[int(imputation.split()[1]) - 1][name] = values.to_numpy()
    return found


def propensities_of(step: Step) -> list[Propensities]:
    models = read_json(step.input["propensity"])["imputations"]
    return [
        Propensities(
            [np.array([term["coefficient"] for term in stage["terms"]]) for stage in stages],
            np.array(list(chances.values())),
        )
        for stages, chances in zip(
            models, read_people(step.input["propensities"], len(models)), strict=True
        )
    ]


def write_boosted(ids: pd.Index, boosted: Sequence[dict[str, Prediction]], path: Path) -> None:
    named = [
        {
            f"{key} | {part}": values[0]
            for key, prediction in each.items()
            for part, values in zip(PARTS, prediction, strict=True)
        }
        for each in boosted
    ]
    write_people(ids if any(named) else ids[:0], named, path)


def read_boosted(path: Path, imputations: int) -> list[dict[str, Prediction]]:
    return [
        {
            key: (named[f"{key} | {PARTS[0]}"][None], named[f"{key} | {PARTS[1]}"][None])
            for key in (name.rpartition(" | ")[0] for name in named)
        }
        for named in read_people(path, imputations)
    ]
