"""Check citations against BibTeX files, and set them where Quarto is absent."""

import re
from collections.abc import Mapping

import pybtex.database
import pybtex.errors
import pybtex.exceptions
from pybtex.richtext import Text

from gapcast.errors import StudyError
from gapcast.report import escaping, text
from gapcast.report.text import suggest

Entries = Mapping[str, pybtex.database.Entry]

_KEY = r"(?<![\\\w/])-?@(?P<key>\w+(?:[:./+-]\w+)*)"
_LITERAL = r"(?P<literal>(?s:^```.*?^```)|(?<!\\)`[^`\n]+`)"
_CITATION = re.compile(rf"{_LITERAL}|{_KEY}", re.MULTILINE)
_BRACKETED = re.compile(rf"{_LITERAL}|(?<!\\)\[(?P<within>[^][]*(?<![\\\w])@[^][]+)\](?!\()", re.M)


def parse(bibtex: str, file: str) -> Entries:
    try:
        # Pandoc accepts repeated keys and undefined abbreviations, and so do we.
        with pybtex.errors.capture() as problems:
            entries = pybtex.database.parse_string(bibtex, "bibtex").entries
        for problem in problems:
            if problem.__class__.__name__ in ("TokenRequired", "PrematureEOF"):
                raise problem
    except pybtex.exceptions.PybtexError as error:
        raise StudyError(f"report.bibliography: {file} is not valid BibTeX: {error}.") from error
    return dict(entries.items())


def cited(body: str, entries: Entries) -> list[str]:
    keys = list(dict.fromkeys(m["key"] for m in _CITATION.finditer(body) if m["key"]))
    for key in keys:
        if key not in entries:
            raise StudyError(
                f"the paper cites @{key}, which no file under report.bibliography has (write \\@ "
                f"for a plain @); {suggest(key, entries)}"
            )
    return keys


def set_citations(body: str, entries: Entries) -> str:
    """Replace citations by author and year, and fill the list of references."""

    def cite(match: re.Match[str], form: str) -> str:
        if match["literal"]:
            return match[0]
        entry = entries[match["key"]]
        year = _year(entry)
        return escaping.markdown(year if match[0][0] == "-" else form.format(_names(entry), year))

    def bracketed(match: re.Match[str]) -> str:
        if match["literal"]:
            return match[0]
        return f"({_CITATION.sub(lambda key: cite(key, '{} {}'), match['within'])})"

    references = sorted(_reference(entries[key]) for key in cited(body, entries))
    body = _CITATION.sub(lambda key: cite(key, "{} ({})"), _BRACKETED.sub(bracketed, body))
    return body.replace("::: {#refs}", "\n\n".join(["::: {.references}", *references]))


def _plain(latex: str) -> str:
    try:
        return Text.from_latex(latex).render_as("text")
    except (pybtex.exceptions.PybtexError, UnicodeError):
        return latex


def _people(entry: pybtex.database.Entry) -> list[pybtex.database.Person]:
    return entry.persons.get("author") or entry.persons.get("editor") or []


def _year(entry: pybtex.database.Entry) -> str:
    return entry.fields.get("year") or entry.fields.get("date", "n.d.")[:4]


def _names(entry: pybtex.database.Entry) -> str:
    names = [_plain(" ".join(who.prelast_names + who.last_names)) for who in _people(entry)]
    if len(names) > 2:
        return f"{names[0]} et al."
    return text.listing(names) or _plain(entry.fields.get("title", ""))


def _reference(entry: pybtex.database.Entry) -> str:
    def field(*names: str) -> str:
        return _plain(next((entry.fields[name] for name in names if name in entry.fields), ""))

    place = (field("journal", "journaltitle", "booktitle", "publisher"), field("volume"))
    pieces = (
        text.listing(_plain(str(who)) for who in _people(entry)),
        _year(entry),
        field("title"),
        ", ".join(filter(None, (*place, field("pages")))),
        field("doi", "url"),
    )
    return escaping.markdown(" ".join(f"{piece.rstrip('.')}." for piece in pieces if piece))
