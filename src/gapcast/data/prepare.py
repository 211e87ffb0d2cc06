"""The sample of each analysis, with an account of every row that it leaves out."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gapcast.data import cleaning, levels, roles
from gapcast.data.cleaning import Origin
from gapcast.data.expressions import columns_of, condition
from gapcast.data.levels import listing
from gapcast.data.sample import FlowStep, Sample, ValueLabels
from gapcast.data.settings import Data, Survey
from gapcast.data.survey import build_design, checked_weights, design_columns, replicate_columns
from gapcast.data.syntax import functions_of
from gapcast.errors import DataError, StudyError

if TYPE_CHECKING:
    from gapcast.decomposition.settings import Decomposition


def decomposition_sample(
    origin: Origin, data: Data, survey: Survey | None, settings: "Decomposition"
) -> Sample:
    """The people of the compared groups. Their gaps are left for imputation."""
    group, outcome = settings.group.column, settings.outcome.column
    keys = dict.fromkeys(settings.columns, "decomposition.stages")
    keys |= dict.fromkeys(settings.baseline, "decomposition.baseline")
    keys |= {group: "decomposition.group.column", outcome: "decomposition.outcome.column"}
    selection = _Selection(origin, data, survey, keys, group)
    people = selection.people
    labels = dict(people.labels)

    everyone, labels[group] = levels.as_category(people.frame[group], labels.get(group, {}))
    groups = _groups(everyone, labels[group], settings)
    selection.groups = everyone.cat.set_categories(groups)
    selection.restrict()
    selection.narrow("group_known", everyone.notna())
    selection.narrow("groups", selection.groups.notna(), always=True)
    selection.weigh()
    selection.drop_incomplete(settings.columns)

    chosen = people.frame.loc[selection.rows, list(settings.columns)]
    frame = {group: selection.groups[selection.rows]}
    _require_values(chosen, frame[group])
    for name in settings.columns[1:]:
        column, known = chosen[name], labels.get(name, {})
        if name in settings.mediators:
            frame[name], labels[name] = roles.binary(column, known, "mediator")
        else:
            cast = roles.outcome if name == outcome else roles.covariate
            frame[name], labels[name] = cast(column, known, name in people.categorical)
    sample = selection.sample(pd.DataFrame(frame), labels)
    _check_settings(sample, settings)
    return sample


def forecast_sample(
    origin: Origin, data: Data, survey: Survey | None, columns: Sequence[str]
) -> Sample:
    """Everyone with at least one of the measurements."""
    selection = _Selection(origin, data, survey, dict.fromkeys(columns, "forecast.variables"))
    measured = selection.people.frame[list(columns)]
    selection.restrict()
    selection.weigh()
    selection.narrow("measured", measured.notna().any(axis=1))
    selection.drop_incomplete(columns)
    chosen = measured[selection.rows]
    _require_values(chosen)
    frame = {name: roles.number(chosen[name], "panel variable") for name in columns}
    return selection.sample(pd.DataFrame(frame), {})


def new_people(
    origin: Origin, data: Data, columns: Sequence[str]
) -> tuple[pd.DataFrame, ValueLabels]:
    """Some columns for everyone, cleaned as the study's were, to apply a saved rule to."""
    keys = dict.fromkeys(columns, "The rule")
    people = cleaning.clean(cleaning.open_source(origin, data, keys), data, keys, all_levels=False)
    frame, labels = people.frame.copy(), dict(people.labels)
    for name in columns:
        is_category = name in people.categorical
        frame[name], labels[name] = roles.covariate(frame[name], labels.get(name, {}), is_category)
    return frame, labels


