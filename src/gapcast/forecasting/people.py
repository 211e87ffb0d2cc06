"""Person-specific forecasts, from known random intercepts or from a person's own history."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gapcast.data.sample import Sample
from gapcast.errors import DataError
from gapcast.forecasting.conditioning import condition, condition_one, regress
from gapcast.forecasting.estimates import Estimate, Summary
from gapcast.forecasting.model import Model
from gapcast.forecasting.optimum import obstacle, optimum
from gapcast.forecasting.questions import Scenario, row
from gapcast.forecasting.settings import Inquiry, Person
from gapcast.forecasting.system import Array
from gapcast.forecasting.tables import Row

SUMMARISED = (
    *("mean", "sd", "probability"),
    *("optimal_level", "probability_at_optimum", "probability_at_common_optimum"),
)
COLUMNS = (
    *("values_used", "mean", "mean_se", "sd", "outcome_low", "outcome_high", "probability"),
    *("optimal_level", "optimal_low", "optimal_high", *SUMMARISED[-2:]),
)
PERCENTILES = (10, 50, 90)
BINS = 24


class Personal:
    """A question, asked of individuals."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self.uncertainty = scenario, scenario.uncertainty
        self.history = scenario.panel.measurements[: scenario.first_wave * scenario.width]
        """Later values come from a world without the intervention, so they are never used."""
        self.slope = next(iter(scenario.slopes("do").values()))
        self.obstacle = obstacle(scenario.question, self.slope, self.uncertainty, "effect")
        self.average = condition_one(scenario.intervened, scenario.target)[0]

    def results(self, mean: Estimate, variance: Estimate) -> dict[str, Summary | str]:
        scenario, summary = self.scenario, self.uncertainty.summary
        centre = summary(mean)
        # The outcome's own spread, and the error in estimating its mean.
        spread = np.sqrt(variance.value + np.nan_to_num(centre["se"]) ** 2)
        margin = self.uncertainty.critical * spread
        found: dict[str, Summary | str] = {
            "mean": centre,
            "variance": summary(variance, "log"),
            "outcome": centre
            | {"se": spread, "ci_low": mean.value - margin, "ci_high": mean.value + margin},
            "probability": scenario.chance(mean, variance),
        }
        if self.obstacle:
            return found | {"optimal_level": self.obstacle}
        own, common = (
            optimum(scenario.question, start, self.slope, self.uncertainty)
            for start in (mean, self.average)
        )
        return found | {
            "optimal_level": own.level,
            "probability_at_optimum": scenario.chance(own.mean, variance),
            "probability_at_common_optimum": scenario.chance(
                mean + (common.mean - self.average), variance
            ),
        }

    def everyone(self, frame: pd.DataFrame) -> pd.DataFrame:
        scenario, values = self.scenario, frame[list(self.history)].to_numpy(float)
        columns = {name: np.full(len(frame), np.nan) for name in COLUMNS}
        positions = range(scenario.width, scenario.width + len(self.history))
        for rows, mean, variance in condition(
            scenario.intervened, scenario.target, positions, values
        ):
            found = {
                k: v for k, v in self.results(mean, variance).items() if not isinstance(v, str)
            }
            for name in set(found) & set(columns):
                columns[name][rows] = found[name]["estimate"]
            columns["mean_se"][rows], columns["sd"][rows] = found["mean"]["se"], variance.value**0.5
            for name, prefix in (("outcome", "outcome"), ("optimal_level", "optimal")):
                for end in ("low", "high") if name in found else ():
                    columns[f"{prefix}_{end}"][rows] = found[name][f"ci_{end}"]
        table = pd.DataFrame({"id": frame.index, "question": scenario.question.name, **columns})
        return table.assign(values_used=(~np.isnan(values)).sum(axis=1))

    def named(self, person: Person, sample: Sample | None) -> Iterator[Row]:
        scenario = self.scenario
        if person.intercepts is not None:
            if not scenario.model.structure.random_intercepts:
                return
            seen = dict(enumerate(person.intercepts[name] for name in scenario.panel.variables))
        else:
            known = (
                person.history if sample is None or person.id is None else record(sample, person)
            )
            seen = {
                scenario.width + index: (known or {}).get(name, np.nan)
                for index, name in enumerate(self.history)
            }
        results = self.results(*condition_one(scenario.intervened, scenario.target, seen))
        # Counting a real person lets a disclosure rule hide the row.
        who = {"person": person.name, "n": np.nan if person.id is None else 1}
        yield from (row("do", quantity, result) | who for quantity, result in results.items())


def record(sample: Sample, person: Person) -> dict[str, float]:
    """The values of the real person whom the study names."""
    rows = sample.frame[sample.frame.index.astype(str) == person.id]
    if rows.empty:
        raise DataError(
            f"forecast.people: nobody in the analysed sample has the id '{person.id}' given for "
            f"'{person.name}'. Check it against data.id and data.keep."
        )
    return dict(rows.iloc[0])


def check_people(sample: Sample, settings: Inquiry) -> None:
    for person in settings.people:
        if person.id is not None:
            record(sample, person)


def intercepts(model: Model, frame: pd.DataFrame) -> pd.DataFrame:
    """Each person's random intercepts, given all of their values: posterior means and SDs."""
    width = len(model.structure.variables)
    normal = model.distribution(model.structure.waves)
    means, sds = regress(normal, slice(width), slice(width, None), frame.to_numpy(float))
    return pd.DataFrame(
        {
            "id": frame.index.repeat(width),
            "variable": np.tile(model.structure.variables, len(frame)),
            "estimate": means.ravel(),
            "sd": sds.ravel(),
        }
    )


def distributions(people: pd.DataFrame, weights: Array) -> tuple[list[Row], list[Row]]:
    """Weighted summaries and histograms of one question's results. Neither shows an extreme."""
    summaries, bars = [], []
    for quantity in SUMMARISED:
        values = people[quantity].to_numpy()
        if np.isnan(values).any():
            continue
        low, *percentiles, high = np.percentile(
            values, [1, *PERCENTILES, 99], weights=weights, method="inverted_cdf"
        )
        summary = {
            "quantity": quantity,
            "n": len(values),
            "mean": np.average(values, weights=weights),
        }
        summaries.append(
            summary | {f"p{p}": v for p, v in zip(PERCENTILES, percentiles, strict=True)}
        )
        if quantity not in ("mean", "probability", "optimal_level") or not high - low > 1e-9 * abs(
            high
        ):
            continue
        step = float(f"{(high - low) / BINS:.1g}")
        steps = np.arange(np.floor(low / step), np.ceil(high / step) + 1)
        # Round edges keep those who sit exactly on a bound inside the last bar.
        edges = np.array([float(f"{edge:.14g}") for edge in step * steps])
        counts = np.histogram(values, edges)[0]
        shares = np.histogram(values, edges, weights=weights)[0] / weights.sum()
        bars += [
            {"quantity": quantity, "low": left, "high": right, "n": count, "share": share}
            for left, right, count, share in zip(edges[:-1], edges[1:], counts, shares, strict=True)
        ]
    return summaries, bars
