"""Tabulate a sample's flow, gaps and variables."""

from gapcast.data import tables
from gapcast.data.settings import Data
from gapcast.data.storage import load_sample
from gapcast.pipeline.step import Step
from gapcast.pipeline.tables import write_table
from gapcast.report.groups import check_groups
from gapcast.report.settings import Disclosure


def main(step: Step) -> None:
    sample = load_sample(step.input["sample"])
    group = step.settings.get("group")
    if group:
        outcome, labels, rules = (step.settings[k] for k in ("outcome", "labels", "disclosure"))
        check_groups(sample.frame, group, outcome, labels, rules and Disclosure(**rules))
    write_table(tables.flow(sample, Data(keep=step.settings["keep"])), step.output["flow"])
    write_table(tables.missingness(sample, group), step.output["missingness"])
    write_table(tables.descriptives(sample, group), step.output["descriptives"])
