import fcntl
import os
import shutil

import pytest
from workflow.studies import STUDY, gapcast, people


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """A folder in which the study has been run, on two cores. Tests must not change it."""
    shared = tmp_path_factory.getbasetemp()
    # The workers of pytest-xdist build it once between them.
    shared = shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared
    folder = shared / "a study"
    with (shared / "built.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "results/first/manifest.json").exists():
            folder.mkdir(exist_ok=True)
            people().to_csv(folder / "people.csv", index=False)
            (folder / "study.yaml").write_text(STUDY)
            gapcast(folder, "run", "--cores", "2")
    return folder


@pytest.fixture
def folder(built, tmp_path):
    """A copy of `built`, with new dates on its files and without Snakemake's bookkeeping."""
    ignored = shutil.ignore_patterns(".snakemake")
    return shutil.copytree(built, tmp_path / "copy", copy_function=shutil.copy, ignore=ignored)
