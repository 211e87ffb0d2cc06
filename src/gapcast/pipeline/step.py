"""What a script sees of its job."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Step:
    """The argument of a script's `main`. Files go by the names that the rule gave them."""

    settings: dict[str, Any]
    wildcards: dict[str, str]
    inputs: dict[str, list[Path]]
    sources: dict[str, list[Path]]
    output: dict[str, Path]
    """Temporary places. The files are moved into the results once `main` has returned."""
    results: Path
    scratch: Path
    terminal: int = 2
    """The user's standard error. The script's own goes to its log."""
    descriptions: dict[Path, str] = field(default_factory=dict)

    @property
    def input(self) -> dict[str, Path]:
        return _single(self.inputs)

    @property
    def source(self) -> dict[str, Path]:
        return _single(self.sources)

    def describe(self, path: Path, description: str) -> None:
        """Tell the audit what one file of a folder output is."""
        self.descriptions[path] = description

    def notify(self, line: str) -> None:
        """Show a line to the user, and log it."""
        print(line)
        os.write(self.terminal, f"{line}\n".encode())


def _single(named: dict[str, list[Path]]) -> dict[str, Path]:
    return {name: paths[0] for name, paths in named.items() if len(paths) == 1}
