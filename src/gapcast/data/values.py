"""Turning the cells of a column into numbers or categories, with missing values missing."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from gapcast.data import levels
from gapcast.data.header import Raw
from gapcast.data.levels import TRUTH, Labels, as_text, fold, listing, rows_of
from gapcast.data.settings import Code
from gapcast.errors import DataError

# What R, Excel, Stata, SAS, SQL and pandas write for a missing value. `None` is often a category.
_BLANKS = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "#NULL!", ".")
_TAGGED = r"\.[A-Za-z_]"
_ANSWERS = ({"yes", "no", "y", "n"}, {"true", "false"}, {"t", "f"})
_GROUPED = r"[+-]?[1-9]\d{{0,2}}(?:[{0}]\d{{3}})+"


@dataclass(frozen=True)
class Declared:
    """What the study says about one column."""

    labels: Labels
    missing: tuple[Code, ...] = ()
    real: tuple[Code, ...] = ()
    has_codes: bool = False
    """The column is listed under `missing_codes`."""
    all_real: bool = False
    categorical: bool = False


def cells(values: pd.Series) -> pd.Series:
    """Any column as floats, a category or trimmed text, with its rows numbered from 1."""
    values = values.set_axis(pd.RangeIndex(1, len(values) + 1))
    if values.dtype == object:
        blank = values.isna() | values.isin(_BLANKS)
        typed = pd.api.types.infer_dtype(values[~blank])
        if typed in ("floating", "integer", "mixed-integer-float", "decimal", "empty"):
            return values.mask(blank).astype(float)
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values
    if getattr(values.dtype, "numpy_dtype", values.dtype) == np.float32:
        return _shortest_decimal(values)
    if pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values):
        return values.astype(float)
    if not isinstance(values.dtype, pd.StringDtype):
        values = values.astype(object).map(as_text, na_action="ignore")
    return values.astype("str").str.strip()


def _shortest_decimal(values: pd.Series) -> pd.Series:
    """The number that a single-precision value was typed as."""
    exact = pa.array(values).cast(pa.string()).cast(pa.float64())
    return pd.Series(exact.to_numpy(zero_copy_only=False), values.index)


def decimal_mark(columns: Iterable[pd.Series], delimiter: str | None) -> str | None:
    """The mark that the file's numbers show, or None if one like 1,234 could be read both ways."""
    texts = [column.head(2000) for column in columns if isinstance(column.dtype, pd.StringDtype)]
    if not texts:
        return "."
    sample = pd.concat(texts)
    if delimiter != ";" and not sample.str.contains(",", regex=False).any():
        return "."
    sample = _bare(sample)
    votes, unclear = {}, False
    for mark, other in (".,", ",."):
        whole = rf"(?:[+-]?\d*|{_GROUPED.format(other)})"
        fits = sample[sample.str.fullmatch(rf"{whole}[{mark}]\d+(?:[eE][+-]?\d+)?")]
        grouped = fits.str.fullmatch(_GROUPED.format(mark))
        millions = sample.str.fullmatch(rf"{_GROUPED.format(other)}[{other}]\d{{3}}")
        votes[mark] = (~grouped).sum() + millions.sum()
        unclear |= grouped.any() and (mark == "," or delimiter == ";")
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    return None if unclear else "."


def _bare(text: pd.Series) -> pd.Series:
    """Without what a spreadsheet's number format adds: currency signs and spaces in thousands."""
    text = text.str.replace("−", "-").str.replace("[$€£¥\u200b\ufeff]", "", regex=True).str.strip()
    return text.str.replace("(\\d)[ \u00a0\u202f'’](\\d{3})", r"\1\2", regex=True).str.replace(
        "(\\d{3})[ \u00a0\u202f'’](\\d{3})", r"\1\2", regex=True
    )


def _numbers(text: pd.Series, decimal: str) -> pd.Series:
    """Each text as a number, or NaN."""
    thousands = "," if decimal == "." else "."
    text = _bare(text)
    whole = rf"(?:[+-]?\d+|{_GROUPED.format(thousands)})"
    number = rf"(?:{whole}(?:[{decimal}]\d*)?|[+-]?[{decimal}]\d+)(?:[eE][+-]?\d+)?"
    plain = text.where(text.str.fullmatch(rf"{number}|(?i:[+-]?inf(?:inity)?)"))
    return _cast(plain.str.replace(thousands, "").str.replace(decimal, "."))


def _cast(text: pd.Series) -> pd.Series:
    return pd.Series(pa.array(text).cast(pa.float64()).to_numpy(zero_copy_only=False), text.index)


def interpret(raw: Raw, name: str, declared: Declared, decimal: str | None) -> Raw:
    """A column of `cells` as floats or as a category of text, and the labels that still apply."""
    column = raw.values
    labels: Labels = {
        code if isinstance(code, str) else float(code): label
        for code, label in {**raw.labels, **declared.labels}.items()
        # In a numeric column, a label on a letter belongs to a tagged missing value.
        if code == code and (levels.is_text(column) or not isinstance(code, str))
    }
    if levels.is_text(column):
        column, labels = _from_text(column, name, labels, declared, decimal)
    labels = levels.distinct(labels)
    if declared.missing:
        numbers = [code for code in declared.missing if not isinstance(code, str)]
        known = levels.observed(column) if levels.is_text(column) else list(labels)
        named = [v for code in declared.missing for v in levels.matches(code, known, labels)]
        column = column.mask(column.isin([*numbers, *named]))
        labels = {code: label for code, label in labels.items() if code not in (*numbers, *named)}
    if levels.is_text(column):
        column = column.cat.remove_unused_categories()
    return Raw(column, labels)


