"""The paper's only way to the result files, so that disclosure control cannot be forgotten."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from gapcast.data.settings import Data
from gapcast.pipeline.files import read_json
from gapcast.pipeline.tables import read_table
from gapcast.report import disclosure
from gapcast.report.settings import Disclosure, Report


class Results:
    """`files` maps paths within the results folder to files; `settings` is the study as JSON."""

    def __init__(self, files: Mapping[str, Path], settings: Mapping[str, Any]) -> None:
        self.files = files
        self.settings = settings
        self.report = Report.model_validate(settings.get("report") or {})
        rules = settings.get("disclosure")
        self.disclosure = None if rules is None else Disclosure.model_validate(rules)
        self.data = Data.model_validate(settings.get("data") or {})

    def has(self, path: str) -> bool:
        return path in self.files

    def table(self, path: str) -> pd.DataFrame:
        return disclosure.protect(read_table(self.files[path]), self.disclosure)

    def json(self, path: str) -> Any:
        return disclosure.protect_json(read_json(self.files[path]), self.disclosure)

    def label(self, name: str) -> str:
        return self.data.labels.get(name) or name

    def level(self, column: str, level: object) -> str:
        """What the paper calls a group or category."""
        names = {str(key): name for key, name in self.data.level_labels.get(column, {}).items()}
        return names.get(str(level)) or str(level)

    def count(self, people: float | None) -> str:
        return disclosure.count(people, self.disclosure)
