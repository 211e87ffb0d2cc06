"""Evaluating the expressions of `derive`, `keep` and `rule`, a column at a time."""

import ast
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gapcast.data import levels
from gapcast.data.levels import Labels
from gapcast.data.sample import ValueLabels
from gapcast.data.syntax import columns_of, members, parse
from gapcast.errors import DataError

__all__ = ["columns_of", "condition", "derive", "evaluate"]

Numbers = NDArray[np.float64]

_OPERATIONS: dict[Any, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.UAdd: np.positive,
    ast.USub: np.negative,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    "abs": np.abs,
    "exp": np.exp,
    "floor": np.floor,
    "log": np.log,
    "round": np.round,
    "sqrt": np.sqrt,
    "min": lambda *parts: reduce(np.minimum, parts),
    "max": lambda *parts: reduce(np.maximum, parts),
    "mean": lambda *parts: sum(parts) / len(parts),
}


def evaluate(expression: str, frame: pd.DataFrame, value_labels: ValueLabels) -> pd.Series:
    """A number for each row: 1 for true, 0 for false, and NaN where it is unknown."""
    evaluator = _Evaluator(expression, frame, value_labels)
    return pd.Series(evaluator.numbers(parse(expression)), frame.index)


def condition(
    expression: str, frame: pd.DataFrame, value_labels: ValueLabels, all_levels: bool = True
) -> pd.Series:
    """Like `evaluate`, for an expression that must be true or false.

    Naming a level that nobody has is an error, unless `all_levels` is false: a few new people need
    not show every level of the study.
    """
    evaluator = _Evaluator(expression, frame, value_labels, all_levels)
    return pd.Series(evaluator.truth(parse(expression)), frame.index)


def derive(
    expression: str, frame: pd.DataFrame, value_labels: ValueLabels, all_levels: bool = True
) -> tuple[pd.Series, Labels]:
    """A new column, which may be text, and its value labels."""
    term = _Evaluator(expression, frame, value_labels, all_levels).term(parse(expression))
    return term.column.set_axis(frame.index), term.labels


@dataclass(frozen=True)
class _Term:
    column: pd.Series
    """Floats, or a category."""
    labels: Labels = field(default_factory=dict)

    def text(self) -> pd.Series:
        return levels.as_category(self.column, self.labels)[0].astype(object)


