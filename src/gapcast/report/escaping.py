"""Keep text from a study or its data as text: in Markdown, in LaTeX and in spreadsheets."""

import re
import string

import pandas as pd

_CONTROL = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ufffe\uffff](?<!\xa0)")
_PUNCTUATION = re.compile(f"[{re.escape(string.punctuation)}]")
# Backslashes are not enough. Quarto looks for shortcodes and fences in parsed text, and Typst
# reads some first characters as lists or headings. An invisible word joiner defeats both.
_LIVE = re.compile(
    r"(?<=\{)(?=[{<])|(?<=>)(?=\})|(?<=:)(?=:)|(?<=-)(?=-)|(?<=\.)(?=\.)"
    r"|^(?=[-+=/]|\d+\.(?: |$))"
)
_LATEX = str.maketrans(
    {letter: "\\" + letter for letter in "#$%&_{}"}
    | {letter: f"{{{letter}}}" for letter in "[]*"}
    | {letter: f"${letter}$" for letter in "<>|"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"−": "$-$", "∞": r"$\infty$", "≤": r"$\leq$", "≥": r"$\geq$", "γ": r"$\gamma$"}
    | {"χ": r"$\chi$", "\xa0": "~"}
)
_NUMBER = re.compile(r"[-−]?\d+(\.\d+)?([eE][-+]?\d+)?%?")


def markdown(text: str) -> str:
    """One line that every format prints as written."""
    line = re.sub(" +", " ", _CONTROL.sub(" ", text))
    return _PUNCTUATION.sub(r"\\\g<0>", _LIVE.sub("\u2060", line))


def latex(text: str) -> str:
    return _CONTROL.sub(" ", text).translate(_LATEX)


def spreadsheet(table: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    texts = [name for name in table if not pd.api.types.is_numeric_dtype(table[name])]
    guarded = table.copy()
    for name in texts:
        guarded[name] = table[name].map(_cell)
    return guarded.rename(columns=_cell)


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    if _NUMBER.fullmatch(value):
        return value.replace("−", "-")
    return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
