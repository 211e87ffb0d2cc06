"""Find Quarto without starting it, because every run of the workflow asks."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

_CONDA_PARTS = {
    "QUARTO_DENO": "bin/deno",
    "QUARTO_PANDOC": "bin/pandoc",
    "QUARTO_ESBUILD": "bin/esbuild",
    "QUARTO_TYPST": "bin/typst",
    "QUARTO_DART_SASS": "bin/sass",
    "QUARTO_SHARE_PATH": "share/quarto",
    "QUARTO_DENO_DOM": "lib/deno_dom.so",
}


@dataclass(frozen=True)
class Quarto:
    program: Path
    version: str
    environment: dict[str, str]


def find_quarto() -> Quarto | None:
    found = shutil.which("quarto")
    if found is None:
        return None
    program = Path(found).resolve()
    prefix = program.parent.parent
    files = [prefix / "share/quarto/version", prefix / "share/version"]
    version = next((file.read_text().strip() for file in files if file.is_file()), "unknown")
    environment = dict(os.environ)
    if (prefix / "conda-meta").is_dir():
        # conda-forge's build finds its parts only through these, and activation sets one wrongly.
        parts = {name: prefix / part for name, part in _CONDA_PARTS.items()}
        environment |= {name: str(path) for name, path in parts.items() if path.exists()}
    return Quarto(program, version, environment)