@dataclass(frozen=True)
class _Evaluator:
    expression: str
    frame: pd.DataFrame
    value_labels: ValueLabels
    all_levels: bool = True

    def error(self, problem: str) -> DataError:
        return DataError(f'In the expression "{self.expression}", {problem}.')

    def term(self, node: ast.expr) -> _Term:
        rows = len(self.frame)
        match node:
            case ast.Name(id=name):
                return self.read(name)
            case ast.Constant(value=str() as text):
                return _Term(pd.Series(pd.Categorical.from_codes(np.zeros(rows, int), [text])))
            case ast.Constant(value=int() | float() as number):
                values = np.full(rows, float(number))
            case ast.UnaryOp(op=ast.Not()):
                values = 1 - self.truth(node.operand)
            case ast.UnaryOp():
                values = self.apply(type(node.op), [node.operand])
            case ast.BinOp():
                values = self.apply(type(node.op), [node.left, node.right])
            case ast.BoolOp():
                values = self.connect(node)
            case ast.Compare():
                sides = [node.left, *node.comparators]
                values = reduce(np.minimum, map(self.compare, sides, node.ops, sides[1:]))
            case ast.Call(func=ast.Name(id="is_missing"), args=[argument]):
                values = self.term(argument).column.isna().to_numpy(float)
            case ast.Call(func=ast.Name(id="where"), args=[test, *branches]):
                return self.choose(1 - self.truth(test), list(map(self.term, branches)))
            case ast.Call(func=ast.Name(id="fill")):
                terms = list(map(self.term, node.args))
                return self.choose(np.argmax([t.column.notna() for t in terms], axis=0), terms)
            case ast.Call(func=ast.Name(id=name)):
                values = self.apply(name, node.args)
        return _Term(pd.Series(values))

    def read(self, name: str) -> _Term:
        if name not in self.frame:
            raise self.error(f"there is no column '{name}'; put quotes around text")
        column = self.frame[name].reset_index(drop=True)
        labels = self.value_labels.get(name, {})
        if not levels.is_text(column):
            column = column.astype(float)
            return _Term(column.where(np.isfinite(column)), labels)
        column = column.astype("category")
        codes = {label: code for code, label in labels.items() if not isinstance(code, str)}
        if codes and all(level in codes for level in column.cat.categories):
            return _Term(column.map(codes).astype(float), labels)
        return _Term(column, labels)

    def numbers(self, node: ast.expr) -> Numbers:
        column = self.term(node).column
        if levels.is_text(column):
            raise self.error(
                f"{ast.unparse(node)} holds text ({levels.listing(levels.observed(column), 4)}) "
                "where a number is needed; compare text with ==, != or in (...)"
            )
        return column.to_numpy(float)

    def truth(self, node: ast.expr) -> Numbers:
        values = self.numbers(node)
        other = values[(values != 0) & (values != 1) & ~np.isnan(values)]
        if len(other):
            raise self.error(
                f"{ast.unparse(node)} must be true or false, but has values such as "
                f"{levels.listing(other[:1])}; compare it with something"
            )
        return values

    def apply(self, operation: object, arguments: list[ast.expr]) -> Numbers:
        return _strictly(_OPERATIONS[operation], *map(self.numbers, arguments))

    def connect(self, node: ast.BoolOp) -> Numbers:
        parts = list(map(self.truth, node.values))
        decisive = float(isinstance(node.op, ast.Or))
        result = reduce(np.maximum if decisive else np.minimum, parts)
        # `is_missing(x) or x > 3` says what a gap in x means, so the gap does not spread.
        for part, value in zip(parts, node.values, strict=True):
            if any(getattr(inner, "id", "") == "is_missing" for inner in ast.walk(value)):
                result = np.where(part == decisive, decisive, result)
        return result

    def compare(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> Numbers:
        if isinstance(op, ast.Eq | ast.NotEq | ast.In | ast.NotIn):
            same = reduce(
                np.maximum,
                (self.equal(left, member) for member in members(right)),
                np.zeros(len(self.frame)),
            )
            return same if isinstance(op, ast.Eq | ast.In) else 1 - same
        return _strictly(_OPERATIONS[type(op)], self.rank(left, right), self.rank(right, left))

    def rank(self, node: ast.expr, other: ast.expr) -> Numbers:
        """One side of < or >. A label stands for its code in the column on the other side."""
        label = _literal(node)
        if not isinstance(label, str):
            return self.numbers(node)
        self.numbers(other)
        return np.full(len(self.frame), self.named(label, self.term(other), other)[0])

    def equal(self, left: ast.expr, right: ast.expr) -> Numbers:
        if _literal(right) is None:
            left, right = right, left
        term, value = self.term(left), _literal(right)
        column = term.column
        has_levels = levels.is_text(column) or levels.mostly_labelled(column, term.labels)
        if isinstance(value, str) or (value is not None and has_levels):
            needed = self.all_levels or not (has_levels or column.isna().all())
            found = self.named(value, term, left, needed)
            return np.where(column.isna(), np.nan, column.isin(found))
        other = self.term(right)
        if levels.is_text(column) or levels.is_text(other.column):
            return np.where(
                column.isna() | other.column.isna(), np.nan, term.text() == other.text()
            )
        return _strictly(np.equal, column.to_numpy(), other.column.to_numpy())

    def named(self, value: object, term: _Term, node: ast.expr, needed: bool = True) -> list:
        if levels.is_text(term.column):
            known = list(term.column.cat.categories)
        else:
            known = sorted({*levels.observed(term.column), *term.labels})
        found = levels.matches(value, known, term.labels)
        if needed and not found:
            key = f'The expression "{self.expression}"'
            raise levels.unknown_level(key, value, ast.unparse(node), known, term.labels)
        return found

    def choose(self, which: NDArray[Any], terms: list[_Term]) -> _Term:
        """Each row's value from the term that `which` numbers. The others may be missing."""
        chosen = [which == i for i in range(len(terms))]
        if any(levels.is_text(term.column) for term in terms):
            text = np.select(chosen, [term.text().to_numpy() for term in terms], np.nan)
            return _Term(pd.Series(text).astype("category"))
        values = np.select(chosen, [term.column.to_numpy() for term in terms], np.nan)
        labels = {code: label for term in terms[::-1] for code, label in term.labels.items()}
        return _Term(pd.Series(values), levels.distinct(labels))


def _literal(node: ast.expr) -> object:
    match node:
        case ast.Constant():
            return node.value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
            return -number
    return None


def _strictly(operation: Callable[..., Any], *parts: Numbers) -> Numbers:
    """The operation's result, missing wherever an input is missing or the result is not finite."""
    with np.errstate(all="ignore"):
        result = np.asarray(operation(*parts), float)
    return np.where(np.isnan(np.array(parts)).any(axis=0) | ~np.isfinite(result), np.nan, result)
