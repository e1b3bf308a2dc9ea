"""YAML text as plain data, with the line of each value."""

import os
import re
from dataclasses import dataclass, field
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

KeyPath = tuple[str | int, ...]

MAX_VALUES = 50_000  # aliases can multiply a small file without end

# Braces are YAML syntax. Those of `{{id}}` and `${NAME}` are disguised, so quotes are optional.
_BRACED = re.compile(r"\{\{ *[\w.-]+ *\}\}|\$\{[^{}\n]*\}")
_DISGUISE = str.maketrans("{}", "\ue000\ue001")
_REVEAL = str.maketrans("\ue000\ue001", "{}")
# YAML allows tabs in these places, and the parser doesn't.
_HARMLESS_TABS = re.compile(r"(?<=[:,])[ \t]+|[ \t]+(?=#|$)", re.MULTILINE)
_VARIABLE = re.compile(r"\$(\$)(?=\{)|\$\{([^{}]*?)(?::-([^{}]*))?\}")
_NUMBER = re.compile(r"[-+]?(0|[1-9]\d*)?(\.\d*)?([eE][-+]?\d+)?")  # `007` is an id


class YamlError(Exception):
    def __init__(self, message: str, line: int) -> None:
        super().__init__(message)
        self.line = line


@dataclass(frozen=True)
class Scalar:
    path: KeyPath
    text: str  # as typed, with `${NAME}` filled in
    start: int
    end: int
    variables: dict[str, str]  # those that were filled in


@dataclass
class Yaml:
    data: Any = None
    lines: dict[KeyPath, int] = field(default_factory=dict)
    scalars: dict[KeyPath, Scalar] = field(default_factory=dict)

    def _convert(self, node: Node, path: KeyPath, line: int) -> Any:
        self.lines[path] = line
        if len(self.lines) > MAX_VALUES:
            raise YamlError(f"the file expands to over {MAX_VALUES:,} values", line)
        if isinstance(node, MappingNode):
            return {
                name: self._convert(value, (*path, name), _line(key))
                for name, (key, value) in _entries(node).items()
            }
        if isinstance(node, SequenceNode):
            return [self._convert(n, (*path, i), _line(n)) for i, n in enumerate(node.value)]
        text, variables = _expand(node.value.translate(_REVEAL), _line(node))
        self.scalars[path] = Scalar(
            path, text, node.start_mark.index, node.end_mark.index, variables
        )
        return _typed(text, str(node.tag).rpartition(":")[2])


def read_yaml(text: str) -> Yaml:
    parsable = _BRACED.sub(lambda match: match[0].translate(_DISGUISE), text)
    parsable = _HARMLESS_TABS.sub(lambda match: " " * len(match[0]), parsable)
    result = Yaml()
    try:
        root = YAML(typ="safe", pure=True).compose(parsable)
        if root is not None:
            result.data = result._convert(root, (), _line(root))
    except MarkedYAMLError as error:
        raise _explain(error, parsable.split("\n")) from None
    except YAMLError as error:
        line = text.count("\n", 0, getattr(error, "position", 0)) + 1
        raise YamlError("this line has a control character. Remove it", line) from None
    except RecursionError:
        raise YamlError("values are nested too deeply, or an alias holds itself", 1) from None
    return result


def _line(node: Node) -> int:
    return int(node.start_mark.line) + 1


def _entries(node: MappingNode) -> dict[str, tuple[Node, Node]]:
    own: dict[str, tuple[Node, Node]] = {}
    merged: dict[str, tuple[Node, Node]] = {}
    for key, value in node.value:
        if not isinstance(key, ScalarNode):
            raise YamlError("a key must be text. Put quotes round a value with braces", _line(key))
        name = key.value.translate(_REVEAL)
        if name == "<<":
            for source in value.value if isinstance(value, SequenceNode) else [value]:
                if not isinstance(source, MappingNode):
                    raise YamlError("`<<` takes the alias of a mapping", _line(key))
                merged = _entries(source) | merged
        elif name in own:
            first = _line(own[name][0])
            raise YamlError(f"duplicate key `{name}`, also on line {first}. Keep one", _line(key))
        else:
            own[name] = key, value
    return merged | own


def _expand(text: str, line: int) -> tuple[str, dict[str, str]]:
    used: dict[str, str] = {}

    def value(match: re.Match[str]) -> str:
        escaped, name, default = match.groups()
        if escaped:
            return "$"
        if found := os.environ.get(name.strip(), "").strip():
            used[name] = found
            return found
        if default is None:
            state = "empty" if name in os.environ else "not set"
            raise YamlError(
                f"the environment variable {name} is {state}. "
                f"Set it, or give a default: ${{{name}:-value}}",
                line,
            )
        return str(default)

    return _VARIABLE.sub(value, text), used


def _typed(text: str, tag: str) -> object:
    """What JSON has a type for gets it. All else, dates included, stays text."""
    if tag == "null":
        return None
    if tag == "bool":
        return text.lower() == "true"
    if tag in ("int", "float") and _NUMBER.fullmatch(text):
        return int(text) if tag == "int" else float(text)
    return text


def _explain(error: MarkedYAMLError, lines: list[str]) -> YamlError:
    """The parser's own message quotes the line, which may hold a credential."""
    line = min(error.problem_mark.line + 1, len(lines))
    if "\t" in lines[line - 1]:
        return YamlError("this line has a tab, which YAML doesn't allow. Use spaces", line)
    if any("\xa0" in text for text in lines[max(line - 2, 0) : line]):
        return YamlError("a no-break space is on this line or the last. Type a plain space", line)
    problem = re.sub(r"(alias|handle) .*", r"\1", str(error.problem))
    if error.context_mark and (start := error.context_mark.line + 1) < line:
        problem += f" ({error.context} from line {start})"
    return YamlError(
        f"not valid YAML: {problem}. Check the indentation and the brackets, and put quotes round "
        "a value that has `: `, `[`, `{` or `#` in it, or starts with a sign such as `*` or `@`",
        line,
    )
