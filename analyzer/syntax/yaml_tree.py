"""YAML and JSON text to positioned trees, built from parser events so that limits apply before any harm is done."""

from __future__ import annotations

import re
from sys import intern
from typing import Any

import yaml
from msgspec import Struct, field

from analyzer.model.diagnostics import InputError, LimitError
from analyzer.model.spans import Span
from analyzer.model.tree import Mapping, Scalar, Sequence, Tree, through
from analyzer.syntax import limits

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_STANDARD_TAG = "tag:yaml.org,2002:"
_NUMBER_START = frozenset("+-.0123456789")
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|[0-9]+)")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_LONGEST_NUMBER = 64
_TRIAL_NODES = 10_000
_TRIAL_RATIO = 10
_CHARACTERS_A_NODE = 256  # a long string counts as several values against the limit on aliases
# YAML ends a line at these too, and editors do not.
_OTHER_BREAKS = re.compile("[\x85\u2028\u2029]")


def _words(true: str, false: str) -> dict[str, bool | None]:
    meanings = {"": None, "~": None, "null": None} | dict.fromkeys(true.split(), True)
    meanings |= dict.fromkeys(false.split(), False)
    return {form: value for word, value in meanings.items() for form in (word, word.title(), word.upper())}


class Dialect(Struct, frozen=True, eq=False):
    """How one program reads YAML, where programs differ."""

    words: dict[str, bool | None]
    duplicate_keys: bool  # whether a key may repeat; the last one wins
    late_merge_wins: bool  # whether `<<` overrides the keys that stand before it


YAML_12 = Dialect(_words("true", "false"), duplicate_keys=False, late_merge_wins=False)
KUBECTL = Dialect(_words("true yes y on", "false no n off"), duplicate_keys=True, late_merge_wins=True)


def parse(text: str, file: str, dialect: Dialect = YAML_12) -> list[Tree]:
    """The documents that are not empty. Aliases and merge keys are expanded; other tags are kept on their values."""
    builder = _Builder(text, file, dialect)
    try:
        return builder.documents()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        span = builder.place(mark) if mark else Span(file)
        cause = re.sub(r"(, but (found|got) | character |^found undefined \w+ )'.*", r"\1", error.problem or "")
        if "nesting depth" in cause:  # libyaml looks ahead, and so may get to its own limit first
            raise LimitError(f"YAML is nested more than {limits.NESTING} levels deep", span) from None
        if error.context and error.context_mark:
            cause += f" {error.context} that starts on line {builder.place(error.context_mark).line}"
        raise InputError(f"invalid YAML: {_unseen_cause(text, span.line) or cause}", span) from None
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise InputError("invalid YAML: control characters are not allowed", Span(file, line)) from None


def _unseen_cause(text: str, line: int) -> str | None:
    """A fault that looks like a space in an editor, and for which the parser's own words are no help."""
    lines = text.split("\n", line)[:line]
    if re.match(r" *\t", lines[-1]):
        return "this line is indented with a tab; use spaces"
    if any(re.match(r"[^#'\":]*:\xa0| *-?\xa0", written) for written in lines[-2:]):
        return "this line or the one above has a no-break space where a plain one belongs"
    return None


class _Open(Struct):
    """A collection whose end has not come yet. `size` and `height` count what aliases stand for."""

    tree: Mapping | Sequence
    anchor: str | None
    size: int = 1
    height: int = 1
    key: Scalar | None = None
    explicit: set[str] = field(default_factory=set)