def _from_text(
    column: pd.Series, name: str, labels: Labels, declared: Declared, decimal: str | None
) -> tuple[pd.Series, Labels]:
    is_factor = isinstance(column.dtype, pd.CategoricalDtype)
    if not is_factor and decimal == "." and not any(isinstance(code, str) for code in labels):
        try:  # Most columns are plain numbers, and need none of the work below.
            return _cast(column.mask(column.isin(_BLANKS))), labels
        except pa.ArrowInvalid:
            pass
    # All that follows works on the distinct values, and `spread` takes the result to the rows.
    category = column.astype("category")
    codes = category.cat.codes.to_numpy()
    values = category.cat.categories
    text = pd.Series(values.map(as_text) if is_factor else values, dtype="str").str.strip()

    def spread(distinct: pd.Series) -> pd.Series:
        return pd.Series(distinct.array.take(codes, allow_fill=True), column.index)

    numbers = _numbers(text, decimal or ".")
    words = text[numbers.isna()].map(levels.tidy).astype("str")
    folded = words.map(fold).astype("str")
    coded = {fold(label): code for code, label in labels.items() if not isinstance(code, str)}
    numbers = numbers.fillna(folded.map(coded).astype(float))
    gone = folded.isin([fold(code) for code in declared.missing if isinstance(code, str)])
    blank = words.isin(_BLANKS) | words.str.fullmatch(_TAGGED)
    kept = words.isin(declared.real) | (declared.all_real and numbers.isna().all())
    absent = words.index[gone | (blank & ~kept) | (words == "")]
    words = words.drop(absent)[numbers.isna()]
    real = numbers[~numbers.isin(declared.missing)].dropna()

    answers = set(folded[words.index])
    if answers and real.isin([0, 1]).all() and any(answers <= pair for pair in _ANSWERS):
        truth = folded[words.index].map(TRUTH)
        spelled = dict(zip(truth, words, strict=True))
        return spread(numbers.fillna(truth)), {**spelled, **labels}
    has_codes = any(isinstance(code, str) for code in labels)
    if words.empty and not has_codes and not is_factor:
        if decimal is None and (unclear := text.str.fullmatch(_GROUPED.format(".,"))).any():
            raise DataError(
                f"Column '{name}' holds {listing(text[unclear][:1])} "
                f"({rows_of(spread(text[unclear].reindex(text.index)).dropna().index)}), where the "
                "mark could be a decimal mark or separate thousands. Set data.csv.decimal to "
                '"." or ",".'
            )
        return spread(numbers), labels
    if not (declared.categorical or is_factor or has_codes):
        nearly = words.str.fullmatch(r"[(<>~=\"' ]*[+-]?[\d.,]+[ %)\"']*").sum()
        if len(real) + nearly >= max(len(words) - nearly, 2):
            rows = spread(words.reindex(text.index)).dropna()
            raise DataError(
                f"Column '{name}' holds numbers, but also the text {listing(rows.unique(), 4)} "
                f"({rows_of(rows.index)}). Correct it in the file, list it under "
                "data.missing_codes, or list the column under data.categorical."
            )
    labels = levels.distinct(labels)
    text = text.drop(absent).map(levels.tidy)
    text = text.where(numbers.isna() | (is_factor or has_codes), numbers.map(as_text))
    spelling = {as_text(code): label for code, label in labels.items()}
    text = text.map(lambda level: spelling.get(level, level))
    if not declared.categorical:
        uses = np.bincount(codes + 1, minlength=len(values) + 1)[1:]
        text = _one_spelling(text, uses, name)
    order = text.unique() if is_factor else sorted(text.unique(), key=lambda v: (fold(v), v))
    level = pd.Series(pd.Categorical(text.reindex(range(len(values))), list(order)))
    return spread(level), labels


def _one_spelling(text: pd.Series, uses: np.ndarray, name: str) -> pd.Series:
    """`White` and `white` are one level, under the commoner spelling."""
    spellings: dict[str, list[str]] = defaultdict(list)
    for level in text.iloc[np.argsort(-uses[text.index], kind="stable")].unique():
        spellings[fold(level)].append(level)
    for key, forms in spellings.items():
        # Short codes, such as the genotypes AA and Aa, can differ by case alone.
        if len(forms) > 1 and len(key) <= 2 and key not in TRUTH.keys() - {"t", "f"}:
            raise DataError(
                f"Column '{name}' holds {listing(forms)}, which may or may not be the same. "
                "Spell them alike, or list the column under data.categorical to keep them apart."
            )
    return text.map(lambda level: spellings[fold(level)][0])


def identifiers(values: pd.Series, name: str) -> pd.Series:
    """Whole numbers if every id is written as one, and otherwise text, so that 007 stays 007."""
    if pd.api.types.is_integer_dtype(values):
        values = values.astype("Int64").astype("str")
    text = cells(values)
    if not isinstance(text.dtype, pd.StringDtype):
        text = text.astype(object).map(as_text, na_action="ignore").astype("str")
    blank = text.isna() | text.isin(["", "NA", "."])
    if blank.any():
        raise DataError(
            f"The id column '{name}' is empty in {rows_of(text.index[blank])}. Give each row an "
            "id, or delete the row if it is a note or a total."
        )
    whole = text.str.removesuffix(".0")
    return whole.astype("int64") if whole.str.fullmatch(r"0|-?[1-9]\d{0,17}").all() else text
