"""How often the default 95% intervals cover the truth, with gaps and with a complex sample.

./run python benchmarks/missing_coverage.py [--samples 500] [--replicates 200] [DESIGN ...]

People come from the article's design, as in the simulation study, and go through the same
cleaning, imputation and estimation as a user's file.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

import gapcast
from gapcast.simulation.truth import true_values
from gapcast.simulation.worlds import WORLDS, as_sample

WORLD = WORLDS["article"]
PEOPLE = 2000
STRATA, CLUSTERS = 20, 80
DESIGNS = ("incomplete", "clustered", "both")


def clustered(seed: int) -> pd.DataFrame:
    """Clusters shift the outcome and the gap, and high outcomes of one group are oversampled."""
    rng = np.random.default_rng([seed, 1])
    frame = as_sample(WORLD.draw(2 * PEOPLE, [seed, 2])).frame
    cluster = rng.integers(CLUSTERS, size=len(frame))
    comparison = frame["R"].cat.codes.to_numpy()
    frame["Y"] += rng.normal(0, 0.3, CLUSTERS)[cluster]
    frame["Y"] += rng.normal(0, 0.3, CLUSTERS)[cluster] * comparison
    chance = 0.15 + 0.7 * expit(frame["Y"] * comparison + np.where(cluster % 2, 0.5, -0.5))
    frame = frame.assign(cluster=cluster, stratum=cluster % STRATA, weight=1 / chance)
    return frame[rng.random(len(frame)) < chance]


def with_gaps(frame: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Three rows in ten lose values, for reasons that remain observed, the outcome among them."""
    rng = np.random.default_rng([seed, 3])
    comparison = frame["R"].cat.codes
    patterns = (
        (["X11", "X13"], -frame["Y"] * comparison),
        (["M1", "X21"], -0.7 * frame["Y"]),
        (["M2", "X23"], 0.7 * frame["X11"] - 0.5 * frame["Y"]),
        (["Y"], comparison - 0.7 * frame["X21"] - frame["M2"]),
    )
    pattern = rng.integers(len(patterns), size=len(frame))
    frame = frame.copy()
    for number, (columns, reason) in enumerate(patterns):
        risk = reason + rng.logistic(size=len(frame))
        frame.loc[(pattern == number) & (risk > risk.quantile(0.7)), columns] = np.nan
    return frame


def trial(design: str, replicates: int, seed: int) -> pd.DataFrame:
    settings = WORLD.settings(
        estimators=["doubly_robust"],
        bootstrap={"replicates": replicates},
        sensitivity={"enabled": False},
    )
    study = {"seed": seed, "decomposition": settings.model_dump(mode="json")}
    if design == "incomplete":
        frame = as_sample(WORLD.draw(PEOPLE, [seed, 2])).frame
    else:
        frame = clustered(seed)
        study["survey"] = {"weight": "weight", "cluster": "cluster", "strata": "stratum"}
    if design != "clustered":
        frame = with_gaps(frame, seed)
    return gapcast.decompose(frame, study)["effects"].assign(design=design)


def coverage(designs: list[str], samples: int, replicates: int, cores: int | None) -> pd.DataFrame:
    with ProcessPoolExecutor(cores) as pool:
        runs = [pool.map(partial(trial, d, replicates), range(samples)) for d in designs]
        rows = pd.concat([effects for run in runs for effects in run]).merge(true_values(WORLD))
    rows["error"] = rows["estimate"] - rows["truth"]
    rows["covered"] = rows["truth"].between(rows["ci_low"], rows["ci_high"])
    return rows.groupby(["design", "estimand", "quantity"], sort=False).agg(
        bias=("error", "mean"), sd=("error", "std"), se=("se", "mean"), coverage=("covered", "mean")
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", choices=DESIGNS)
    parser.add_argument("--samples", type=int, default=500)
    parser.add_argument("--replicates", type=int, default=200)
    parser.add_argument("--cores", type=int)
    given = parser.parse_args()
    table = coverage(given.designs or DESIGNS, given.samples, given.replicates, given.cores)
    print(table.round(3).to_string())
