"""A classification tree, grown and pruned as R's rpart does by default.

scikit-learn's differs in the two places that matter for replication: it cannot split a category
into subsets, and it prunes by impurity where rpart prunes by misclassified weight.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from gapcast.stats.resampling import Array
from gapcast.stats.trees import Bins, Node, Split, squared_error_gain

SMALLEST_LEAF, SMALLEST_PARENT, DEEPEST, COMPLEXITY = 7, 20, 30, 0.01
Side = Callable[[], Array]
"""Who goes left, of everyone. Few splits survive pruning, so this is worked out only for those."""


def classify(
    bins: Bins, features: Sequence[Array], label: Array, weights: Array, counts: Array
) -> Node:
    """`bins` has a bin for each value of `features`. All nodes of a depth are split at once."""
    rows = np.flatnonzero(counts)
    values = np.array([weights * label, weights, counts])
    ones, whole = values[:2, rows].sum(axis=1)
    price = COMPLEXITY * min(ones, whole - ones)
    node, numbers = np.zeros(len(rows), np.intp), [1]
    # Node k has the children 2k and 2k + 1.
    leaves: dict[int, tuple[float, bool]] = {}
    splits: dict[int, tuple[int, Side]] = {}
    for depth in range(DEEPEST + 1):
        ones, whole, size = (np.bincount(node, v, len(numbers)) for v in values[:, rows])
        error = np.minimum(ones, whole - ones)
        leaves |= dict(zip(numbers, zip(error, 2 * ones > whole, strict=True), strict=True))
        # A node whose whole error is below the price of a split can never pay for one.
        worthwhile = (error > price) & (size >= SMALLEST_PARENT) & (depth < DEEPEST)
        rows, node, numbers = _keep(worthwhile, rows, node, numbers)
        if not numbers or not features:
            break
        found = [
            _best_cuts(node, bins.codes[f, rows], values[:, rows], bins, f)
            for f in range(len(features))
        ]
        gains, lefts = (np.array(part) for part in zip(*found, strict=True))
        feature = gains.argmax(axis=0)
        left = lefts[feature[node], np.arange(len(rows))]
        for k, f in enumerate(feature):
            if gains[f, k] > 1e-9 * price:
                where = (rows, node, k, left, counts)
                splits[numbers[k]] = (
                    int(f),
                    partial(_side, features[f], bins.categorical[f], *where),
                )
        children = [2 * number + side for number in numbers for side in (0, 1)]
        made = np.array([child // 2 in splits for child in children])
        rows, node, numbers = _keep(made, rows, 2 * node + ~left, children)

    def prune(number: int) -> tuple[float, Callable[[], Node]]:
        error, majority = leaves[number]
        if number in splits:
            (cost, left), (more, right) = prune(2 * number), prune(2 * number + 1)
            if cost + more + price < error:
                feature, side = splits[number]
                return cost + more + price, lambda: Split(feature, side(), left(), right())
        return error, lambda: bool(majority)

    return prune(1)[1]()


def _keep(
    kept: Array, rows: Array, node: Array, numbers: list[int]
) -> tuple[Array, Array, list[int]]:
    staying = kept[node]
    renumbered = (np.cumsum(kept) - 1)[node[staying]]
    return rows[staying], renumbered, [n for n, keep in zip(numbers, kept, strict=True) if keep]


def _best_cuts(node: Array, codes: Array, values: Array, bins: Bins, f: int) -> tuple[Array, Array]:
    """On one feature: each node's largest gain, and which rows its best cut sends left."""
    cells, cell = np.unique(node * bins.width + codes, return_inverse=True)
    owner, sums = cells // bins.width, np.array([np.bincount(cell, v) for v in values])
    if bins.categorical[f]:
        order = np.lexsort((sums[0] / np.maximum(sums[1], 1e-300), owner))
        sums, cell = sums[:, order], np.argsort(order)[cell]
    starts = np.flatnonzero(np.diff(owner, prepend=-1))
    below = sums.cumsum(axis=1)
    below -= (below - sums)[:, starts][:, owner]
    whole = np.add.reduceat(sums, starts, axis=1)[:, owner]
    gain = squared_error_gain(below, whole, SMALLEST_LEAF)
    best = np.maximum.reduceat(gain, starts)
    cut = np.minimum.reduceat(
        np.where(gain == best[owner], np.arange(len(gain)), len(gain)), starts
    )
    return best, cell <= cut[node]


def _side(
    feature: Array, categorical: bool, rows: Array, node: Array, k: int, left: Array, counts: Array
) -> Array:
    on_left, on_right = rows[(node == k) & left], rows[(node == k) & ~left]
    if not categorical:
        return feature < (feature[on_left].max() + feature[on_right].min()) / 2
    # A level that the node does not hold goes with the majority.
    if counts[on_left].sum() >= counts[on_right].sum():
        return ~np.isin(feature, feature[on_right])
    return np.isin(feature, feature[on_left])
