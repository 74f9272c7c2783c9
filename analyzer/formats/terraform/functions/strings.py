"""Functions on strings. Where the known part of a string decides the result, it is used."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable

import regex

from analyzer.formats.terraform import choices, values
from analyzer.formats.terraform.budget import spend, spend_on_text
from analyzer.formats.terraform.functions.registry import Call, on_trees, partly_known, pure
from analyzer.formats.terraform.values import Invalid, NotKnown, Word, to_string, to_text
from analyzer.model.assumptions import assume
from analyzer.model.facts.terraform import Encoded, Rendered, alternatives, assuming, is_unknown
from analyzer.model.structs import replace
from analyzer.model.tree import Scalar, Sequence, Tree
from analyzer.model.values import Piece, Symbol, SymbolicString

_SEPARATOR = re.compile(r"[/:,*\s]")  # what a `Word` never holds


def characters(text: str) -> list[str]:
    """Terraform counts what a reader sees as one character, such as a letter with its accents."""
    spend(len(text) // 20)
    if text.isascii() and "\r\n" not in text:
        return list(text)
    found: list[str] = regex.findall(r"\X", text)
    return found


def _each(text: str, change: Callable[[str], str]) -> str:
    """Go changes case one character for one, so `ß` has no upper case."""
    return change(text) if text.isascii() else "".join(new if len(new := change(old)) == 1 else old for old in text)


@pure("lower")
def _lower(text: str) -> str:
    return _each(text, str.lower)


@pure("upper")
def _upper(text: str) -> str:
    return _each(text, str.upper)


@partly_known("lower", "upper")
def _case_of_pieces(at: Call, tree: Tree) -> Tree:
    text = to_text(tree)
    change = _lower if at.name == "lower" else _upper
    pieces: list[Piece | SymbolicString] = [
        change(piece) if isinstance(piece, str) else _in_case(at, piece) for piece in text.pieces
    ]
    return Scalar(SymbolicString.of(*pieces, origins=text.origins), at.span)


def _in_case(at: Call, symbol: Symbol) -> Symbol:
    """What is assigned stays so, in any case."""
    if symbol.unique or isinstance(symbol, Word):
        return replace(symbol, id=f"{at.name}:{symbol.id}", name=f"{at.name}({symbol.name})")
    return to_text(values.derive(at.name, [values.symbolic(symbol, at.span)], at.span)).symbols[0]


@pure("title")
def _title(text: str) -> str:
    return re.sub(r"(?<![\w\x80-\U0010ffff])\w", lambda first: _each(first[0], str.title), text)


@pure("strrev")
def _strrev(text: str) -> str:
    return "".join(reversed(characters(text)))


@pure("substr")
def _substr(text: str, offset: int, length: int) -> str:
    rest = characters(text)[offset:]
    return "".join(rest if length < 0 else rest[:length])


@partly_known("substr")
def _substr_of_start(at: Call, tree: Tree, offset: Tree, length: Tree) -> Tree:
    start, first, count = _start(to_text(tree)), values.to_integer(offset), values.to_integer(length)
    if first < 0 or count < 0 or first + count > len(characters(start)):
        raise NotKnown
    return values.from_plain(_substr(start, first, count), at.span, to_text(tree).origins)


@on_trees("indent")
def _indent(at: Call, spaces: Tree, tree: Tree) -> Tree:
    width, text = values.to_integer(spaces), to_text(tree)
    if width < 0:
        raise Invalid("the number of spaces is negative")
    spend_on_text(width * (1 + str(text).count("\n")))
    pieces = (piece.replace("\n", "\n" + " " * width) if isinstance(piece, str) else piece for piece in text.pieces)
    indented = values.string(SymbolicString.of(*pieces, origins=text.origins), at.span)
    return Encoded(indented.value, at.span, tree=tree.tree) if isinstance(tree, Encoded) else indented


@on_trees("chomp", "trimspace", "trim")
def _trim(at: Call, tree: Tree, *cutset: Tree) -> Tree:
    if len(cutset) != (at.name == "trim"):
        raise Invalid("the number of arguments is wrong")
    cut = to_string(cutset[0]) if cutset else "\r\n" if at.name == "chomp" else None
    text = to_text(tree)
    pieces = list(text.pieces)
    for end, strip in ((-1, str.rstrip), (0, str.lstrip))[: 1 if at.name == "chomp" else 2]:
        if pieces and isinstance(piece := pieces[end], str):
            pieces[end] = strip(piece, cut)
        if len(pieces) == 1 and not isinstance(pieces[0], str | Word) and not isinstance(tree, Encoded):
            raise NotKnown
    trimmed = values.string(SymbolicString.of(*pieces, origins=text.origins), at.span)
    # White space around a document does not change it, so it keeps its lines.
    if not cutset and isinstance(tree, Encoded):
        return Encoded(trimmed.value, tree.span, tree=tree.tree)
    if not cutset and isinstance(tree, Rendered) and "\n" in str(to_text(trimmed)):
        return Rendered(trimmed.value, tree.span, parts=tree.parts)
    return trimmed


@pure("trimprefix")
def _trimprefix(text: str, prefix: str) -> str:
    return text.removeprefix(prefix)


@pure("trimsuffix")
def _trimsuffix(text: str, suffix: str) -> str:
    return text.removesuffix(suffix)


@pure("startswith")
def _startswith(text: str, prefix: str) -> bool:
    return text.startswith(prefix)


@pure("endswith")
def _endswith(text: str, suffix: str) -> bool:
    return text.endswith(suffix)


@partly_known("startswith", "endswith", "trimprefix", "trimsuffix")
def _by_known_end(at: Call, tree: Tree, affix: Tree) -> Tree:
    text, wanted = to_text(tree), to_string(affix)
    if at.name == "trimprefix" and wanted.endswith("://") and is_unknown(tree):  # one symbol for both idioms
        return values.derive("replace", [tree, affix, Scalar("", at.span)], at.span)
    way = 1 if at.name in ("startswith", "trimprefix") else -1
    pieces = list(text.pieces[::way])
    known = pieces.pop(0) if isinstance(pieces[0], str) else ""
    assert isinstance(known, str)
    known, wanted = known[::way], wanted[::way]
    cannot_go_on = isinstance(pieces[0], Word) and _SEPARATOR.match(wanted[len(known) :])
    if len(known) < len(wanted) and wanted.startswith(known) and not cannot_go_on:
        raise NotKnown
    if at.name.endswith("with"):
        return Scalar(known.startswith(wanted), at.span)
    return Scalar(
        SymbolicString.of(*[known.removeprefix(wanted)[::way], *pieces][::way], origins=text.origins), at.span
    )


@pure("strcontains")
def _strcontains(text: str, part: str) -> bool:
    return part in text


@partly_known("strcontains")
def _known_part_contains(at: Call, tree: Tree, part: Tree) -> Tree:
    if not any(isinstance(piece, str) and to_string(part) in piece for piece in to_text(tree).pieces):
        raise NotKnown
    return Scalar(True, at.span)


@on_trees("join")
def _join(at: Call, separator: Tree, first: Tree, *others: Tree) -> Tree:
    items = [item for each in (first, *others) for item in choices.as_list(each)]
    if len(items) == 1 and items[0].assumption and not values.is_repeated(items[0]):  # as in `join("", x[*].id)`
        return choices.choose([items[0], assuming(Scalar("", at.span), assume("the list is empty"))], [], at.span)
    if any(item.assumption for item in items):
        raise NotKnown
    return choices.join([part for item in items for part in (separator, item)][1:], at.span)


def _split(separator: str, text: str) -> list[str]:
    spend(text.count(separator))
    return text.split(separator) if separator else list(text)


@on_trees("split")
def _split_text(at: Call, separator: Tree, tree: Tree) -> Tree:
    mark, text = to_string(separator), to_text(tree)
    if isinstance(tree, Rendered) and mark.strip() == "---":
        documents = _split_documents(tree, mark)
        if len(documents) == str(text).count(mark) + 1:  # else a mark spans two parts
            return Sequence(documents, at.span)
    if text.literal is not None:
        return values.from_plain(_split(mark, to_string(tree)), at.span, text.origins | to_text(separator).origins)
    return Sequence([values.string(part, at.span) for part in split_around(text, mark)], at.span)


def _split_documents(whole: Rendered, mark: str) -> list[Tree]:
    """Each keeps its lines. No unknown value is taken to hold the mark that starts a YAML document."""
    documents: list[list[Tree]] = [[]]
    for part in whole.parts:
        if not isinstance(part.value, str):
            if not values.is_known(part) and any(mark in str(to_text(each)) for each in alternatives(part)):
                raise NotKnown
            documents[-1].append(part)
            continue
        line = part.span.line
        for index, piece in enumerate(_split(mark, part.value)):
            documents += [[]] if index else []
            span = part.span._replace(line=min(line, part.span.end_line or line)) if part.raw else part.span
            documents[-1].append(Scalar(piece, span, piece if part.raw else ""))
            line += piece.count("\n") + mark.count("\n")
    return [choices.join(parts, parts[0].span if parts else whole.span, keep_parts=True) for parts in documents]


def split_around(text: SymbolicString, separator: str) -> list[SymbolicString]:
    """Raises `NotKnown` if a symbol may hold the separator."""
    if not _SEPARATOR.search(separator) or not all(isinstance(symbol, Word) for symbol in text.symbols):
        raise NotKnown
    parts: list[list[Piece]] = [[]]
    for piece in text.pieces:
        first, *others = _split(separator, piece) if isinstance(piece, str) else [piece]
        parts[-1].append(first)
        parts += [[each] for each in others]
    return [SymbolicString.of(*part, origins=text.origins) for part in parts]


@pure("basename")
def _basename(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2] or ("/" if path else ".")


@partly_known("basename")
def _known_basename(at: Call, tree: Tree) -> Tree:
    text = to_text(tree)
    last = text.pieces[-1]
    if isinstance(last, str) and "/" in last.rstrip("/"):
        return values.from_plain(_basename(last), at.span, text.origins)
    return values.string(split_around(text, "/")[-1], at.span)


@pure("dirname")
def _dirname(path: str) -> str:
    return posixpath.normpath(path[: path.rfind("/") + 1])


def _start(text: SymbolicString) -> str:
    return text.pieces[0] if text.pieces and isinstance(text.pieces[0], str) else ""
