"""Put the sections of every analysis, and the author's own, together into one document."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from gapcast.errors import StudyError
from gapcast.report import bibliography, escaping, text
from gapcast.report.model import Part
from gapcast.report.numbering import APPENDIX, Numbering
from gapcast.report.results import Results
from gapcast.report.templates import Templates
from gapcast.report.text import suggest

_ADDED = "added/"


@dataclass(frozen=True)
class Sources:
    """The shipped `reports` folder, and the files that the study's `report` section names."""

    reports: Path
    templates: Sequence[Path] = ()
    sections: Sequence[Path] = ()
    bibliography: Sequence[Path] = ()


@dataclass(frozen=True)
class Manuscript:
    qmd: str
    bibtex: str
    values: Mapping[str, Any]
    """What templates can print."""


def compose(results: Results, parts: Sequence[Part], sources: Sources) -> Manuscript:
    values = _values(results, parts)
    numbering = Numbering(parts)
    functions = {
        "table": partial(numbering.place, "tbl"),
        "figure": partial(numbering.place, "fig"),
        "ref": numbering.refer,
        "result": partial(_result, results),
    }
    texts = _template_texts(results, sources)
    templates = Templates(texts, values | functions, _filters(results))
    sections = (
        name if name == APPENDIX else templates.fill(name)
        for name in _outline(results, parts, set(texts))
    )
    body = numbering.resolve("\n\n".join(sections))

    files = {path.name: path for path in sorted(sources.reports.glob("*.bib"))}
    bibtex = {f"gapcast's {name}": _read(path, name) for name, path in files.items()}
    for name, path in zip(results.report.bibliography, sources.bibliography, strict=True):
        bibtex[name] = _read(path, "report.bibliography", name, ".bib")
    entries = {k: e for file in bibtex for k, e in bibliography.parse(bibtex[file], file).items()}
    document = f"{_byline(results)}\n\n{body}"
    if not bibliography.cited(document, entries):
        document = document.replace("# References\n", "")

    title = json.dumps(escaping.markdown(values["title"]), ensure_ascii=False)
    qmd = f"---\ntitle: {title}\n---\n\n{document}\n"
    return Manuscript(qmd, "\n".join(bibtex.values()), values)


def _values(results: Results, parts: Sequence[Part]) -> dict[str, Any]:
    report, study = results.report, results.settings
    titles = (study.get("title"), *(part.title for part in parts), study["name"])
    values = {
        "title": next(filter(None, titles)),
        "people": report.people,
        "abstract": [piece for piece in (report.abstract or "").split("\n\n") if piece.strip()],
        "caveats": report.caveats,
        "source": results.data.source,
        "simulated": results.data.simulated,
        "disclosure": results.disclosure and results.disclosure.model_dump(),
        "seed": study["seed"],
        "version": study["version"],
        "summaries": [p.summary for p in parts if p.summary and p.summary not in report.omit],
    }
    for part in parts:
        values |= part.values
    return values


def _filters(results: Results) -> dict[str, Any]:
    def of_estimate(format_: Any) -> Any:
        def apply(value: Any, *arguments: Any, **options: Any) -> Any:
            number = value["estimate"] if isinstance(value, Mapping) else value
            return format_(number, *arguments, **options)

        return apply

    return {
        "number": of_estimate(text.number),
        "percent": of_estimate(text.percent),
        "count": results.count,
        "p_value": text.p_value,
        "plural": text.plural,
        "listing": text.listing,
        "capital": text.capital,
    }


def _result(results: Results, path: str, /, **wanted: object) -> dict[str, Any]:
    """The one row of a result table that has the wanted values."""
    known = [name for name in results.files if name.endswith(".csv")]
    if path not in known:
        raise StudyError(f"there is no result '{path}'; {suggest(path, known)}")
    rows = results.table(path)
    for column, value in wanted.items():
        if column not in rows:
            raise StudyError(f"{path} has no column '{column}'; {suggest(column, rows)}")
        matches = (rows[column] == value) | (rows[column].astype(str) == str(value))
        if not matches.any():
            choices = rows[column].dropna().unique()
            raise StudyError(f"{path} has no {column} '{value}'; {suggest(str(value), choices)}")
        rows = rows[matches]
    if len(rows) != 1:
        differing = [
            name for name in rows.select_dtypes(exclude="number") if rows[name].nunique() > 1
        ]
        raise StudyError(
            f"{len(rows)} rows of {path} match; also name their {text.listing(differing, 'or')}."
        )
    return rows.to_dict("records")[0]


def _read(path: Path, key: str, name: str = "", suffix: str = "") -> str:
    if not path.is_file():
        raise StudyError(f"{key}: there is no file '{name}'; give its path from the study file.")
    # A study must not be able to copy just any file of its reader's into the paper.
    if suffix and path.resolve().suffix.lower() != suffix:
        raise StudyError(f"{key}: '{name}' is not a {suffix} file; save it as one.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeError:
        raise StudyError(f"{key}: '{name}' is not UTF-8 text; save it as UTF-8.") from None


def _template_texts(results: Results, sources: Sources) -> dict[str, tuple[str, str]]:
    report = results.report
    shipped = {
        path.stem: (f"gapcast's {path.name}", path.read_text(encoding="utf-8"))
        for path in (sources.reports / "sections").glob("*.md")
    }
    texts = shipped | {f"default/{name}": source for name, source in shipped.items()}
    for section, path in zip(report.sections, sources.sections, strict=True):
        source = _read(path, "report.sections", section.file, ".md")
        texts[_ADDED + section.file] = (section.file, source)
    added = {path.resolve() for path in sources.sections}
    for path in sources.templates:
        if path.name == Path(report.templates or "").name:
            raise StudyError(
                f"report.templates: there is no folder '{report.templates}'; "
                "name the folder that holds your templates, from the study file."
            )
        name = f"{report.templates}/{path.name}".replace("//", "/")
        if path.stem in shipped:
            texts[path.stem] = (name, _read(path, "report.templates", name, ".md"))
        elif path.resolve() not in added and path.stem.upper() != "README":
            raise StudyError(
                f"report.templates: {name} replaces no section (a new one belongs under "
                f"report.sections); {suggest(path.stem, shipped)}"
            )
    return texts


def _outline(results: Results, parts: Sequence[Part], templates: set[str]) -> list[str]:
    report = results.report
    main = ["summary", "data", *(name for part in parts for name in part.sections)]
    appendix = [name for part in parts for name in part.appendix]
    places = [*main, "reproducibility", "references", APPENDIX, *appendix, "end"]
    named = [name for name in places if name != APPENDIX]
    for section in report.sections:
        if section.before not in named:
            raise StudyError(
                f"report.sections: {section.file} is to come before '{section.before}', which "
                f"is not a section of this paper; {suggest(section.before, named)}"
            )
    report.check_omitted(name for name in templates if "/" not in name)
    outline = ["abstract", "notice"]
    for name in places:
        outline += [_ADDED + section.file for section in report.sections if section.before == name]
        if name != "end" and name not in report.omit:
            outline.append(name)
    return outline


def _byline(results: Results) -> str:
    def block(kind: str, *pieces: str | None) -> str:
        line = escaping.markdown(", ".join(filter(None, pieces))).strip()
        return f"::: {kind}\n{line}\n:::\n\n" if line else ""

    authors = (
        block("byline", author.name) + block("affiliation", author.affiliation, author.email)
        for author in results.report.authors
    )
    return "".join(authors) + block("dateline", results.report.date)