class _Selection:
    """The rows still in the sample, narrowed step by step."""

    def __init__(
        self,
        origin: Origin,
        data: Data,
        survey: Survey | None,
        keys: Mapping[str, str],
        group: str | None = None,
    ) -> None:
        self.data, self.survey = data, survey or Survey()
        design = design_columns(self.survey)
        conditions = {name: "data.keep" for step in data.keep for name in columns_of(step.where)}
        source = cleaning.open_source(origin, data, {**keys, **conditions, **design})
        self.replicates = replicate_columns(self.survey, source.header)
        design |= dict.fromkeys(self.replicates, "survey.replicate_weights")
        # A reserve code in the group column is one more group that is not compared.
        codes = {*design, group or ""} - (keys.keys() - {group}) - conditions.keys()
        cleaning.check_names(source, data)
        self.people = cleaning.clean(source, data, {**design, **conditions, **keys}, codes)
        self.rows = np.ones(len(self.people.frame), bool)
        self.groups = pd.Series(pd.Categorical([None] * len(self.rows)))
        self.flow = [FlowStep("long_rows", self.people.rows, {})] if data.long else []

    def narrow(
        self, kind: str, stays: pd.Series, keep: int | None = None, always: bool = False
    ) -> None:
        rows = self.rows & stays.to_numpy()
        if always or (rows != self.rows).any():
            counts = self.groups[rows].value_counts(sort=False)
            by_group = {str(level): int(count) for level, count in counts.items()}
            self.flow.append(FlowStep(kind, int(rows.sum()), by_group, keep))
        self.rows = rows

    def restrict(self) -> None:
        frame = self.people.frame
        self.narrow("people" if self.data.long else "rows", pd.Series(self.rows), always=True)
        for number, step in enumerate(self.data.keep):
            holds = condition(step.where, frame, self.people.labels)
            self.narrow("keep_known", holds.notna(), number)
            self.narrow("keep", holds == 1, number, always=True)
            self.require_people(f'data.keep "{step.where}"', "Loosen the condition.")

    def weigh(self) -> None:
        if self.survey.weight:
            weights = checked_weights(self.people.frame[self.survey.weight])
            self.narrow("weight_known", weights.notna())
            self.narrow("weight", weights > 0, always=True)
            self.require_people(f"a positive '{self.survey.weight}'", "Check survey.weight.")

    def drop_incomplete(self, columns: Sequence[str]) -> None:
        if self.data.missing == "drop":
            known = self.people.frame[list(columns)].notna()
            worst = known[self.rows].sum().idxmin()
            self.narrow("complete", known.all(axis=1), always=True)
            self.require_people(
                "complete values (data.missing: drop)",
                f"Use missing: impute, or leave out '{worst}', which has the most gaps.",
            )

    def require_people(self, step: str, fix: str) -> None:
        last = self.flow[-1]
        empty = [f"group '{level}'" for level, count in last.by_group.items() if not count]
        if empty or not last.remaining:
            who = empty[0] if last.remaining else "the data"
            raise DataError(f"No rows of {who} are left after requiring {step}. {fix}")

    def sample(self, frame: pd.DataFrame, labels: ValueLabels) -> Sample:
        design = build_design(self.people.frame, self.rows, self.survey, self.replicates)
        labels = {name: labels[name] for name in frame if labels.get(name)}
        return Sample(frame, design, labels, tuple(self.flow))


def _groups(column: pd.Series, labels: levels.Labels, settings: "Decomposition") -> list:
    named = [("reference", settings.group.reference)]
    named += [("compare", level) for level in settings.group.compare]
    groups = [
        levels.find_level(column, level, labels, f"decomposition.group.{key}")
        for key, level in named
    ]
    if len(set(groups)) < len(groups):
        twice = max(groups, key=groups.count)
        raise StudyError(f"decomposition.group names the group '{twice}' twice. Name it once.")
    return groups


def _require_values(frame: pd.DataFrame, groups: pd.Series | None = None) -> None:
    """What nobody in a group has cannot be imputed for that group."""
    by = np.zeros(len(frame)) if groups is None else groups
    seen = frame.notna().groupby(by).any()
    for name in frame:
        empty = seen.index[~seen[name]]
        if len(empty) or seen.empty:
            who = "the sample" if len(empty) == len(seen) else f"group {listing(empty)}"
            raise DataError(
                f"Column '{name}' is missing for everyone in {who}. Check data.missing_codes and "
                "data.derive, or leave the column out."
            )


def _check_settings(sample: Sample, settings: "Decomposition") -> None:
    """Settings that name values can only be checked against the data."""
    for name, value in settings.at.items():
        labels = sample.value_labels.get(name, {})
        column, key = sample.frame[name], f"decomposition.at.{name}"
        found = levels.find_level(column, value, labels, key)
        if not isinstance(found, str) and not column.min() <= found <= column.max():
            raise DataError(
                f"{key} is {value}, but '{name}' runs from {column.min():g} to {column.max():g} "
                "in the sample. Choose a value in that range."
            )
    for t, stage in enumerate(settings.stages):
        if stage.rule is None:
            continue
        if {"is_missing", "fill"} & functions_of(stage.rule):
            raise StudyError(
                f"The rule of stage {t + 1} ({stage.mediator}) asks about missing values, but "
                "rules are applied after those are imputed or dropped. Make a column of the "
                "answer in data.derive, list it among the confounders, and use it in the rule."
            )
        for name in columns_of(stage.rule):
            if name not in settings.history(t):
                raise StudyError(
                    f"The rule of stage {t + 1} ({stage.mediator}) uses '{name}', which is not "
                    f"known at that stage. Use only: {listing(settings.history(t), 30)}. "
                    "For a rule that is the same for everyone, write 1 or 0."
                )
        unknown = condition(stage.rule, sample.frame, sample.value_labels).isna()
        unknown &= sample.frame[list(columns_of(stage.rule))].notna().all(axis=1)
        if unknown.any():
            raise DataError(
                f'The rule "{stage.rule}" of stage {t + 1} has no value for '
                f"{levels.rows_of(unknown.index[unknown])}. Avoid dividing by zero and logs of "
                "numbers that are not positive."
            )
