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
from gapcast.pipeline.tables import read_table, write_table
from gapcast.report.disclosure import protect, protect_json
from gapcast.report.settings import Disclosure

# Made under disclosure control already, or made without the data.
PROTECTED = ("paper.", "tables/", "figures/", "study.yaml", "requirements.lock")


def export(results: Path, manifest: Manifest, archive: Path) -> int:
    """Write a ZIP file that `gapcast verify` accepts once unpacked. Counts the files left out."""
    if archive.suffix.lower() != ".zip":
        raise GapcastError(f"The export is a ZIP file, so name it {archive.stem}.zip.")
    rules = manifest["study"]["disclosure"]
    disclosure = None if rules is None else Disclosure.model_validate(rules)
    shared = copy.deepcopy(manifest)
    artifacts = shared["artifacts"]
    page = artifacts.pop("audit.html")
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for file, entry in artifacts.items():
            if not entry["person_level"] and _share(results / file, folder, file, disclosure):
                entry["sha256"] = checksum(folder / file)
            else:
                entry["withheld"] = True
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


def _share(source: Path, folder: Path, file: str, disclosure: Disclosure | None) -> bool:
    """Copy a file under disclosure control. One of a kind that cannot be controlled stays out."""
    target = folder / file
    target.parent.mkdir(parents=True, exist_ok=True)
    if disclosure is None or file.startswith(PROTECTED):
        shutil.copyfile(source, target)
    elif source.suffix == ".csv":
        write_table(protect(read_table(source), disclosure), target)
    elif source.suffix == ".json":
        write_json(protect_json(read_json(source), disclosure), target)
    return target.exists()
