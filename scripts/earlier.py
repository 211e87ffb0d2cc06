"""Check the earlier results, and copy what the comparison needs of them."""

import json
import shutil

import pandas as pd

from gapcast.pipeline.earlier import earlier_estimates, earlier_manifest
from gapcast.pipeline.files import write_json
from gapcast.pipeline.manifest import analytic_settings
from gapcast.pipeline.preflight import naming_people
from gapcast.pipeline.step import Step
from gapcast.pipeline.tables import read_table, write_table


def main(step: Step) -> None:
    source, restricted = step.source["earlier"], step.settings["restricted"]
    questions = step.settings["questions"]
    estimates = earlier_estimates(source, restricted=restricted, questions=questions)
    write_table(estimates, step.output["estimates"])
    if "settings" not in step.output:
        return

    manifest = earlier_manifest(source.parent, restricted=restricted)
    before, after = analytic_settings(manifest["study"]), step.settings["analysis"]
    # The earlier study may have been free to name people.
    named = naming_people(manifest["study"]) if restricted else {}
    before |= dict.fromkeys(named, "hidden")
    changed = [
        (key, *(json.dumps(side.get(key), ensure_ascii=False) for side in (before, after)))
        for key in after | before
        if before.get(key) != after.get(key)
    ]
    write_table(pd.DataFrame(changed, columns=["key", "was", "now"]), step.output["settings"])

    # The copies keep their layout, so that disclosure control treats them like the originals.
    for name, (analysis, file) in step.settings["copies"].items():
        if manifest["study"][analysis] and file in manifest["artifacts"]:
            shutil.copyfile(source.parent / file, step.output[name])
            if named and file.endswith("flow.csv"):
                flow = read_table(step.output[name])
                for condition in (named[key] for key in named if key.startswith("data.keep")):
                    flow["step"] = flow["step"].str.replace(condition, "A condition on ids")
                write_table(flow, step.output[name])
        elif file.endswith(".json"):
            write_json(None, step.output[name])
        else:
            write_table(pd.DataFrame(columns=["absent"]), step.output[name])
