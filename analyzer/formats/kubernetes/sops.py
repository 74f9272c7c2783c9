"""Manifests whose values SOPS has encrypted."""

from __future__ import annotations

from analyzer.files.unavailable import SOPS_VALUE
from analyzer.formats.kubernetes.trees import get, rewritten_mapping, scalars, string
from analyzer.model.diagnostics import Code, Diagnostics
from analyzer.model.tree import Mapping, Scalar, Tree
from analyzer.model.values import Symbol, SymbolicString

_HOLDING_DATA = ("Secret", "ConfigMap")  # the platform knows their encrypted values by name and key
_DATA_KEYS = frozenset(("apiVersion", "kind", "metadata", "type", "immutable", "data", "stringData", "sops"))


def readable(document: Tree, diagnostics: Diagnostics) -> Tree | None:
    """A document with its encrypted values unknown. None if not even its kind can be read."""
    if not isinstance(document, Mapping) or get(document, "sops", "mac") is None or "kind" not in document.entries:
        return document
    if string(document, "kind").startswith(SOPS_VALUE):
        code = Code.UNKNOWN_VALUE if document.entries.keys() <= _DATA_KEYS else Code.UNAVAILABLE
        message = "this object is encrypted with SOPS, so it is not scanned; decrypt it for the scan"
        diagnostics.blind_spot(code, message, document.span)
        return None
    if string(document, "kind") in _HOLDING_DATA:
        return document
    hidden = filter(_is_encrypted, scalars(get(document, "spec") or Scalar(None, document.span)))
    if first := next(hidden, None):
        message = "values of this object are encrypted with SOPS, so they are taken as unknown"
        diagnostics.blind_spot(Code.UNKNOWN_VALUE, message, first.span)
    return rewritten_mapping(document, _as_unknown, spared=("sops",))


def _is_encrypted(value: Scalar) -> bool:
    return value.raw.startswith(SOPS_VALUE)


def _as_unknown(value: Scalar) -> Scalar:
    if not _is_encrypted(value):
        return value
    return Scalar(SymbolicString.of(Symbol(f"sops:{value.span.file}:{value.span.line}", "encrypted")), value.span)
