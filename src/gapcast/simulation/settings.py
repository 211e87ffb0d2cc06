"""The `simulation` section of the study file."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from gapcast.settings import Settings

DesignName = Literal[
    "article",
    "article_ice",
    "no_effect",
    "strong_confounding",
    "wrong_propensity",
    "wrong_outcome",
    "binary_outcome",
    "three_stages",
    "smooth",
]


class Simulation(Settings):
    """Measure the estimators and rules on data whose truth is known."""

    designs: tuple[DesignName, ...] = Field(get_args(DesignName), min_length=1)
    """The generators to draw from."""
    n: tuple[Annotated[int, Field(ge=200, le=100_000)], ...] = Field((500, 2000), min_length=1)
    """The sample sizes."""
    samples: int = Field(500, ge=2, le=10_000)
    """The number of samples of each design and size."""
    replicates: int = Field(100, ge=20, le=2000)
    """The number of resamples behind each sample's intervals."""
