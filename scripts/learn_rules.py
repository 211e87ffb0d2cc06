"""Learn the rules that the paper prints."""

from gapcast.decomposition.learning import learn_rules
from gapcast.decomposition.stack import Stack
from gapcast.pipeline.decomposition_files import completed_of, propensities_of, settings_of
from gapcast.pipeline.files import write_json
from gapcast.pipeline.step import Step


def main(step: Step) -> None:
    seed = step.settings["seed"]
    stack = Stack(completed_of(step), propensities_of(step), settings_of(step), seed)
    write_json(learn_rules(stack), step.output["rules"])
