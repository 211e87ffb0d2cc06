"""Which figures the forecast has, with their captions."""

from collections.abc import Iterator, Sequence
from functools import partial

import pandas as pd

from gapcast.report import text
from gapcast.report.forecast import plots
from gapcast.report.forecast.answer import Answer
from gapcast.report.forecast.diagram import MAX_VARIABLES, MAX_WAVES, Diagram
from gapcast.report.forecast.wording import Words
from gapcast.report.model import Figure

Lags = dict[tuple[int, int, int], str | None]


def every(
    words: Words,
    answers: Sequence[Answer],
    parameters: pd.DataFrame | None,
    bins: pd.DataFrame,
    people: str,
) -> Iterator[Figure]:
    """Without parameters, the diagram's arrows have no labels."""
    answered = [answer for answer in answers if answer.is_answered]
    if len(words.names) <= MAX_VARIABLES:
        yield from _diagrams(
            words, answered, {} if parameters is None else _lags(words, parameters)
        )
    for answer in answered:
        yield from _results(answer, people)
    if len(bins) and len(words.names) <= plots.MAX_PANELS:
        yield Figure(
            "panel-linearity",
            "Errors of predicting each variable, against each variable's previous value.",
            "A grid of line plots of mean prediction error against previous value. A linear model "
            "keeps every line near zero.",
            partial(plots.linearity, words, bins),
            0.6 + 1.25 * len(words.names),
            "forecast/linearity_bins.csv",
            "Both axes are in standard deviations. Each point is a mean over all waves, and those "
            "at the ends rest on the fewest values.",
        )


def _lags(words: Words, parameters: pd.DataFrame) -> Lags:
    structure, values = words.settings.structure, parameters.set_index("parameter")["estimate"]
    return {
        (wave, each.row, each.column): _coefficient(values[each.name])
        if values[each.name]
        else None
        for each in structure.parameters
        for wave in range(2, structure.waves + 1)
        if each.block == "lags" and each.wave in (None, wave)
    }


def _coefficient(value: float) -> str:
    return text.number(value, 2) if abs(value) < 10 else text.significant(value)


def _diagrams(words: Words, answers: Sequence[Answer], lags: Lags) -> Iterator[Figure]:
    settings, variables = words.settings, text.listing(words.labels)
    last, latent = settings.structure.waves, settings.random_intercepts
    waves = range(1, min(last, MAX_WAVES) + 1)

    def figure(name: str, caption: str, alt: str, diagram: Diagram, note: str = "") -> Figure:
        source = "forecast/parameters.csv"
        return Figure(name, caption, alt, diagram.draw, diagram.height, source, note)

    alt = f"A row of boxes for each of {variables}, with arrows from every wave to the next."
    note = "Solid arrows are effects, and dashed ones stand for unobserved common causes."
    note += " Circles are the random intercepts." * latent
    note += f" Only the first {MAX_WAVES} waves are drawn." * (last > MAX_WAVES)
    diagram = Diagram(words, waves, latent, lags)
    yield figure("panel", "The causal diagram of the panel model.", alt, diagram, note)
    if latent and any(not answer.random_intercepts for answer in answers):
        # A fitted homogeneous model has lags of its own.
        alike = Diagram(words, waves, False, lags if settings.parameters else {})
        yield figure("panel-homogeneous", "The diagram of a homogeneous population.", alt, alike)
    if latent:
        caption = "The process began before the first wave, which carries its whole past."
        alt = "The causal diagram, continued to the left by two unobserved waves in grey."
        yield figure(
            "panel-past", caption, alt, Diagram(words, range(-1, min(last, 3) + 1), True, {})
        )
    for answer in answers:
        treated = tuple(answer.cells.values())
        end = max(cell.wave for cell in (*treated, answer.outcome))
        start = 1 if end <= MAX_WAVES else max(min(cell.wave for cell in treated) - 1, 1)
        shown = range(start, max(end, waves[-1]) + 1)
        if len(shown) > MAX_WAVES:
            continue
        labels = lags if settings.parameters or answer.random_intercepts == latent else {}
        yield figure(
            f"do-{answer.slug}",
            f"The diagram after setting {answer.title}.",
            "The causal diagram without the arrows into what is set.",
            Diagram(words, shown, answer.random_intercepts, labels, treated, answer.outcome),
            "Nothing affects a variable that is set. Heavy arrows carry its effect to the outcome.",
        )


def _results(answer: Answer, people: str) -> Iterator[Figure]:
    outcome, ranged = answer.words.cell(answer.outcome), answer.question.range is not None
    if answer.get("do", "variance"):
        curves = plots.has_curves(answer)
        yield Figure(
            f"distribution-{answer.slug}",
            f"The distribution of {outcome} after setting {answer.title}, and after only seeing "
            + ("it" if len(answer.cells) == 1 else "them")
            + (", with the probability of the range at every level." if curves else "."),
            f"Bell curves of {outcome}, centred on {answer.get('do', 'mean').text} after setting "
            f"and on {answer.get('given', 'mean').text} after seeing.",
            partial(plots.distributions, answer),
            3.1,
            "forecast/forecasts.csv",
            "Vertical lines mark the means"
            + (" on the left, and the best levels, if any, on the right." if curves else ".")
            + " Shading marks the acceptable range." * ranged,
        )
    if plots.has_curves(answer) and any(answer.personal(p, "probability") for p in answer.people):
        yield Figure(
            f"named-{answer.slug}",
            f"Each named person's probability that {outcome} is "
            f"{answer.words.acceptable(answer.question)}, by the level that is set.",
            f"One probability curve for each of {text.listing(answer.people)}.",
            partial(plots.named_curves, answer),
            2.7,
            "forecast/named_people.csv",
            "Vertical lines mark each person's optimal level, if any.",
        )
    if answer.tables["people_histogram"]["share"].notna().any():
        yield Figure(
            f"people-{answer.slug}",
            f"Person-specific forecasts among the {people}, each from that person's own history.",
            f"Histograms of the person-specific forecasts of {outcome}.",
            partial(plots.histograms, answer, people),
            2.2,
            "forecast/people_histogram.csv",
            "Values beyond about the 1st and 99th percentiles are not drawn.",
        )
