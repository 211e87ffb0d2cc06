"""The base of every section of the study file."""

from pydantic import BaseModel, ConfigDict


class Settings(BaseModel):
    """Frozen and closed. A field's docstring is its entry in the study-file reference."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )
