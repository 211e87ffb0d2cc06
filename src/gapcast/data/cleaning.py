"""From a file or frame to one row a person: missing codes, then reshaping, then `derive`."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from gapcast.data import expressions, levels, reserve, values
from gapcast.data.header import Raw, Source
from gapcast.data.levels import Labels, as_text, fold, listing, rows_of
from gapcast.data.readers import open_file, open_frame
from gapcast.data.settings import Data
from gapcast.data.syntax import columns_of
from gapcast.errors import DataError

Origin: TypeAlias = pd.DataFrame | Path
"""A frame, or the folder against which `data.file` is resolved."""


@dataclass(frozen=True)
class People:
    """Everyone in the file, indexed by id. Columns are floats or categories of text."""

    frame: pd.DataFrame
    labels: dict[str, Labels]
    rows: int
    """Rows in the file: more than there are people, if it is long."""
    categorical: set[str]
    """Columns that are categories, although they hold numbers."""


def open_source(origin: Origin, data: Data, columns: Mapping[str, str]) -> Source:
    if isinstance(origin, pd.DataFrame):
        return open_frame(origin)
    if data.example:
        from gapcast.data.examples import example

        return open_frame(example(data.example), f"the example '{data.example}'")
    wanted = {*_inputs(data, columns)[0], *_keys(data)}
    if data.long:
        wanted |= {stem for name in wanted for stem, _ in _splits(name)}
    return open_file(origin, data, wanted)


def check_names(source: Source, data: Data) -> None:
    """Every column that the `data` section names exists, also those that no analysis reads."""
    in_file = {
        "data.missing_codes": [name for entry in data.missing_codes for name in entry.columns],
        "data.value_labels": [name for name in data.value_labels if name not in data.derive],
    }
    for key, names in in_file.items():
        for name in names:
            if source.find(name) is None:
                raise source.absent(name, key)
    inputs = _inputs(data, dict.fromkeys(data.derive, "data.derive"))[0]
    for key, listed in (("data.categorical", data.categorical), ("data.numeric", data.numeric)):
        inputs |= {name: key for name in listed if name not in data.derive}
    for name, key in inputs.items():
        _locate(source, data, name, key)


def clean(
    source: Source,
    data: Data,
    columns: Mapping[str, str],
    codes: Collection[str] = (),
    all_levels: bool = True,
) -> People:
    """The columns that are asked for, each with the study key that asks for it.

    Those in `codes` identify groups or sampling units, or are weights. They are not searched for
    reserve codes, since 999 is a fine number for a school.
    """
    inputs, derived = _inputs(data, columns)
    places = {name: _locate(source, data, name, key) for name, key in inputs.items()}
    keys = [_locate(source, data, name, key)[0] for name, key in _keys(data).items()]
    positions = sorted({*keys, *(position for position, _ in places.values())})
    raw = dict(zip(positions, source.read(positions), strict=True))
    rows = len(raw[positions[0]].values)
    if not rows:
        raise DataError(
            f"There are no rows below the header of {source.name}. Save the data again."
        )
    ids = values.identifiers(raw[keys[0]].values, data.id) if data.id else None

    names = {position: name for name, (position, wave) in places.items() if wave is None}
    used = {position for position, _ in places.values()} | set(keys[1:])

    unchecked = set(codes).difference(*(columns_of(data.derive[name]) for name in derived))
    checked = {position for name, (position, _) in places.items() if name not in unchecked}
    read = _interpret(source, data, {p: raw[p] for p in sorted(used)}, names, checked)

    if data.long:
        assert ids is not None
        frame = _widen(ids, read[keys[1]], read, places, data.long.time)
    else:
        frame = pd.DataFrame({name: read[p].values for name, (p, _) in places.items()})
        frame.index = pd.Index(frame.index if ids is None else _unique(ids, data), name="id")
    labels = {name: read[p].labels for name, (p, _) in places.items() if read[p].labels}
    for name in derived:
        frame[name], found = expressions.derive(data.derive[name], frame, labels, all_levels)
        labels[name] = levels.distinct({**found, **data.value_labels.get(name, {})})

    def listed(name: str, chosen: Collection[str]) -> bool:
        stem = name if name in derived else source.header[places[name][0]]
        return any(fold(other) in (fold(name), fold(stem)) for other in chosen)

    categorical = {
        name
        for name in columns
        if listed(name, data.categorical)
        or (not listed(name, data.numeric) and _is_labelled(frame[name], labels.get(name, {})))
    }
    labels = {name: labels[name] for name in columns if labels.get(name)}
    return People(frame[list(columns)], labels, rows, categorical)


def _is_labelled(column: pd.Series, labels: Labels) -> bool:
    """A no coded 0 and a yes coded 1 stay numbers, as they would be in a file without labels."""
    is_answer = all(levels.TRUTH.get(fold(label)) == code for code, label in labels.items())
    return not is_answer and levels.mostly_labelled(column, labels)


def _keys(data: Data) -> dict[str, str]:
    keys = {data.id: "data.id"} if data.id else {}
    return keys | ({data.long.time: "data.long.time"} if data.long else {})


def _inputs(data: Data, columns: Mapping[str, str]) -> tuple[dict[str, str], list[str]]:
    """The columns to read, each with the key that asks for it, and then those to derive."""
    inputs, derived = dict(columns), []
    for name, expression in reversed(data.derive.items()):
        if inputs.pop(name, None):
            derived.append(name)
            inputs |= dict.fromkeys(columns_of(expression), f"data.derive.{name}")
    return inputs, derived[::-1]


def _splits(name: str) -> list[tuple[str, str]]:
    return [(name[:i], name[i + 1 :]) for i in range(len(name) - 1, 0, -1) if name[i] == "_"]


def _locate(source: Source, data: Data, name: str, key: str) -> tuple[int, str | None]:
    """A column's position in the file, and its time if it is one wave of a long column."""
    for stem, wave in [(name, None), *(_splits(name) if data.long else ())]:
        position = source.find(stem)
        if position is not None:
            return position, wave
    if name in data.derive:
        raise DataError(f"{key} uses '{name}' before it is derived. Derive '{name}' first.")
    raise source.absent(name, key, data.derive)


def _interpret(
    source: Source, data: Data, raw: dict[int, Raw], names: dict[int, str], checked: set[int]
) -> dict[int, Raw]:
    cells = {position: values.cells(column.values) for position, column in raw.items()}
    decimal = data.csv.decimal or values.decimal_mark(cells.values(), source.delimiter)
    labels = {source.find(name): codes for name, codes in data.value_labels.items()}
    categorical = set(map(source.find, data.categorical))
    entries = [(set(map(source.find, entry.columns)), entry) for entry in data.missing_codes]
    read, suspects = {}, {}
    for position in raw:
        name = names.get(position) or levels.tidy(source.header[position])
        own = [entry for listed, entry in entries if position in listed]
        declared = values.Declared(
            labels=labels.get(position, {}),
            missing=tuple(code for entry in own for code in entry.codes),
            real=tuple(code for entry in own for code in entry.real),
            has_codes=bool(own),
            all_real=any(not entry.codes and not entry.real for entry in own),
            categorical=position in categorical,
        )
        column = Raw(cells.pop(position), raw[position].labels)
        read[position] = column = values.interpret(column, name, declared, decimal)
        if position in checked:
            suspects[name] = reserve.suspects(column.values, column.labels, declared)
    reserve.refuse(suspects)
    return read


def _unique(ids: pd.Series, data: Data) -> pd.Series:
    repeated = ids[ids.duplicated(keep=False)]
    if len(repeated):
        first = repeated[repeated == repeated.iloc[0]]
        raise DataError(
            f"The id column '{data.id}' repeats values: {listing(first[:1])} is in "
            f"{rows_of(first.index)}. Remove the duplicates, or set data.long if the file has "
            "one row for each person and time."
        )
    return ids


def _widen(
    ids: pd.Series,
    time: Raw,
    read: dict[int, Raw],
    places: dict[str, tuple[int, str | None]],
    time_name: str,
) -> pd.DataFrame:
    times = time.values
    if times.isna().any():
        raise DataError(
            f"The time column '{time_name}' is empty in {rows_of(times.index[times.isna()])}. "
            "Give each row a time."
        )
    repeated = pd.DataFrame({"id": ids, "time": times}).duplicated(keep=False)
    if repeated.any():
        row = repeated.idxmax()
        same = ids.index[(ids == ids[row]) & (times == times[row])]
        raise DataError(
            f"Id {listing([ids[row]])} has {time_name} {listing([times[row]])} more than once, in "
            f"{rows_of(same)}. Keep one row for each id and time."
        )
    person, people = pd.factorize(ids)
    known = levels.observed(times)
    wide = {}
    for name, (position, wave) in places.items():
        column = read[position].values
        if wave is None:
            within = column.groupby(person)
            varies = within.nunique().to_numpy() > 1
            if varies.any():
                raise DataError(
                    f"Column '{name}' changes over time within "
                    f"{rows_of(pd.Index(people[varies], name='id'))}. Name one time, as in "
                    f"{name}_{as_text(known[0])}."
                )
            wide[name] = within.first()
            continue
        found = levels.matches(wave, known, time.labels)
        if not found:
            raise levels.unknown_level(f"'{name}'", wave, time_name, known, time.labels)
        rows = (times == found[0]).to_numpy()
        wide[name] = column[rows].set_axis(person[rows]).reindex(np.arange(len(people)))
    return pd.DataFrame(wide).set_axis(pd.Index(people, name="id"))
