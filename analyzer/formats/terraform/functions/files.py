"""Functions on files and templates. They read inside the repository only; what is not there is unknown."""

from __future__ import annotations

import base64
import posixpath
import re
from collections.abc import Callable

import regex

from analyzer.files.tree import Refused
from analyzer.files.workspace import join, within
from analyzer.formats.terraform import choices, values
from analyzer.formats.terraform.budget import spend, spend_on_text
from analyzer.formats.terraform.functions.encodings import HASHES, digest
from analyzer.formats.terraform.functions.registry import Files, FunctionCall, on_trees
from analyzer.formats.terraform.values import Invalid, NotKnown
from analyzer.model.assumptions import assume
from analyzer.model.diagnostics import Code, InputError
from analyzer.model.facts import terraform as facts
from analyzer.model.remotes import download_of
from analyzer.model.spans import Span
from analyzer.model.tree import Scalar, Tree
from analyzer.model.values import Origin, Symbol, SymbolicString
from analyzer.syntax import limits
from analyzer.syntax.hcl import native

# Where the repository lies differs between machines, and must not change a result.
REPOSITORY = Symbol("repository", "repository")
# Terragrunt files take their own paths apart, so to them the repository lies at a fixed place.
CHECKOUT = "/checkout"
HOME = Symbol("home", "HOME")
_GLOB = re.compile(r"\*\*/|\*+|\?|\[[^\]]+\]|[{},]|\\?.", re.DOTALL)


def absolute(path: str) -> SymbolicString:
    return SymbolicString.of(REPOSITORY, "" if path == "." else f"/{path}")


def locate(files: Files, tree: Tree) -> str | None:
    """The path in the repository, or None if it lies outside. Raises `NotKnown`."""
    text = values.to_text(tree)
    if text.pieces[:1] == (HOME,):
        return None
    if text.pieces[:1] == (REPOSITORY,):
        return join(".", "." + values.to_string(Scalar(SymbolicString(text.pieces[1:]), tree.span)))
    path = values.to_string(tree)
    if within(path, CHECKOUT):
        return join(".", "." + path.removeprefix(CHECKOUT))
    return None if path.startswith("~") else join(files.folder, path)


def _read(at: FunctionCall, tree: Tree) -> tuple[str, str] | None:
    """The path and text of a file. Why it cannot be read is reported."""
    workspace = at.files.workspace
    try:
        path = locate(at.files, tree)
    except NotKnown:
        cause = f"its path depends on {values.subject(tree)}"
    else:
        if path is not None and workspace.tree.is_file(path):
            at.files.read.add(path)
            try:
                return path, workspace.text(path, at.span)
            except InputError as error:
                workspace.report(error)
                return None
        is_secret = any(origin.secret for origin in facts.origins(tree))
        cause = f"{'it' if is_secret else f'`{path}`'} is not there" if path else "it lies outside the repository"
    workspace.diagnostics.blind_spot(
        Code.MISSING_FILE, f"the file that `{at.name}` reads is taken as unknown: {cause}", at.span
    )
    return None


def _unread(at: FunctionCall, path: Tree, *variables: Tree) -> Tree:
    unknown = values.derive(at.name, [Scalar(at.files.folder, at.span), path, *variables], at.span)
    name = None if variables or facts.origins(path) else facts.literal(path)
    named = [Origin(posixpath.basename(name), values.to_text(unknown).pieces)] if name else []
    return facts.assuming(values.with_origins(unknown, named), assume(f"the file that is read at {at.span} exists"))


def _placer(at: FunctionCall, path: str) -> Callable[[Span], Span]:
    """Places in a file that a downloaded module ships become the place of the call."""
    if ".terraform" in path.split("/") or at.files.workspace.downloads.holds(path):
        at.files.workspace.pass_over(path)
        return lambda _: at.span
    return lambda span: span._replace(
        chain=Span(path).through("read at", at.span._replace(chain=())).chain + at.span.chain
    )


@on_trees("file", "filebase64")
def _file(at: FunctionCall, tree: Tree) -> Tree:
    if at.name == "filebase64":
        data = _bytes(at, tree)
        return values.from_plain(base64.b64encode(data).decode(), at.span)
    if (found := _read(at, tree)) is None:
        return _unread(at, tree)
    path, text = found
    spend_on_text(len(text))
    span = _placer(at, path)(Span(path, 1, 0, text.rstrip("\n").count("\n") + 1, 0))
    return facts.Rendered(text, span, parts=(Scalar(text, span, text),))


