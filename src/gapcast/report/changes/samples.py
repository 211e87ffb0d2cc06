"""The rows and variables of one analysis, before and after."""

import math
from typing import Any

import pandas as pd

from gapcast.report import text
from gapcast.report.results import Results

PREFIXES = {"decomposition": "data/", "forecast": "data/forecast_"}


class Samples:
    """Both releases pass through disclosure control, so any count or mean may be hidden."""

    def __init__(self, results: Results, analysis: str) -> None:
        self.results, self.analysis = results, analysis
        self.flows = self._both("flow")
        self.descriptives = self._everybody("descriptives", ["variable", "level"])
        self.missingness = self._everybody("missingness", ["variable"])

    @staticmethod
    def exist(results: Results, analysis: str) -> bool:
        path = f"comparison/earlier/{analysis}_flow.csv"
        return results.has(path) and not results.table(path).empty

    def source(self, table: str) -> str:
        return f"comparison/earlier/{self.analysis}_{table}.csv"

    def _both(self, table: str) -> list[pd.DataFrame]:
        present = f"{PREFIXES[self.analysis]}{table}.csv"
        return [self.results.table(path) for path in (self.source(table), present)]

    def _everybody(self, table: str, keys: list[str]) -> list[dict[tuple[str, ...], Any]]:
        return [
            {
                tuple("" if pd.isna(row[key]) else row[key] for key in keys): row
                for row in side[side["group"].isna()].to_dict("records")
            }
            for side in self._both(table)
        ]

    def rows(self, before: str, after: str) -> pd.DataFrame:
        """Steps are matched by their wording. One that a release lacks has a dash there."""
        old, new = (dict(zip(f["step"], f["remaining"], strict=True)) for f in self.flows)
        steps = list(new)
        for earlier, step in zip([None, *old], old, strict=False):
            if step not in steps:
                steps.insert(steps.index(earlier) + 1 if earlier else 0, step)
        rows = [
            [step, *(self.results.count(s[step]) if step in s else text.ABSENT for s in (old, new))]
            for step in steps
        ]
        if list(old)[-1] != list(new)[-1]:
            rows.append(["Analysed", *self.analysed])
        return pd.DataFrame(rows, columns=["Step", before, after])

    @property
    def analysed(self) -> list[str]:
        return [self.results.count(flow["remaining"].iloc[-1]) for flow in self.flows]

    def _name(self, variable: str, level: str) -> str:
        label = self.results.label(variable)
        return f"{label}: {self.results.level(variable, level)}" if level else label

    def shifts(self) -> dict[tuple[str, ...], float]:
        """Each mean's change, in the pooled standard deviations of the two releases."""
        old, new = self.descriptives
        shifts = {}
        for key in (key for key in new if key in old):
            variances = [
                row["sd"] ** 2 if row["kind"] == "numeric" else row["mean"] * (1 - row["mean"])
                for row in (old[key], new[key])
            ]
            if sum(variances) > 0:
                shifts[key] = (new[key]["mean"] - old[key]["mean"]) / math.sqrt(sum(variances) / 2)
        return shifts

    def variables(self, before: str, after: str) -> pd.DataFrame:
        old, new = self.descriptives
        shifts, digits = self.shifts(), 0 if self.results.disclosure else 1

        def mean(row: Any) -> str:
            if row is None or text.absent(row["mean"]):
                return text.ABSENT if row is None else self.results.count(None)
            if row["kind"] != "numeric":
                return text.percent(row["mean"], digits)
            decimals = text.digits_for([row["sd"] / 10])
            return f"{text.number(row['mean'], decimals)} ({text.number(row['sd'], decimals)})"

        def gaps(variable: str) -> str:
            shares = [side.get((variable,), {}).get("share") for side in self.missingness]
            if shares == [0, 0]:
                return "none"
            return " to ".join(text.percent(share, digits) for share in shares)

        rows = [
            [
                text.capital(self._name(*key)),
                *(mean(side.get(key)) for side in (old, new)),
                text.number(shifts.get(key), 2),
                gaps(key[0]),
            ]
            for key in new | old
        ]
        return pd.DataFrame(rows, columns=["Variable", before, after, "Shift in SDs", "Missing"])

    def facts(self) -> dict[str, Any]:
        old, new = ([*dict.fromkeys(key[0] for key in side)] for side in self.descriptives)
        shifts = self.shifts()
        most = max(shifts, key=lambda key: abs(shifts[key]), default=None)
        moved = most is not None and abs(shifts[most]) >= 0.005
        return {
            "analysis": self.analysis,
            "analysed": self.analysed,
            "added": [self.results.label(name) for name in new if name not in old],
            "removed": [self.results.label(name) for name in old if name not in new],
            "compared": bool(shifts),
            "most_shifted": self._name(*most) if most and moved else None,
            "shift": text.number(shifts[most], 2) if most else None,
        }
