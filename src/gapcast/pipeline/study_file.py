"""Read a study file as YAML 1.2, noting where each value stands."""

import io
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from gapcast.errors import StudyError

MAX_BYTES = 200_000
MAX_VALUES = 50_000

Key = tuple[Any, ...]
Places = Mapping[tuple[str, ...], "Place"]
"""By the keys and list positions that lead to a value, each as text."""


@dataclass(frozen=True)
class Place:
    line: int
    text: str | None
    """A single value as it was typed: `1.10` is not `1.1` if it turns out to be a name."""


class _Constructor(SafeConstructor):
    """YAML 1.2 has no dates, so `2024-05-01` stays text."""


_Constructor.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def read_yaml(path: Path) -> tuple[dict[str, Any], Places]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise StudyError(
            f"The study file {path} cannot be read ({error.strerror}). "
            "Give its path, or start one with `gapcast init`."
        ) from None
    if len(content) > MAX_BYTES:
        raise StudyError(f"{path.name} is over {MAX_BYTES // 1000} kB. Is it the study file?")

    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    places: dict[Key, Place] = {}
    try:
        root = yaml.compose(io.BytesIO(content))
        if not isinstance(root, MappingNode):
            raise StudyError(
                f"{path.name} holds no keys such as `data:`. `gapcast init` writes an example."
            )
        _locate(root, (), 1, places, path.name, yaml.constructor)
        return yaml.constructor.construct_document(root), places
    except ReaderError:
        raise StudyError(f"{path.name} is not plain UTF-8 text. Save it as UTF-8.") from None
    except MarkedYAMLError as error:
        if pasted := re.search(rb"(?m)(^ *|:)\xc2\xa0", content):
            line = content.count(b"\n", 0, pasted.start()) + 1
            raise StudyError(
                f"{path.name}, line {line}: there is a no-break space, as in text copied from a "
                "web page. Type a plain space."
            ) from None
        raise StudyError(f"{path.name}, {_syntax(error)}") from None
    except RecursionError:
        raise StudyError(f"{path.name} is nested too deeply to be a study.") from None
    except ValueError as error:
        raise StudyError(f"{path.name}: {error}. If it is text, put it in quotes.") from None


def _locate(
    node: Node, key: Key, line: int, places: dict[Key, Place], file: str, build: SafeConstructor
) -> None:
    places[key] = Place(line, node.value if isinstance(node, ScalarNode) else None)
    if len(places) > MAX_VALUES:
        raise StudyError(f"{file} holds over {MAX_VALUES:,} values, counting repeats by `*`.")
    if isinstance(node, SequenceNode):
        for index, item in enumerate(node.value):
            _locate(item, (*key, str(index)), item.start_mark.line + 1, places, file, build)
    elif isinstance(node, MappingNode):
        for name, item in node.value:
            line = name.start_mark.line + 1
            if not isinstance(name, ScalarNode):
                raise StudyError(
                    f"{file}, line {line}: a list or mapping stands where a key should. "
                    "Put text that starts with a bracket or brace in quotes."
                )
            inner = (*key, "<<" if name.value == "<<" else str(build.construct_object(name)))
            if inner in places:
                raise StudyError(
                    f"{file}, line {line}: the key '{name.value}' is already on line "
                    f"{places[inner].line}. Merge the two, or remove one."
                )
            _locate(item, inner, line, places, file, build)


def _syntax(error: MarkedYAMLError) -> str:
    problem = str(error.problem)
    line = error.problem_mark.line + 1
    opened = error.context_mark.line + 1 if error.context_mark else line
    context = error.context or ""
    if "'\\t'" in problem:
        return f"line {line}: YAML allows no tab here. Use spaces."
    if "escape" in problem:
        return f"line {line}: a backslash in double quotes starts an escape. Use single quotes."
    if "single document" in context:
        return f"line {line}: `---` starts a second study. Remove it."
    if "flow" in context or "quoted" in context:
        return (
            f"line {opened}: {problem}. Close the bracket or quote that opens on this line, "
            "and put text that holds a comma, colon or bracket in quotes."
        )
    if "simple key" in context:
        return f"line {opened}: this is not `key: value`. Put a colon and a space after the key."
    return (
        f"line {line}: {problem}. Check the indentation and the space after each colon, and put "
        "a value in quotes if it holds `: ` or starts with a symbol."
    )
