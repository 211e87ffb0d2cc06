"""Noticing reserve codes, such as -9 for "no answer", that the study has not declared."""

import re

import numpy as np
import pandas as pd

from gapcast.data import levels
from gapcast.data.levels import Labels, listing
from gapcast.data.values import Declared
from gapcast.errors import DataError

_POSITIVE = {7.0, 8.0, 9.0} | {
    float(code)
    for width in range(2, 11)
    for code in (
        *("9" * (width - 1) + last for last in "56789"),
        *(digit * width for digit in "678"),
        *("9" * width + decimals for decimals in (".9", ".99")),
    )
}
_CODES = sorted(_POSITIVE | {-code for code in _POSITIVE} | {-1.0, -2.0, -3.0, -4.0, -5.0, -6.0})
_NO_ANSWER = re.compile(
    r"missing|non-?response|refus|don.?t know|not applicable|\bskip|suppressed|\bn/?a\b|"
    r"\bn\.?i\.?u\b|not in universe|no answer|not ascertained|not administered",
    re.IGNORECASE,
)
_NO_ANSWER_TEXT = re.compile(
    r"missing|unit non-?response|data suppressed|-[1-9]|-9+", re.IGNORECASE
)


def suspects(column: pd.Series, labels: Labels, declared: Declared) -> list:
    """The values of a column that look like reserve codes and that the study leaves open."""
    if declared.all_real:
        return []
    if levels.is_text(column):
        found = [level for level in levels.observed(column) if _NO_ANSWER_TEXT.fullmatch(level)]
    else:
        values, counts = np.unique(column[np.isfinite(column)], return_counts=True)
        found = _outlying(values, counts, declared.has_codes and -1 not in labels)
        is_category = levels.mostly_labelled(column, labels)
        for code in np.intersect1d(values, list(labels)).tolist():
            # A label settles whether a category is an answer. "Don't know" as 11 of 11 is one.
            if _NO_ANSWER.search(labels[code]):
                if (
                    code < 0
                    or code in _CODES
                    or not is_category
                    or "missing" in labels[code].lower()
                ):
                    found.append(code)
            elif is_category and code > 0 and code in found:
                found.remove(code)
    real = {level for code in declared.real for level in levels.matches(code, found, labels)}
    return sorted(set(found) - real)


def refuse(found: dict[str, list]) -> None:
    """One message for all columns, so that the study can be put right in one go."""
    by_codes: dict[str, list[str]] = {}
    for name, codes in found.items():
        if codes:
            by_codes.setdefault(listing(codes, 20), []).append(name)
    if not by_codes:
        return
    entries = [
        f"  - {{columns: [{', '.join(n)}], codes: [{codes}]}}" for codes, n in by_codes.items()
    ]
    raise DataError(
        "Some values look like reserve codes for missing answers. If they are, add them to "
        "data.missing_codes:\n" + "\n".join(entries) + "\n"
        "If a column's values are all real, give it codes: []. "
        "To keep only some, list them as real: [...]."
    )


def _outlying(values: np.ndarray, counts: np.ndarray, has_codes: bool) -> list[float]:
    """Customary codes that lie beyond the column's other values and do not continue them."""
    customary = np.isin(values, _CODES)
    if counts.sum() < 50:
        # A few rows show no range, so only the plainest codes stand out.
        customary &= (values <= -7) | (values > 900)
    if customary.all() or not customary.any():
        return []
    core, weights = values[~customary], counts[~customary]
    whole = bool((values % 1 == 0).all())
    spread = np.sqrt(np.average((core - np.average(core, weights=weights)) ** 2, weights=weights))
    found = []
    for sign in (1, -1):
        tail = np.sort(sign * core)[-6:]
        step = np.median(np.diff(tail)) if len(tail) > 1 else 1
        edge = tail[-1]
        for value, count in zip((sign * values)[::sign], counts[::sign], strict=True):
            gap = value - edge
            if gap <= 0:
                continue
            far = gap > 4 * max(spread, step) and (sign < 0 or value > 9)
            spike = count >= 5 and gap >= max(3 * step, spread / 2)
            if far or spike:
                found.append(sign * value)
            else:
                edge = value
    # Beside a wide range, such as incomes, -9 is near. Its sign gives it away.
    negative = values[values < 0]
    if len(negative) and core[0] >= 0:
        depth, top = -negative[0], values[~np.isin(values, found)].max()
        unbroken = len(negative) == depth and (0 in values or top == depth)
        scale = whole and unbroken and top / 4 <= depth <= 2 * max(top, 1)
        # A lone -1 next to 0 is often meant, so it is queried only if the column is undeclared.
        if not scale and not (has_codes and depth == 1) and values.tolist() != [-1, 1]:
            found.extend(negative)
    return [float(value) for value in found]
