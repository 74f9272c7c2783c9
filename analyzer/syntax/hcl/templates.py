"""The flat pieces of a string or heredoc, assembled: whitespace stripped, indentation removed, directives nested."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import groupby, pairwise

from msgspec import Struct

from analyzer.model.diagnostics import InputError
from analyzer.model.spans import Span
from analyzer.syntax import limits
from analyzer.syntax.hcl.nodes import Literal, Node, Parentheses, Template, TemplateFor, TemplateIf


class Characters(Struct):
    """Literal text, of one line at most."""

    text: str
    span: Span


class Marker(Struct, frozen=True):
    """`${...}`, or one `%{...}` with its keyword. `names` are the variables of a `for`."""

    keyword: str
    span: Span
    strips_before: bool
    strips_after: bool
    expression: Node | None = None
    names: tuple[str, ...] = ()


class _OpenDirective(Struct):
    """An `if` or a `for` whose end has not come yet. `around` are the parts of the template that it stands in."""

    start: Marker
    around: list[Node]
    branches: list[list[Node]]

    def takes(self, keyword: str) -> bool:
        """Whether a directive with this keyword continues or ends this one."""
        if keyword == "else":
            return self.start.keyword == "if" and len(self.branches) == 1
        return keyword == "end" + self.start.keyword


def between(first: Span, last: Span) -> Span:
    return Span(first.file, first.line, first.column, last.end_line, last.end_column)


def assemble(pieces: list[Characters | Marker], span: Span, indented: bool) -> Node:
    if len(pieces) == 1 and isinstance(only := pieces[0], Marker) and not only.keyword and only.expression:
        return Parentheses(span, only.expression)  # a lone interpolation keeps its type
    if len(pieces) > 1:
        _strip(pieces)
    if indented:
        _unindent(pieces)
    parts = _nest(_joined(pieces))
    if not parts:
        return Literal(span, "")
    if len(pieces) == 1 and isinstance(parts[0], Literal):
        return Literal(span, parts[0].value)
    return Template(span, parts)


def _strip(pieces: list[Characters | Marker]) -> None:
    """Remove the white space beside each `~`."""
    for before, after in pairwise(pieces):
        if isinstance(before, Characters) and isinstance(after, Marker) and after.strips_before:
            before.text = before.text.rstrip()
        if isinstance(before, Marker) and isinstance(after, Characters) and before.strips_after:
            after.text = after.text.lstrip()


def _unindent(pieces: list[Characters | Marker]) -> None:
    starts: list[Characters] = []
    at_start = True
    for piece in pieces:
        if isinstance(piece, Marker):
            if at_start:
                return
            continue
        if at_start and not (piece.text.isspace() and piece.text.endswith("\n")):
            starts.append(piece)
        at_start = piece.text.endswith("\n")
    least = min((len(piece.text) - len(piece.text.lstrip()) for piece in starts), default=0)
    for piece in starts:
        piece.text = piece.text[least:]


def _joined(pieces: list[Characters | Marker]) -> Iterable[Literal | Marker]:
    for _, group in groupby(pieces, type):
        run = list(group)
        yield from (piece for piece in run if isinstance(piece, Marker))
        if lines := [piece for piece in run if isinstance(piece, Characters) and piece.text]:
            yield Literal(between(lines[0].span, lines[-1].span), "".join(line.text for line in lines))


def _nest(pieces: Iterable[Literal | Marker]) -> tuple[Node, ...]:
    parts: list[Node] = []
    opened: list[_OpenDirective] = []
    for piece in pieces:
        if isinstance(piece, Literal):
            parts.append(piece)
        elif not piece.keyword and piece.expression:
            parts.append(piece.expression)
        elif piece.keyword in ("if", "for"):
            if len(opened) >= limits.NESTING:
                raise InputError(f"HCL is nested more than {limits.NESTING} levels deep", piece.span)
            around, parts = parts, []
            opened.append(_OpenDirective(piece, around, [parts]))
        else:
            parts = _end_branch(opened, piece)
    if opened:
        start = opened[-1].start
        raise InputError(f"invalid HCL: this `%{{ {start.keyword} }}` has no `%{{ end{start.keyword} }}`", start.span)
    return tuple(parts)


def _end_branch(opened: list[_OpenDirective], marker: Marker) -> list[Node]:
    """Apply an `else`, `endif` or `endfor`. The result is the list that the parts after it go into."""
    if not opened or not opened[-1].takes(marker.keyword):
        raise InputError(f"invalid HCL: this `%{{ {marker.keyword} }}` belongs to no open directive", marker.span)
    if marker.keyword == "else":
        opened[-1].branches.append([])
        return opened[-1].branches[-1]
    done = opened.pop()
    done.around.append(_directive(done.start, done.branches, between(done.start.span, marker.span)))
    return done.around


def _directive(start: Marker, branches: list[list[Node]], span: Span) -> Node:
    assert start.expression is not None
    first, second, *_ = (Template(span, tuple(branch)) for branch in (*branches, []))
    if start.keyword == "if":
        return TemplateIf(span, start.expression, first, second)
    return TemplateFor(
        span=span,
        key_name=start.names[0] if len(start.names) == 2 else None,
        value_name=start.names[-1],
        collection=start.expression,
        body=first,
    )