class _Builder:
    """Builds trees from parser events. A `trial` run only checks the limits, and copies no alias."""

    def __init__(self, text: str, file: str, dialect: Dialect, trial: bool = False) -> None:
        self.text = text
        self.trial = trial
        self.tried = False
        self.file = file
        self.dialect = dialect
        self.stack: list[_Open] = []
        self.anchors: dict[str, tuple[Tree, int, int]] = {}
        self.written = self.expanded = 0
        self.found: list[Tree] = []
        self.last_line = text.count("\n") + (not text.endswith("\n"))
        self.lines: list[int] = []
        if not text.isascii() and _OTHER_BREAKS.search(text):
            self.lines = [1]
            for match in re.finditer("[\n\x85\u2028\u2029]", text):
                self.lines.append(self.lines[-1] + (match[0] == "\n"))

    def place(self, start: Any, end: Any = None) -> Span:
        end = end or start
        first, last = start.line + 1, end.line + 1
        if self.lines:
            first, last = (self.lines[min(line, len(self.lines)) - 1] for line in (first, last))
        if last > self.last_line:
            first, last = min(first, self.last_line), self.last_line
        return Span(self.file, first, start.column + 1, last, end.column + 1)

    def documents(self) -> list[Tree]:
        loader: Any = _Loader(self.text)
        while (event := loader.get_event()) is not None:
            kind = type(event)
            if kind is yaml.ScalarEvent:
                size = 1 + len(event.value) // _CHARACTERS_A_NODE
                self.written += size
                if size > 1 or self.written > limits.FILE_VALUES:
                    self.check_size(len(event.value), self.place(event.start_mark))
                self.finish(self.scalar(event), event.anchor, size, 0)
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                span = self.place(event.start_mark)
                self.written += 1
                self.check_size(0, span)
                self.check_depth(1, span)
                tag = _own_tag(event.tag)
                tree = Mapping({}, {}, span, tag) if kind is yaml.MappingStartEvent else Sequence([], span, tag)
                self.stack.append(_Open(tree, event.anchor))
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                done = self.stack.pop()
                self.finish(done.tree, done.anchor, done.size, done.height)
            elif kind is yaml.AliasEvent:
                self.alias(event.anchor, self.place(event.start_mark, event.end_mark))
        return self.found

    def scalar(self, event: Any) -> Scalar:
        raw: str = event.value
        tag: str | None = event.tag
        quoted = bool(event.style) if tag is None or not tag.startswith(_STANDARD_TAG) else tag.endswith(":str")
        value: bool | int | float | str | None = raw
        if not quoted:
            value = _number(raw) if raw[:1] in _NUMBER_START else self.dialect.words.get(raw, raw)
        own_tag = "<<" if raw == "<<" and not quoted else _own_tag(tag)
        return Scalar(value, self.place(event.start_mark, event.end_mark), raw, own_tag)

    def alias(self, anchor: str, span: Span) -> None:
        if any(parent.anchor == anchor for parent in self.stack):
            raise InputError("invalid YAML: an alias refers to a value that contains it", span)
        if anchor not in self.anchors:
            raise InputError(
                "invalid YAML: no anchor above has this alias's name; quote a value that starts with *", span
            )
        tree, size, height = self.anchors[anchor]
        self.expanded += size
        if self.expanded > limits.ALIAS_NODES:
            raise LimitError(f"YAML aliases expand to more than {limits.ALIAS_NODES:,} values", span)
        self.written += 1
        if self.expanded > limits.ALIAS_RATIO * self.written:
            raise LimitError(f"YAML aliases expand to more than {limits.ALIAS_RATIO} times what is written", span)
        self.check_depth(height, span)
        if not self.trial and not self.tried and self.expanded > min(_TRIAL_NODES, _TRIAL_RATIO * self.written):
            self.tried = True
            # Copies are slow, so a run that makes none finds out first whether the file will be refused.
            _Builder(self.text, self.file, self.dialect, trial=True).documents()
        self.finish(tree if self.trial else through(tree, "used at", span), None, size, height)

    def check_size(self, characters: int, span: Span) -> None:
        if self.written > limits.FILE_VALUES:
            raise LimitError(f"this file has more than {limits.FILE_VALUES:,} values", span)
        if characters > limits.STRING_CHARACTERS:
            raise LimitError(f"this value is larger than the limit of {limits.STRING_CHARACTERS >> 20} MiB", span)

    def check_depth(self, height: int, span: Span) -> None:
        if len(self.stack) + height > limits.NESTING:
            raise LimitError(f"YAML is nested more than {limits.NESTING} levels deep", span)

    def finish(self, tree: Tree, anchor: str | None, size: int, height: int) -> None:
        if anchor:
            self.anchors[anchor] = (tree, size, height)
        if not self.stack:
            if not isinstance(tree, Scalar) or tree.value is not None:
                self.found.append(tree)
            return
        parent = self.stack[-1]
        parent.size += size
        if height >= parent.height:
            parent.height = height + 1
        if isinstance(parent.tree, Sequence):
            parent.tree.items.append(tree)
        elif parent.key is not None:
            key, parent.key = parent.key, None
            if key.tag == "<<":
                self.merge(parent.tree, tree)
            else:
                self.set(parent.tree, parent.explicit, key, tree)
        elif isinstance(tree, Scalar):
            parent.key = tree
        else:
            raise InputError("invalid YAML: a key must be a string; quote a value that starts with { or [", tree.span)

    def set(self, mapping: Mapping, explicit: set[str], key: Scalar, value: Tree) -> None:
        if key.raw in explicit and not self.dialect.duplicate_keys:
            raise InputError(f"invalid YAML: this key is already set on line {mapping.keys[key.raw].line}", key.span)
        name = intern(key.raw)
        explicit.add(name)
        mapping.entries[name] = value
        mapping.keys[name] = key.span

    def merge(self, mapping: Mapping, value: Tree) -> None:
        merged: set[str] = set()
        sources = value.items if isinstance(value, Sequence) else [value]
        for source in sources:
            if not isinstance(source, Mapping):
                raise InputError("invalid YAML: `<<` takes a mapping or a list of mappings", source.span)
            for key, entry in source.entries.items():
                if key not in merged and (self.dialect.late_merge_wins or key not in mapping.entries):
                    merged.add(key)
                    mapping.entries[key] = entry
                    mapping.keys[key] = source.keys[key]


def _own_tag(tag: str | None) -> str:
    return "" if tag is None or tag.startswith(_STANDARD_TAG) else tag


def _number(raw: str) -> int | float | str:
    digits = raw.replace("_", "")
    if len(digits) > _LONGEST_NUMBER:
        return raw
    if _INTEGER.fullmatch(digits):
        try:
            return int(digits, 8 if re.fullmatch(r"[-+]?0[0-9]+", digits) else 0)
        except ValueError:
            return float(digits)
    return float(digits) if _FLOAT.fullmatch(digits) else raw
