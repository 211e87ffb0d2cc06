"""The minimal sets of variables for which a regression must adjust to give an effect.

They are the minimal separators of the set variables from the outcome in the moral graph of their
ancestors, once the first arrow of every causal path has been cut.
"""

from collections.abc import Collection, Iterable, Mapping
from itertools import combinations

import numpy as np

from gapcast.forecasting.model import Model
from gapcast.forecasting.structure import Cell

MAX_SETS = 50
Graph = dict[Cell, set[Cell]]
SOURCE = Cell(-1, -1)


def parents_of(model: Model, waves: int) -> Graph:
    """The causal graph. A covariance is a hidden common parent, which has a negative wave."""
    matrices = model.matrices(model.theta)
    graph: Graph = {Cell(a, t): set() for t in range(waves + 1) for a in range(len(model.scale))}
    for wave in range(waves + 1):
        at = min(max(wave, 2), model.structure.waves) - 2
        block = ("random_intercepts", "first_wave", "residuals")[min(wave, 2)]
        for a, b in np.argwhere(np.triu(matrices[block][at], 1)).tolist():
            hidden = Cell(len(graph), -2)
            graph[hidden] = set()
            graph[Cell(a, wave)].add(hidden)
            graph[Cell(b, wave)].add(hidden)
        if wave:
            for a, b in np.argwhere(matrices["loadings" if wave == 1 else "lags"][at]).tolist():
                graph[Cell(a, wave)].add(Cell(b, wave - 1))
        if wave > 1 and model.structure.random_intercepts:
            for a in range(len(model.scale)):
                graph[Cell(a, wave)].add(Cell(a, 0))
    return graph


def minimal_sets(
    parents: Graph, treated: Collection[Cell], outcome: Cell, first_wave: int
) -> list[list[Cell]]:
    """Smallest first, drawing on `first_wave` and later: 0 allows the random intercepts."""
    children: Graph = {node: {c for c in parents if node in parents[c]} for node in parents}
    causal = _reach(parents, [outcome], treated) & _reach(children, treated)
    cut = {
        node: parents[node] - set(treated) if node in causal else parents[node] for node in parents
    }
    forbidden = _reach(children, causal) | set(treated)

    ancestors = _reach(cut, [*treated, outcome])
    moral: Graph = {node: set() for node in (*ancestors, SOURCE)}
    for node in ancestors:
        _join(moral, [SOURCE if member in treated else member for member in (node, *cut[node])])
    for node in ancestors - {outcome}:
        if node in forbidden or node.wave < first_wave:
            # What cannot be adjusted for leaves its neighbours connected.
            neighbours = moral.pop(node)
            for neighbour in neighbours:
                moral[neighbour].discard(node)
            _join(moral, neighbours)
    if outcome in moral[SOURCE]:
        return []

    def closest(blocked: set[Cell]) -> frozenset[Cell]:
        side = _reach(moral, [outcome], blocked)
        return frozenset(node for node in blocked if moral[node] & side)

    # Every minimal separator follows from another by pushing one member towards the outcome.
    found = [closest(moral[SOURCE])]
    for separator in found:
        for node in sorted(separator - moral[outcome]):
            pushed = closest(moral[node] | separator)
            if pushed not in found and len(found) < MAX_SETS:
                found.append(pushed)
    ordered = [sorted(each, key=lambda cell: (not cell.wave, cell[::-1])) for each in found]
    return sorted(ordered, key=lambda cells: (len(cells), cells))


def _join(graph: Graph, nodes: Iterable[Cell]) -> None:
    for one, other in combinations(set(nodes), 2):
        graph[one].add(other)
        graph[other].add(one)


def _reach(
    graph: Mapping[Cell, set[Cell]], starts: Iterable[Cell], blocked: Collection[Cell] = ()
) -> set[Cell]:
    reached = frontier = set(starts)
    while frontier:
        frontier = {b for a in frontier for b in graph[a] if b not in blocked} - reached
        reached = reached | frontier
    return reached
