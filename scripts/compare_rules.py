"""Count the people of the present sample whom the earlier rules would advise otherwise."""

import pandas as pd

from gapcast.data.storage import load_sample
from gapcast.decomposition.rules import recommend, required_columns
from gapcast.errors import GapcastError
from gapcast.pipeline.files import read_json
from gapcast.pipeline.step import Step
from gapcast.pipeline.tables import write_table


def main(step: Step) -> None:
    sample = load_sample(step.input["sample"])
    before, after = read_json(step.input["before"]), read_json(step.input["after"])
    table = pd.DataFrame(columns=["mediator", "n", "share_changed"])
    if before and set(required_columns(before)) <= set(sample.frame):
        try:
            old, new = (recommend(r, sample.frame, sample.value_labels) for r in (before, after))
        except GapcastError as error:
            print(f"The earlier rules do not apply to this release ({type(error).__name__}).")
        else:
            both = new.merge(old, on=["id", "mediator"]).dropna()
            changed = both["recommended_x"] != both["recommended_y"]
            by_stage = changed.astype(float).groupby(both["mediator"], sort=False)
            table = by_stage.agg(n="size", share_changed="mean").reset_index()
    write_table(table, step.output["recommendations"])
