"""Pack what may be shared of a results folder."""

import copy
import shutil
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

from gapcast.errors import GapcastError
from gapcast.pipeline.audit import audit_page
from gapcast.pipeline.files import atomically, checksum, files_in, read_json, write_json
from gapcast.pipeline.manifest import Manifest
from gapcast.pipeline.preflight import check_anonymous
from gapcast.pipeline.tables import write_table
from gapcast.report.precision import coarsen
from gapcast.report.results import Results

# Made under disclosure control already, or made without the data.
PROTECTED = ("paper.", "tables/", "figures/", "simulation/", "study.yaml", "requirements.lock")
_SAMPLE = ("flow", "missingness", "descriptives")
_FINISHED = {
    "data": (*_SAMPLE, *(f"forecast_{name}" for name in _SAMPLE)),
    "decomposition": (
        *("effects", "complete_cases", "means", "contrasts", "resamples", "truncation"),
        *("rule_audit", "rule_value", "rule_stability", "patterns", "overlap", "balance"),
        *("weights", "sensitivity", "sensitivity_benchmarks", "sensitivity_scenario"),
        "sensitivity_recommendations",
    ),
    "forecast": (
        *("parameters", "fit", "models", "linearity", "linearity_bins", "forecasts", "details"),
        *("specifications", "adjustment_sets", "named_people", "people_summary"),
        "people_histogram",
    ),
    "comparison": ("estimates", "settings", "recommendations"),
    "comparison/earlier": tuple(f"{a}_{n}" for a in ("decomposition", "forecast") for n in _SAMPLE),
}
# Under disclosure control nothing else leaves, so a new file stays in until it has been vetted.
TABLES = {f"{folder}/{name}.csv" for folder, names in _FINISHED.items() for name in names}
RULES = ("decomposition/rules.json", "comparison/earlier/rules.json")


def export(results: Path, manifest: Manifest, archive: Path) -> int:
    """Write a ZIP file that `gapcast verify` accepts once unpacked. Counts the files left out."""
    if archive.suffix.lower() != ".zip":
        raise GapcastError(f"The export is a ZIP file, so name it {archive.stem}.zip.")
    check_anonymous(manifest["study"])
    files = {file: results / file for file in manifest["artifacts"]}
    released = Results(files, manifest["study"], coarse=True)
    disclosure = released.disclosure
    shared = copy.deepcopy(manifest)
    artifacts = shared["artifacts"]
    page = artifacts.pop("audit.html")
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for file, entry in artifacts.items():
            if not entry["person_level"] and _share(released, file, folder / file):
                entry["sha256"] = checksum(folder / file)
            else:
                entry["withheld"] = True
                entry["sha256"] = "withheld" if disclosure else entry["sha256"]
        # The checksum of a short table of counts would give the exact counts away.
        for job in shared["jobs"].values():
            job["log"] = "" if disclosure else job["log"]
            for named in job["inputs"].values():
                named.update({file: artifacts[file]["sha256"] for file in named})
        (folder / "audit.html").write_text(audit_page(shared, folder), encoding="utf-8")
        artifacts["audit.html"] = page | {"sha256": checksum(folder / "audit.html")}
        write_json(shared, folder / "manifest.json")
        with atomically(archive) as partial, zipfile.ZipFile(partial, "w") as packed:
            for file, path in files_in(folder).items():
                # A member without a date makes the same results give the same archive.
                member = zipfile.ZipInfo(f"{manifest['study']['name']}/{file}")
                member.external_attr = 0o644 << 16
                packed.writestr(member, path.read_bytes(), zipfile.ZIP_DEFLATED)
    return sum("withheld" in entry for entry in artifacts.values())


def _share(results: Results, file: str, target: Path) -> bool:
    """Copy a file, as far as disclosure control allows."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if results.disclosure is None or file.startswith(PROTECTED):
        shutil.copyfile(results.files[file], target)
    elif file in TABLES:
        write_table(results.table(file), target)
    elif file in RULES:
        write_json(results.json(file), target)
    elif file == "paper_values.json":
        write_json(coarsen(read_json(results.files[file])), target)
    return target.exists()
