"""Compose files whose values SOPS has encrypted."""

from __future__ import annotations

import re

from analyzer.files.unavailable import SOPS_VALUE
from analyzer.formats.compose.context import ComposeContext
from analyzer.formats.compose.merging import members, section, string
from analyzer.model.diagnostics import Code
from analyzer.model.structs import replace
from analyzer.model.tree import Mapping, Sequence, Tree


def with_sops_values_unknown(context: ComposeContext, document: Mapping) -> Mapping:
    """A document less SOPS's own section. Each encrypted value is a variable that nothing sets."""
    if "mac" not in section(document, "sops").entries:
        return document
    images = (string(service, "image") for service in members(document, "services").values())
    code = Code.UNAVAILABLE if any(image.startswith(SOPS_VALUE) for image in images) else Code.UNKNOWN_VALUE
    message = "values of this file are encrypted with SOPS, so they are taken as unknown; decrypt it for the scan"
    context.diagnostics.blind_spot(code, message, document.keys["sops"])
    entries = {key: _with_variables(value) for key, value in document.entries.items() if key != "sops"}
    return replace(document, entries=entries, keys={key: document.keys[key] for key in entries})


def _with_variables(tree: Tree) -> Tree:
    if isinstance(tree, Mapping):
        return replace(tree, entries={key: _with_variables(value) for key, value in tree.entries.items()})
    if isinstance(tree, Sequence):
        return replace(tree, items=[_with_variables(item) for item in tree.items])
    if not tree.raw.startswith(SOPS_VALUE):
        return tree
    name = re.sub(r"\W", "_", f"encrypted_{tree.span.file}_{tree.span.line}", flags=re.ASCII)
    return replace(tree, value=f"${{{name}}}", raw=f"${{{name}}}")