def _bytes(at: FunctionCall, tree: Tree) -> bytes:
    """Such files are mostly built at deploy time, so one that is not here is no blind spot."""
    path = locate(at.files, tree)
    if path is None or not at.files.workspace.tree.is_file(path):
        raise NotKnown
    try:
        data = at.files.workspace.tree.read(path, limits.FILE_BYTES // 16 + 1)
    except Refused:
        raise NotKnown from None
    spend(len(data) // 1000)
    if len(data) > limits.FILE_BYTES // 16:
        raise NotKnown
    return data


@on_trees(*(f"file{name}" for name in HASHES))
def _file_hash(at: FunctionCall, tree: Tree) -> Tree:
    return Scalar(digest(at.name.removeprefix("file"), _bytes(at, tree)), at.span)


@on_trees("templatefile")
def _templatefile(at: FunctionCall, tree: Tree, variables: Tree) -> Tree:
    if (found := _read(at, tree)) is None:
        return _unread(at, tree, variables)
    path, text = found
    try:
        if path not in at.files.templates:
            at.files.templates[path] = native.parse_template(text, path)
    except InputError as error:
        at.files.workspace.diagnostics.error(error.message, _placer(at, path)(error.span))
        return _unread(at, tree, variables)
    return at.render(at.files.templates[path], variables, _placer(at, path))


@on_trees("templatestring")
def _templatestring(at: FunctionCall, tree: Tree, variables: Tree) -> Tree:
    text, start = values.to_string(tree), tree.span
    spend(len(text) // 10)
    try:
        template = native.parse_template(text, start.file)
    except InputError as error:
        raise Invalid(f"the template is {error.message}") from None

    def place(span: Span) -> Span:
        first, last = (min(start.line + line - 1, start.end_line or start.line) for line in (span.line, span.end_line))
        return start._replace(line=first, column=0, end_line=last, end_column=0)

    return values.with_origins(at.render(template, variables, place), facts.origins(tree))


@on_trees("fileexists")
def _fileexists(at: FunctionCall, tree: Tree) -> Tree:
    path = locate(at.files, tree)
    if path is None or at.files.workspace.tree.real_path(path) is None:
        raise NotKnown
    return Scalar(at.files.workspace.tree.is_file(path), at.span)


@on_trees("fileset")
def _fileset(at: FunctionCall, tree: Tree, pattern: Tree) -> Tree:
    folder, glob = locate(at.files, tree), values.to_string(pattern)
    whole = folder and join(folder, glob)
    if folder is None or whole is None or ".terraform" in whole.split("/"):
        raise NotKnown
    workspace, top = at.files.workspace, download_of(whole)
    files = workspace.files_below(top) if top else workspace.tree.files
    spend(len(files) // 50 + len(whole) ** 2 // 1000)
    start = re.split(r"[*?\[{\\]", whole, maxsplit=1)[0]
    try:
        matcher = regex.compile(_translate(whole))
        found = sorted(path for path in files if path.startswith(start) and matcher.fullmatch(path, timeout=0.1))
    except (regex.error, TimeoutError):
        raise Invalid("the pattern is not valid") from None
    return choices.make_set((Scalar(posixpath.relpath(f"/{path}", f"/{folder}"), at.span) for path in found), at.span)


def _translate(glob: str) -> str:
    parts, depth = [], 0
    for token in _GLOB.findall(glob):
        depth += (token == "{") - (token == "}")
        marks = {"**/": "(?:[^/]+/)*", "**": ".*", "?": "[^/]", "{": "(?:", "}": ")", ",": "|" if depth else ","}
        if token in marks:
            parts.append(marks[token])
        elif token[0] == "*":
            parts.append("[^/]*")
        elif token[0] == "[" and len(token) > 2:
            parts.append(token.replace("[!", "[^"))
        else:
            parts.append(re.escape(token[-1]))
    return "".join(parts)


@on_trees("abspath")
def _abspath(at: FunctionCall, tree: Tree) -> Tree:
    if (path := locate(at.files, tree)) is not None:
        return Scalar(absolute(path), at.span)
    if not values.to_string(tree).startswith("/"):
        raise NotKnown
    return Scalar(posixpath.normpath(values.to_string(tree)), at.span)


@on_trees("pathexpand")
def _pathexpand(at: FunctionCall, tree: Tree) -> Tree:
    path = values.to_string(tree)
    return Scalar(SymbolicString.of(HOME, path[1:]), at.span) if path.startswith("~") else tree
