"""Reports a file that does not parse. One that is encrypted, or is a generator's template, is a blind spot."""

from __future__ import annotations

import re

from analyzer.files.unavailable import why_unavailable
from analyzer.files.workspace import Workspace
from analyzer.model.diagnostics import Code, InputError
from analyzer.model.spans import Span

VARIABLE_FILES = (".tfvars", ".tfvars.json")
_CIPHERS = {
    "SOPS": re.compile(r'\s*\{\s*"data":\s*"ENC\['),
    "age": re.compile(r"age-encryption\.org/|-----BEGIN AGE ENCRYPTED FILE-----"),
    "GnuPG": re.compile(r"-----BEGIN PGP MESSAGE-----"),
    "OpenSSL": re.compile(r"Salted__|U2FsdGVkX1"),
}
# A tag of Jinja, Go's templates or ERB. `{{ a = 1 }}` is not one: it is an object with a brace too many.
_TAG = re.compile(r"\{\{(?:(?! = )[^{}])*+\}\}|\{%[-+]?\s*+[a-z][^%]*+(?:%\})?|\{#[^#]*+#\}|<%[^%]*+(?:%>)?")
_BARE_QUOTE = re.compile(r'(?<!\\)"')


def report(workspace: Workspace, error: InputError) -> None:
    path = error.span.file
    text = workspace.peek(path) if path in workspace.read_files else ""
    if reason := why_unavailable(text) or _why_encrypted(text):
        workspace.diagnostics.blind_spot(Code.UNAVAILABLE, f"`{path}` {reason}", Span(path))
    elif _is_caused_by_tag(error.span, text):
        # These codes make it matter when a sandbox is deployed with the file.
        code = Code.UNUSED_VALUES if path.endswith(VARIABLE_FILES) else Code.UNREAD_DEPLOYMENT
        message = f"`{path}` is a generator's template, so it is not scanned; scan what it generates"
        workspace.diagnostics.blind_spot(code, message, Span(path))
    else:
        workspace.report(error)


def _why_encrypted(text: str) -> str | None:
    tool = next((tool for tool, start in _CIPHERS.items() if start.match(text)), None)
    return tool and f"is encrypted with {tool}, so it is not scanned; decrypt it first"


def _is_caused_by_tag(fault: Span, text: str) -> bool:
    """Whether the parser stopped in a tag, or after one whose quotes cut a string. Any other may be mere text."""
    line = "".join(text.split("\n")[fault.line - 1 : fault.line])
    tags = (tag for tag in _TAG.finditer(line) if tag.start() < fault.column)
    return any(fault.column <= tag.end() or _BARE_QUOTE.search(tag[0]) for tag in tags)
