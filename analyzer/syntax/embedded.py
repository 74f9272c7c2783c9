"""The JSON or YAML inside an evaluated string, as a tree whose values keep their own lines, symbols and origins."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Hashable, Iterator

from analyzer.model.assumptions import Assumption, all_of
from analyzer.model.diagnostics import InputError
from analyzer.model.facts import terraform as facts
from analyzer.model.facts.terraform import Choice, Encoded, PartialMapping, Rendered
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.tree import Mapping, Scalar, Sequence, Tree
from analyzer.model.values import Alphabet, Origin, Symbol, SymbolicString
from analyzer.syntax import yaml_tree

_MOST_VARIANTS = 16
_MOST_UNKNOWNS = 65_000  # in one text; an `Alphabet` tells no more apart
_Spelling = tuple[list[Scalar], Assumption | None]  # the parts of one text that a template may give, and when it does


def decode(tree: Tree | None) -> Tree | None:
    """The data in a string made by an encoder, a policy document, a template or a file; a list or map is itself.

    An unknown string gives itself (`is_unknown`), and a choice of strings a `Choice` of trees, so pass the result to
    `alternatives` or `elements`. None means that nothing is set or that the text is neither JSON nor YAML.
    """
    if not isinstance(tree, Scalar):
        return tree
    if isinstance(tree, Choice):
        return replace(tree, options=tuple(decode(option) or _opaque(option, tree) for option in tree.options))
    if isinstance(tree, Encoded) and tree.tree:
        return facts.assuming(tree.tree, tree.assumption)
    if facts.is_unknown(tree) and not isinstance(tree, Rendered):
        return tree
    return _first_document(tree)


def _first_document(tree: Scalar) -> Tree | None:
    found = [variant[0] for variant in _variants(tree) if variant]
    if len(found) > 1:
        return facts.assuming(_merged(found, tree), tree.assumption)
    return found[0] if found else None


def documents(tree: Tree | None) -> list[Tree]:
    """Like `decode`, for a string that may hold several YAML documents. Those of every alternative are listed."""
    found: list[Tree] = []
    for option in facts.alternatives(tree):
        if isinstance(option, Scalar) and not isinstance(option, Encoded) and not facts.is_unknown(option):
            found += [document for variant in _variants(option) for document in variant]
        else:
            found += facts.alternatives(decode(option))
    return found


def _merged(variants: list[Tree], whole: Scalar) -> Tree:
    """What all the variants of a template have is certain, and the rest has the assumption of its variant."""
    first = variants[0]
    if len(set(map(_shape, variants))) == 1:
        return replace(first, assumption=None)
    if all(isinstance(variant, Sequence) for variant in variants):
        return _merged_lists(variants)
    if all(isinstance(variant, Mapping) for variant in variants):
        return _merged_maps(variants, whole)
    return Choice(_either(whole, variants), first.span, options=tuple(variants))


def _merged_lists(variants: list[Tree]) -> Sequence:
    lists = [{_shape(item): item for item in facts.elements(variant)} for variant in variants]
    items = {shape: item for by_shape in lists for shape, item in by_shape.items()}
    shared = set(items).intersection(*lists)
    kept = [replace(item, assumption=None) if shape in shared else item for shape, item in items.items()]
    return Sequence(kept, variants[0].span)


def _merged_maps(variants: list[Tree], whole: Scalar) -> Mapping:
    by_key: dict[SymbolicString, list[Tree]] = {}
    for variant in variants:
        for key, value in facts.entries(variant):
            by_key.setdefault(key, []).append(value)
    merged = PartialMapping({}, {}, variants[0].span)
    for key, options in by_key.items():
        value = _merged(options, whole)
        if len(options) != len(variants):
            value = replace(value, assumption=options[0].assumption)
        _put(merged, key, value, value.span)
    return merged


def _put(mapping: PartialMapping, key: SymbolicString, value: Tree, key_span: Span) -> None:
    mapping.entries[str(key)], mapping.keys[str(key)] = value, key_span
    if key.literal is None:
        mapping.key_texts[str(key)] = key


def _either(whole: Scalar, options: list[Tree]) -> SymbolicString:
    """A symbol for a place at which the variants differ."""
    symbols = (facts.text(whole) or SymbolicString()).symbols
    symbol = Symbol(f"{[part.id for part in symbols]}@{options[0].span}", symbols[0].name if symbols else "choice")
    return SymbolicString((symbol,), facts.origins(Sequence(options, whole.span)))


def _shape(tree: Tree) -> Hashable:
    if isinstance(tree, Sequence):
        return (*map(_shape, tree.items),)
    if isinstance(tree, Mapping):
        return frozenset((key, _shape(value)) for key, value in tree.entries.items())
    return tree.value


def _opaque(option: Tree, choice: Choice) -> Tree:
    is_null = isinstance(option, Scalar) and option.value is None
    return option if is_null else Scalar(choice.value, option.span, assumption=option.assumption)


def _variants(tree: Scalar) -> Iterator[list[Tree]]:
    """The documents of each text that a template may give, where its `if` directives are undecided."""
    if tree.value is None:
        return
    for parts, condition in _spellings(tree):
        yield [facts.assuming(document, all_of(tree.assumption, condition)) for document in _Source(parts).parse()]


def _spellings(tree: Scalar) -> list[_Spelling]:
    if isinstance(tree, Rendered):
        spellings: list[_Spelling] = [([], None)]
        for part in tree.parts:
            spellings = _continued(spellings, _spellings(part))
        return spellings
    if isinstance(tree, Choice) and any(isinstance(option, Rendered) for option in tree.options):
        options = [option for option in tree.options if isinstance(option, Scalar)]
        return [(parts, all_of(option.assumption, why)) for option in options for parts, why in _spellings(option)]
    return [([tree], None)]


def _continued(starts: list[_Spelling], endings: list[_Spelling]) -> list[_Spelling]:
    """Each of `starts` followed by each of `endings`. The lists of `starts` may be used up."""
    if len(endings) * len(starts) > _MOST_VARIANTS:  # the longest text loses the least
        endings = [max(endings, key=lambda ending: sum(len(str(part.value)) for part in ending[0]))]
    if len(endings) != 1:
        return [(parts + more, all_of(why, also)) for parts, why in starts for more, also in endings]
    more, also = endings[0]
    for parts, _ in starts:
        parts += more  # in place, or a long template would take quadratic time
    return [(parts, all_of(why, also)) for parts, why in starts]


class _Source:
    """The text of some parts, and the way back from a place in it to the part."""

    def __init__(self, parts: list[Scalar]) -> None:
        self.parts = parts
        self.alphabet = Alphabet()
        self.unknowns: dict[Symbol, Scalar] = {}  # by the placeholder that stands for each in the text
        self.starts = [0]
        spelt = [self._spell(part) for part in parts]
        for text in spelt:
            self.starts.append(self.starts[-1] + len(text))
        self.text = "".join(spelt)
        self.lines = [0, *(match.end() for match in re.finditer("\n", self.text))]

    def _spell(self, part: Scalar) -> str:
        whole = facts.text(part) or SymbolicString()
        if whole.literal is None and isinstance(part, Choice | Encoded):
            return self.alphabet.character(self._placeholder(part))
        return self.alphabet.spell(
            piece
            if isinstance(piece, str)
            else self._placeholder(Scalar(SymbolicString((piece,), whole.origins), part.span))
            for piece in whole.pieces
        )

    def _placeholder(self, unknown: Scalar) -> Symbol:
        """A symbol for one occurrence of an unknown value, so that each occurrence keeps its own place and origins."""
        placeholder = Symbol(str(len(self.unknowns)), "placeholder")
        self.unknowns[placeholder] = unknown
        return placeholder

    def parse(self) -> list[Tree]:
        if len(self.unknowns) > _MOST_UNKNOWNS:
            return []
        text = self.text
        if text.lstrip().startswith(("{", "[")):
            text = text.replace("\t", " ")  # JSON may be indented with tabs
        try:
            return [self._tree(document) for document in yaml_tree.parse(text, "", yaml_tree.KUBECTL)]
        except InputError:
            return []

    def _offset(self, line: int, column: int) -> int:
        return self.lines[min(line, len(self.lines)) - 1] + column - 1

    def _part_at(self, offset: int) -> int:
        return min(bisect_right(self.starts, offset), len(self.parts)) - 1

    def _place(self, span: Span) -> Span:
        index = self._part_at(self._offset(span.line, span.column))
        part = self.parts[index]
        if not part.raw or "\n" not in part.raw:
            return part.span
        line = part.span.line + span.line - bisect_right(self.lines, self.starts[index])
        line = min(line, part.span.end_line or line)
        return part.span._replace(line=line, column=0, end_line=line, end_column=0)

    def _tree(self, tree: Tree) -> Tree:
        span = self._place(tree.span)
        if isinstance(tree, Sequence):
            return Sequence([self._tree(item) for item in tree.items], span)
        if isinstance(tree, Mapping):
            found = PartialMapping({}, {}, span)
            for key, value in tree.entries.items():
                _put(found, self._text(key, frozenset()), self._tree(value), self._place(tree.keys[key]))
            return found
        return self._scalar(tree, span) if isinstance(tree.value, str) else Scalar(tree.value, span, tree.raw)

    def _scalar(self, tree: Scalar, span: Span) -> Tree:
        if part := self._lone_unknown(tree.raw):
            is_data = any(isinstance(option, Encoded) for option in facts.alternatives(part))
            return (decode(part) or part) if is_data else part
        first = self._part_at(self._offset(tree.span.line, tree.span.column))
        last = self._part_at(self._offset(tree.span.end_line, tree.span.end_column) - 1)
        value = self._text(tree.raw, frozenset().union(*map(facts.origins, self.parts[first : last + 1])))
        return Scalar(value if value.origins or value.literal is None else tree.raw, span)

    def _lone_unknown(self, spelt: str) -> Scalar | None:
        """The unknown value, if a parsed string is nothing but its placeholder."""
        placeholders = self.alphabet.read(spelt).symbols if len(spelt) == 1 else []
        return self.unknowns[placeholders[0]] if placeholders else None

    def _text(self, spelt: str, origins: frozenset[Origin]) -> SymbolicString:
        """A parsed string, with its unknown values back in place."""
        if spelt.isascii():
            return SymbolicString.of(spelt, origins=origins)
        pieces = self.alphabet.read(spelt).pieces
        restored = (piece if isinstance(piece, str) else facts.text(self.unknowns[piece]) or "" for piece in pieces)
        return SymbolicString.of(*restored, origins=origins)
