"""Opening a table in any supported format."""

import dataclasses
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gapcast.data.delimited import COMPRESSED, MAX_BYTES, open_delimited
from gapcast.data.header import MAX_TITLE_ROWS, Raw, Source, check_size, header_row, refuse_total
from gapcast.data.levels import Labels, as_text, fold, listing
from gapcast.data.settings import Data
from gapcast.errors import DataError, GapcastError

MAX_WHOLE_FILE_BYTES = 10**9
"""For workbooks and RDS files, which cannot be read a column at a time."""

_TEXT = ("", ".csv", ".tsv", ".tab", ".txt", ".dat")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_STATISTICAL = {
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


def open_file(folder: Path, data: Data, wanted: Collection[str]) -> Source:
    """The study's file. `wanted` names columns by which to recognise its header."""
    if not data.file:
        raise DataError("data has neither file nor example. Name your file in data.file.")
    for name in data.files:
        if not (folder / name).is_file():
            where = f" The data are {data.source}" if data.source else ""
            raise DataError(
                f"The data file '{name}' is not there. Put it in place, or correct its path, "
                f"which is relative to the study file.{where}"
            )
    path = folder / data.file
    suffix = path.suffix.lower()
    limit = MAX_WHOLE_FILE_BYTES if suffix in (*_WORKBOOKS, ".rds") else MAX_BYTES
    if path.stat().st_size > limit:
        raise DataError(
            f"{path.name} is larger than {limit // 10**9} GB, the limit for its format. "
            "Save an extract."
        )
    inner = Path(path.stem).suffix.lower()
    packed = suffix in COMPRESSED and inner not in (*_WORKBOOKS, *_STATISTICAL, ".parquet", ".rds")
    with _reading(path):
        if suffix in _TEXT or packed:
            source = open_delimited(path, wanted, data.csv)
        elif suffix in _WORKBOOKS:
            source = _workbook(path, wanted, data.sheet)
        elif suffix in _STATISTICAL:
            source = _statistical(path, folder / data.catalog if data.catalog else None, data)
        elif suffix in (".parquet", ".pq"):
            source = _parquet(path)
        elif suffix == ".rds":
            source = _rds(path)
        else:
            raise DataError(
                f"data.file is '{data.file}', which is not in a known format. Use .csv or .tsv "
                "(which may be compressed), or an unpacked .xlsx, .parquet, .dta, .sav, "
                ".sas7bdat, .xpt or .rds file."
            )
    return dataclasses.replace(source, read=_reading(path)(source.read))


def open_frame(
    frame: pd.DataFrame, name: str = "the data", labels: Mapping[str, Labels] | None = None
) -> Source:
    check_size(*frame.shape)
    named = [level for level in frame.index.names if level is not None and level not in frame]
    table = frame.reset_index(named) if named else frame
    names = list(map(as_text, table.columns))
    return Source(
        name,
        names,
        lambda positions: [
            Raw(table.iloc[:, p], (labels or {}).get(names[p], {})) for p in positions
        ],
    )


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Each library has exceptions of its own for a damaged file. They all become one message."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (GapcastError, MemoryError):
        raise
    except UnicodeError:
        raise DataError(
            f"{path.name} is not all text in its supposed encoding. Save it as UTF-8, "
            "or name the encoding, as in data.csv: {encoding: cp1252}."
        ) from None
    except Exception as error:
        reason = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
        raise DataError(
            f"{path.name} cannot be read ({reason.strip()[:200] or type(error).__name__}). "
            "Check that the file is whole and that its extension names its format."
        ) from None


def _workbook(path: Path, wanted: Collection[str], sheet: str | None) -> Source:
    from python_calamine import CalamineWorkbook

    with CalamineWorkbook.from_path(path) as book:
        names = [name for name in book.sheet_names if sheet is None or fold(name) == fold(sheet)]
        if not names:
            raise DataError(
                f"data.sheet is '{sheet}', but the sheets of {path.name} are "
                f"{listing(book.sheet_names)}. Name one of them."
            )
        sheets = {name: book.get_sheet_by_name(name) for name in names}
    headers = {
        name: header_row(
            ([*map(as_text, row)] for row in cells.to_python(nrows=MAX_TITLE_ROWS + 1)), wanted
        )
        for name, cells in sheets.items()
    }
    most = max(found for found, _ in headers.values())
    best = [name for name in names if headers[name][0] == most]
    if most and len(best) > 1:
        raise DataError(
            f"The sheets {listing(best)} of {path.name} all hold the study's columns. "
            "Name one in data.sheet."
        )
    rows = sheets[best[0]].to_python()[headers[best[0]][1] :]
    if not rows:
        raise DataError(f"{path.name} is empty. Save the data again.")
    body = [row for row in rows[1:] if any(str(cell).strip() for cell in row)]
    refuse_total(body[-1] if body else (), path.name)
    return open_frame(pd.DataFrame(body, columns=rows[0], dtype=object), path.name)


def _statistical(path: Path, catalog: Path | None, data: Data) -> Source:
    """Stata, SPSS and SAS. ReadStat turns their user-defined and tagged missing values into NaN."""
    import pyreadstat

    reader = getattr(pyreadstat, _STATISTICAL[path.suffix.lower()])
    options = {"encoding": data.csv.encoding} if data.csv.encoding else {}
    meta = reader(path, metadataonly=True, **options)[1]
    names, labels = meta.column_names, dict(meta.variable_value_labels)
    if catalog:
        formats = pyreadstat.read_sas7bcat(catalog)[1].value_labels
        by_name = {name.rstrip("."): codes for name, codes in formats.items()}
        for name, form in meta.variable_to_label.items():
            labels[name] = by_name.get(form.rstrip("0123456789."), {})

    def read(positions: list[int]) -> list[Raw]:
        used = [names[position] for position in positions]
        check_size(meta.number_rows or 0, len(names), len(used))
        frame = reader(path, usecols=used, **options)[0]
        for name in used:
            # Stata's `float` holds 0.1 as 0.10000000149, which would fail `x <= 0.1`.
            if meta.readstat_variable_types[name] == "float":
                frame[name] = frame[name].astype("float32")
        return [Raw(frame[name], labels.get(name, {})) for name in used]

    return Source(path.name, names, read)


def _parquet(path: Path) -> Source:
    import pyarrow.parquet as pq

    meta = pq.read_metadata(path)
    names = meta.schema.to_arrow_schema().names

    def read(positions: list[int]) -> list[Raw]:
        check_size(meta.num_rows, len(names), len(positions))
        with pq.ParquetFile(path) as file:
            table = file.read([names[position] for position in positions])
        return [Raw(table[names[position]].to_pandas(), {}) for position in positions]

    return Source(path.name, names, read)


def _rds(path: Path) -> Source:
    import rdata

    def labelled(values: Any, attributes: Mapping[str, Any]) -> pd.Series:
        """The class by which R's haven package keeps value labels and SPSS's missing values."""
        column = _vector(values)
        column = column.mask(column.isin(attributes.get("na_values", [])))
        if "na_range" in attributes:
            column = column.mask(column.between(*attributes["na_range"]))
        codes = attributes.get("labels")
        if codes is not None:
            words = codes.coords[codes.dims[0]].values.tolist()
            column.attrs["labels"] = dict(zip(codes.values.tolist(), words, strict=True))
        return column

    constructors: dict[Any, Callable[..., Any]] = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "haven_labelled": labelled,
        "data.frame": lambda columns, _: {str(k): _vector(v) for k, v in columns.items()},
    }
    columns = rdata.read_rds(path, constructor_dict=constructors)
    if not isinstance(columns, dict) or not all(isinstance(c, pd.Series) for c in columns.values()):
        raise DataError(f"{path.name} holds no data frame. Save one with saveRDS().")
    labels = {name: column.attrs.get("labels", {}) for name, column in columns.items()}
    return open_frame(pd.DataFrame(columns), path.name, labels)


def _vector(values: Any) -> pd.Series:
    if isinstance(values, pd.Series):
        return values
    if isinstance(values, np.ma.MaskedArray):
        return pd.Series(values.astype(float).filled(np.nan))
    return pd.Series(values if isinstance(values, pd.Categorical) else list(values))
