"""Find the results of a study that has been run."""

from pathlib import Path

from gapcast.errors import GapcastError
from gapcast.pipeline.manifest import Manifest, differences, read_manifest
from gapcast.pipeline.study import load_study


def finished_results(study: Path) -> tuple[Path, Manifest]:
    """From a results folder or a study file. Results that were altered or outrun are refused."""
    if study.is_dir():
        results, manifest = study, read_manifest(study)
    else:
        loaded = load_study(study)
        results = Path("results", loaded.name)
        if not (results / "manifest.json").exists():
            raise GapcastError(f"{results} holds no finished run. Type: gapcast run {study}")
        manifest = read_manifest(results)
        if manifest["study"] != loaded.resolved():
            raise GapcastError(f"{study} has changed since its last run. Type: gapcast run {study}")
    if problems := differences(results, manifest):
        raise GapcastError(f"In {results}, {problems[0]}. Run the study again first.")
    return results, manifest
