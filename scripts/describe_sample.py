"""Tabulate a sample's flow, gaps and variables."""

from gapcast.data import tables
from gapcast.data.settings import Data
from gapcast.data.storage import load_sample
from gapcast.pipeline.step import Step
from gapcast.pipeline.tables import write_table


def main(step: Step) -> None:
    sample = load_sample(step.input["sample"])
    group = step.settings.get("group")
    write_table(tables.flow(sample, Data(keep=step.settings["keep"])), step.output["flow"])
    write_table(tables.missingness(sample, group), step.output["missingness"])
    write_table(tables.descriptives(sample, group), step.output["descriptives"])
