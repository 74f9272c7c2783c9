"""Tells the files that should be text and could not be decoded, so that none is passed over in silence."""

from __future__ import annotations

import re

REASON = "holds NUL characters, as UTF-16 does that is damaged or has no byte-order mark; save it as UTF-8"

# Formats that are binary on purpose, under any name: git-crypt's, a zip such as a saved plan, and macOS's `._` files.
_BINARY_STARTS = ("\0GITCRYPT\0", "PK\x03\x04", "\0\x05\x16\x07")
_FORMATS = "ya?ml|json|tf|tofu|tfvars|hcl|env|conf|toml|j2|jinja2?|jsonnet|libsonnet|cue|gitmodules"
_TEMPLATES = "tpl|tftpl|tmpl|template|gotmpl|envsubst|erb|ejs|hbs|mustache|liquid|in|dist|example|sample"
_TEXT_NAME = re.compile(rf"(\.({_FORMATS})|(^|/)dockerfile)(\.({_TEMPLATES}))?$", re.IGNORECASE)


def is_garbled(text: str) -> bool:
    return "\0" in text and not text.startswith(_BINARY_STARTS)


def is_named_as_text(path: str) -> bool:
    """Whether a file's name says that it is in a format which some reader takes, or is a template for one."""
    return _TEXT_NAME.search(path) is not None
