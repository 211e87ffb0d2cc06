"""The analyses in memory: the workflow's steps, without its files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from gapcast.bundle import WORKFLOW
from gapcast.data import prepare, tables
from gapcast.data.sample import Sample
from gapcast.data.settings import Csv, Data
from gapcast.errors import DataError, StudyError
from gapcast.pipeline.files import read_json
from gapcast.pipeline.finished import finished_results
from gapcast.pipeline.study import Study, load_study

StudyLike = str | Path | Mapping[str, Any]
Tables = dict[str, pd.DataFrame]


def decompose(frame: pd.DataFrame, study: StudyLike) -> Tables:
    """Decompose a disparity. `frame` takes the place of the study's data file.

    The tables are keyed by their files' names in the results: `effects`, `recommendations`, `flow`
    and so on.
    """
    from gapcast.data.imputation import complete
    from gapcast.decomposition import analysis

    loaded = _load(frame, study, "decomposition")
    data, settings = loaded.data or Data(), loaded.decomposition
    assert settings
    # A sum's last digit depends on the number of threads, and the workflow's jobs have one.
    with threadpool_limits(1):
        sample = prepare.decomposition_sample(frame, data, loaded.survey, settings)
        completed = complete(sample, settings, loaded.seed, data.imputations)
        results = analysis.decompose(completed, sample, settings, loaded.seed)
        return results | _description(sample, data, settings.group.column)


def forecast(frame: pd.DataFrame | None, study: StudyLike) -> Tables:
    """Forecast interventions. `frame` may be None if the study supplies the parameters.

    The tables are keyed by their files' names in the results: `forecasts`, `parameters`, `fit`
    and so on.
    """
    from gapcast.forecasting import analysis

    loaded = _load(frame, study, "forecast")
    data, settings = loaded.data or Data(), loaded.forecast
    assert settings
    with threadpool_limits(1):
        if frame is None or not settings.columns:
            return analysis.forecast(None, settings)
        sample = prepare.forecast_sample(frame, data, loaded.survey, settings.columns)
        return analysis.forecast(sample, settings) | _description(sample, data, None)


def check(study: StudyLike) -> Tables:
    """The sample flow of each analysis. Raises what a run would, short of fitting."""
    from gapcast.forecasting.people import check_people
    from gapcast.pipeline.earlier import earlier_estimates
    from gapcast.pipeline.preflight import check_study
    from gapcast.report.groups import check_groups

    loaded = load_study(study)
    check_study(loaded.resolved(), loaded.earlier, WORKFLOW / "reports")
    data, samples = loaded.data or Data(), {}
    if loaded.decomposition:
        samples["decomposition"] = prepare.decomposition_sample(
            loaded.folder, data, loaded.survey, loaded.decomposition
        )
        group, outcome = loaded.decomposition.group.column, loaded.decomposition.outcome.column
        labels = data.level_labels.get(group, {})
        check_groups(samples["decomposition"].frame, group, outcome, labels, loaded.disclosure)
    if loaded.forecast and loaded.forecast.columns:
        samples["forecast"] = prepare.forecast_sample(
            loaded.folder, data, loaded.survey, loaded.forecast.columns
        )
        check_people(samples["forecast"], loaded.forecast)
    if earlier := loaded.earlier:
        earlier_estimates(earlier, restricted=loaded.disclosure is not None)
    return {analysis: tables.flow(sample, data) for analysis, sample in samples.items()}


def recommend(study: Path, people: Path) -> pd.DataFrame:
    """Apply a finished study's rules to a file of new people, cleaned as its own data were."""
    from gapcast.decomposition import rules

    results, manifest = finished_results(study)
    if "decomposition/rules.json" not in manifest["artifacts"]:
        raise StudyError(f"{results} has no rules. Name a study that has a decomposition.")
    if not people.is_file():
        raise DataError(f"{people} is not there. Name a data file of the people to advise.")
    saved = read_json(results / "decomposition/rules.json")
    # The new file need not be laid out as the study's was.
    layout = {"file": str(people), "example": None, "sheet": None, "catalog": None, "csv": Csv()}
    data = Data.model_validate(manifest["study"]["data"] | layout)
    frame, labels = prepare.new_people(Path(), data, rules.required_columns(saved))
    return rules.recommend(saved, frame, labels)


def _load(frame: pd.DataFrame | None, study: StudyLike, analysis: str) -> Study:
    if not isinstance(study, str | Path | Mapping):
        raise StudyError(
            f"The study is a {type(study).__name__}. Give the frame first, "
            "and then a study file's path or a mapping."
        )
    loaded = load_study(study, data_at_hand=True)
    settings = getattr(loaded, analysis)
    if settings is None:
        raise StudyError(f"The study has no {analysis} section. Add one.")
    if settings.columns and not isinstance(frame, pd.DataFrame):
        raise DataError(f"The data are a {type(frame).__name__}. Give a pandas DataFrame.")
    return loaded


def _description(sample: Sample, data: Data, group: str | None) -> Tables:
    return {
        "flow": tables.flow(sample, data),
        "missingness": tables.missingness(sample, group),
        "descriptives": tables.descriptives(sample, group),
    }
