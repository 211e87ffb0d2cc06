"""Draw the figures of every analysis."""

import os

from gapcast.pipeline.step import Step
from gapcast.report.figures import save_all
from gapcast.report.parts import collect
from gapcast.report.results import Results


def main(step: Step) -> None:
    parts = collect(Results(step.input, step.settings, coarse=True))
    figures = [figure for part in parts for figure in part.figures]
    folder = step.output["figures"]
    save_all(figures, folder, step.source["style"], int(os.environ.get("GAPCAST_THREADS", 1)))
    for figure in figures:
        for path in folder.glob(f"{figure.name}.*"):
            step.describe(path, figure.caption)
