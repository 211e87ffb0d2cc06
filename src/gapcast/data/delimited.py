"""CSV and TSV files, plain or compressed."""

import bz2
import codecs
import csv
import gzip
import io
import lzma
import zipfile
from collections.abc import Collection, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from gapcast.data import header
from gapcast.data.header import MAX_TITLE_ROWS, Raw, Source, check_size, header_row
from gapcast.data.levels import rows_of
from gapcast.data.settings import Csv
from gapcast.errors import DataError

MAX_LINE = 10_000_000
MAX_BYTES = 50 * 10**9


def _unzip(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.startswith("__MACOSX") and n[-1] != "/"]
        if len(names) != 1:
            raise DataError(
                f"{path.name} holds {len(names)} files. Unpack it, and name one in data.file."
            )
        return archive.open(names[0])


COMPRESSED: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _unzip}


def open_delimited(path: Path, wanted: Collection[str], settings: Csv) -> Source:
    encoding = settings.encoding or _encoding(path)
    try:
        codecs.lookup(encoding)
    except LookupError:
        raise DataError(
            f"data.csv.encoding is '{encoding}', which is no known encoding. "
            "Use a name such as utf-8, cp1252 or shift_jis."
        ) from None
    csv.field_size_limit(MAX_LINE)
    delimiter, titles, names = _header(path, encoding, wanted, settings.delimiter)

    def read(positions: list[int]) -> list[Raw]:
        filled = _check_rows(path, encoding, delimiter, titles, names)
        check_size(len(filled), len(names), len(positions))
        with _bytes(path) as stream:
            frame = pd.read_csv(
                stream,
                sep=delimiter,
                encoding=encoding,
                skiprows=titles,
                usecols=positions,
                index_col=False,
                dtype=str,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
            )
        if len(frame) != len(filled):
            raise DataError(
                f"The rows of {path.name} cannot be told apart. Look for an unmatched quotation mark."
            )
        return [Raw(column, {}) for _, column in frame[filled].items()]

    return Source(path.name, names, read, delimiter)


def _bytes(path: Path) -> IO[bytes]:
    opener = COMPRESSED.get(path.suffix.lower())
    return opener(path) if opener else path.open("rb")


def _encoding(path: Path) -> str:
    """Judged by the first block that is not plain ASCII, since the rest is no evidence."""
    with _bytes(path) as stream:
        blocks = iter(lambda: stream.read(1 << 18) + stream.readline(MAX_LINE), b"")
        block = next((b for b in islice(blocks, MAX_BYTES >> 18) if not b.isascii()), None)
    if block is None:
        return "utf-8"
    from charset_normalizer import from_bytes

    whole_characters = block + b"\n" * (len(block) % 2)
    likely = ["utf_8", "utf_16", "cp1252"]
    best = from_bytes(whole_characters, cp_isolation=likely, threshold=1).best()
    return best.encoding if best else "utf-8"


def _lines(path: Path, encoding: str) -> Iterator[str]:
    size = 0
    with io.TextIOWrapper(_bytes(path), encoding) as stream:
        line = stream.readline(MAX_LINE).removeprefix("\ufeff")
        while line:
            size += len(line)
            if len(line) >= MAX_LINE or size > MAX_BYTES:
                raise DataError(
                    f"{path.name} is past the limit of {MAX_LINE:,} characters a line or "
                    f"{MAX_BYTES // 10**9} GB in all. Save an extract."
                )
            if "\0" in line:
                raise DataError(
                    f"{path.name} is not plain text. Give it the extension of its true format, "
                    "or set data.csv.encoding if it is UTF-16."
                )
            yield line
            line = stream.readline(MAX_LINE)


def _header(
    path: Path, encoding: str, wanted: Collection[str], delimiter: str | None
) -> tuple[str, int, list[str]]:
    """The delimiter, the number of title rows, and the names: whatever shows the study's columns."""
    best: tuple[tuple[int, int], tuple[str, int, list[str]]] | None = None
    for mark in delimiter or ",;\t|":
        reader = csv.reader(_lines(path, encoding), delimiter=mark, skipinitialspace=True)
        rows, cells = [], 0
        for row in islice(reader, MAX_TITLE_ROWS + 1):
            check_size(0, len(row))
            rows.append(row)
            cells += len(row)
            # Titles are short. This spares a wide file the search through its data.
            if cells > header.MAX_COLUMNS // 5:
                break
        if not any(map(any, rows)):
            continue
        found, titles = header_row(rows, wanted)
        if best is None or (found, len(rows[titles])) > best[0]:
            best = (found, len(rows[titles])), (mark, titles, rows[titles])
    if best is None:
        raise DataError(f"{path.name} is empty. Save the data again.")
    return best[1]


def _check_rows(
    path: Path, encoding: str, delimiter: str, titles: int, names: list[str]
) -> np.ndarray:
    """Which lines below the header hold anything, after making sure that all are equally wide.

    pandas does not check that when it reads only some columns, and returns shifted values.
    """
    lines = _lines(path, encoding)
    parse = partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
    list(islice(parse(lines), titles + 1))
    padding = f'{delimiter} \t\n"\x1a'
    widths, overflow = [], False
    for line in lines:
        width = _count_fields(line, delimiter)
        if not line.lstrip(padding):
            width = 0
        elif width != len(names):
            fields = next(parse(chain([line], lines)))
            width = len(fields)
            overflow |= any(field.strip() for field in fields[len(names) :])
        widths.append(width)
        if len(widths) > header.MAX_ROWS:
            check_size(len(widths), 0)
    filled = np.array(widths, int) > 0
    found = np.array(widths, int)[filled]
    # Some programs end every row, or only the header, with a delimiter.
    named = max(position for position, name in enumerate(names) if name.strip()) + 1
    if (found == found[:1]).all() and (found >= named).all() and not overflow:
        return filled
    wrong = np.flatnonzero(found != len(names))
    fix = (
        f"Put quotation marks around any value that holds {delimiter!r}."
        if found[wrong[0]] > len(names)
        else "Complete the row, close any open quotation mark, or delete the row if it is a note."
    )
    raise DataError(
        f"The header of {path.name} has {len(names):,} fields, but row {wrong[0] + 1} below it has "
        f"{found[wrong[0]]:,}"
        + (f" (see also {rows_of(wrong[1:] + 1)})" if len(wrong) > 1 else "")
        + f". {fix}"
    )


def _count_fields(line: str, delimiter: str) -> int:
    """The number of fields of a whole record, or -1 if it takes a parser to tell."""
    if '"' in line:
        parts = line.split('"')
        if len(parts) % 2 == 0:
            return -1
        line = "".join(parts[::2])
    if len(line) < 4000:
        return line.count(delimiter) + 1
    # NumPy counts several times faster, once a line is long enough to repay the call.
    return np.count_nonzero(np.frombuffer(line.encode(), np.uint8) == ord(delimiter)) + 1
