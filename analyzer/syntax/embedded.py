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
from analyzer.model.values import Origin, Symbol, SymbolicString
from analyzer.syntax import yaml_tree

# While the text is parsed, a number between two private-use characters stands for each value that is not plain text.
_STAND_IN = re.compile("\ue000([0-9]+)\ue001")
_MOST_VARIANTS = 16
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
    for each in facts.alternatives(tree):
        if isinstance(each, Scalar) and not isinstance(each, Encoded) and not facts.is_unknown(each):
            found += [document for variant in _variants(each) for document in variant]
        else:
            found += facts.alternatives(decode(each))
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
    symbol = Symbol(f"{[each.id for each in symbols]}@{options[0].span}", symbols[0].name if symbols else "choice")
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
        yield [facts.assuming(each, all_of(tree.assumption, condition)) for each in _Source(parts).parse()]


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
        self.stand_ins: list[Scalar] = []
        self.starts = [0]
        spelt = [self._spell(part) for part in parts]
        for each in spelt:
            self.starts.append(self.starts[-1] + len(each))
        self.text = "".join(spelt)
        self.lines = [0, *(match.end() for match in re.finditer("\n", self.text))]

    def _spell(self, part: Scalar) -> str:
        whole = facts.text(part) or SymbolicString()
        if whole.literal is None and isinstance(part, Choice | Encoded):
            return self._stand_in(part)
        return "".join(
            piece.replace("\ue000", "\ufffd")
            if isinstance(piece, str)
            else self._stand_in(Scalar(SymbolicString((piece,), whole.origins), part.span))
            for piece in whole.pieces
        )

    def _stand_in(self, part: Scalar) -> str:
        self.stand_ins.append(part)
        return f"\ue000{len(self.stand_ins) - 1}\ue001"

    def parse(self) -> list[Tree]:
        text = self.text
        if text.lstrip().startswith(("{", "[")):
            text = text.replace("\t", " ")  # JSON may be indented with tabs
        try:
            return [self._tree(each) for each in yaml_tree.parse(text, "", yaml_tree.KUBECTL)]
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
        if (whole := _STAND_IN.fullmatch(tree.raw)) and int(whole[1]) < len(self.stand_ins):
            part = self.stand_ins[int(whole[1])]
            is_data = any(isinstance(each, Encoded) for each in facts.alternatives(part))
            return (decode(part) or part) if is_data else part
        first = self._part_at(self._offset(tree.span.line, tree.span.column))
        last = self._part_at(self._offset(tree.span.end_line, tree.span.end_column) - 1)
        value = self._text(tree.raw, frozenset().union(*map(facts.origins, self.parts[first : last + 1])))
        return Scalar(value if value.origins or value.literal is None else tree.raw, span)

    def _text(self, spelt: str, origins: frozenset[Origin]) -> SymbolicString:
        pieces: list[str | SymbolicString] = []
        for index, piece in enumerate(_STAND_IN.split(spelt)):
            known = index % 2 and int(piece) < len(self.stand_ins)
            pieces.append((facts.text(self.stand_ins[int(piece)]) or "") if known else piece)
        return SymbolicString.of(*pieces, origins=origins)
