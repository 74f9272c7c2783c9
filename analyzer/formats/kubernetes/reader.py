"""Reads the objects of files, each file once, and holds what every kind of deployment needs for that."""

from __future__ import annotations

from bisect import bisect_left
from functools import cached_property

from analyzer.catalog import Catalog
from analyzer.files.unavailable import why_unavailable
from analyzer.files.workspace import Workspace, within
from analyzer.formats.kubernetes import documents, objects, placeholders, sops, unread
from analyzer.formats.kubernetes.kinds import Kinds
from analyzer.formats.kubernetes.layout import Layout
from analyzer.formats.kubernetes.objects import Identity
from analyzer.formats.kubernetes.trees import items
from analyzer.model.diagnostics import Code, InputError
from analyzer.model.remotes import download_of
from analyzer.model.spans import Span
from analyzer.model.tree import Mapping, Tree
from analyzer.model.unread import Unread, flattened


class Reader:
    """A cache of parsed files. Its trees are shared, so do not change them. `templates` are those reported as such."""

    def __init__(self, workspace: Workspace, catalog: Catalog, namespace: str) -> None:
        self.workspace = workspace
        self.diagnostics = workspace.diagnostics
        self.catalog = catalog
        self.namespace = namespace
        self.kinds = catalog.view(Kinds)
        self.layout = Layout(catalog, workspace.paths)
        self.templates: set[str] = set()
        self.slow_charts = 0
        self.helm_retries = 0
        self._documents: dict[str, list[Tree]] = {}
        self._objects: dict[str, list[Mapping]] = {}
        self._whole: set[str] = set()

    @cached_property
    def empty_submodules(self) -> dict[str, Span]:
        return unread.empty_submodules(self.workspace)

    @cached_property
    def _files(self) -> list[str]:
        return sorted(self.workspace.tree.files)

    def files_in(self, folder: str) -> list[str]:
        """Every file below a folder that something refers to, whether or not discovery would look there."""
        if folder == ".":
            return self._files
        if download_of(folder):
            return self.workspace.files_below(folder)
        # "0" is the character after "/".
        return self._files[bisect_left(self._files, folder + "/") : bisect_left(self._files, folder + "0")]

    def is_absent_submodule(self, path: str) -> bool:
        return any(within(path, folder) for folder in self.empty_submodules)

    def is_whole(self, path: str) -> bool:
        """Whether all of a file that was asked for could be read."""
        return path in self._whole

    def discovered(self, path: str) -> list[Mapping]:
        """The objects of a file that may be anything."""
        text = self.workspace.peek(path)
        if not text or why_unavailable(text):
            if unread.may_be_infrastructure(path, self.catalog):
                self._report_unreadable(path)
            return []
        if not documents.looks_like_manifest(text):
            return []
        was_read = path in self.workspace.read_files
        found = self._deployable(path) if objects.LOCAL_CONFIG in text else self.objects(path)
        if not found and not was_read and self.is_whole(path):
            self.workspace.pass_over(path)
        return found

    def objects(self, path: str, named_at: Span | None = None) -> list[Mapping]:
        if path not in self._objects:
            self._objects[path] = objects.find(self.documents(path, named_at), self.kinds, self.diagnostics)
        return self._objects[path]

    def documents(self, path: str, named_at: Span | None = None) -> list[Tree]:
        """The documents that can be read. The others are reported."""
        if path not in self._documents:
            text = self.text(path, named_at)
            self._documents[path] = [] if text is None else self._parse(text, path)
        return self._documents[path]

    def generator_input(self, path: str, named_at: Span, may_be_binary: bool) -> str | None:
        """The text of a file of values. Such files are often kept out of git, so a missing one is no error."""
        if not self.workspace.tree.is_file(path):
            self.diagnostics.blind_spot(
                Code.MISSING_FILE, f"`{path}` is not there, so the values in it are not known", named_at
            )
            return None
        return self.text(path, named_at, may_be_binary)

    def _deployable(self, path: str) -> list[Mapping]:
        """The objects less those that configure a tool. Workloads and grants stay, as `kubectl apply` deploys them."""
        kept = []
        for document in self.documents(path):
            key = objects.identity(document)
            if not objects.is_local_config(document) or self._gives_access(key):
                kept.append(document)
            elif key.kind in self.kinds.restricting and _has_rules(document):
                self._report_local_policy(document, key)
        return objects.find(kept, self.kinds, self.diagnostics)

    def _gives_access(self, key: Identity) -> bool:
        is_credential = (key.group, key.kind) in (("", "ServiceAccount"), ("", "Secret"))
        return is_credential or key.kind in self.kinds.running or key.group == "rbac.authorization.k8s.io"

    def _report_local_policy(self, document: Tree, key: Identity) -> None:
        """A policy that may not be deployed seals nothing, but what its rules allow may still be open."""
        message = (
            f"this {key.kind} is marked `{objects.LOCAL_CONFIG}` and is not scanned, but `kubectl apply` creates it"
        )
        self.diagnostics.blind_spot(Code.UNSUPPORTED, f"{message}; remove the annotation or the object", document.span)
        unread = Unread((key.name,), given=flattened(document), namespace=key.namespace or self.namespace)
        self.diagnostics.describe(document.span, unread)

    def _parse(self, text: str, path: str) -> list[Tree]:
        parsed = documents.parse(text, path)
        if not parsed.broken:
            self._whole.add(path)
        for broken in parsed.broken:
            salvaged = placeholders.salvage(broken, path, self.diagnostics)
            if salvaged is None:
                self.workspace.report(broken.error)
                continue
            self.templates.add(path)
            if not salvaged:  # a condition may span documents, so none of them is sure to be there
                return []
            parsed.documents += salvaged
        return [kept for document in parsed.documents if (kept := sops.readable(document, self.diagnostics))]

    def text(self, path: str, named_at: Span | None, may_be_binary: bool = False) -> str | None:
        """The text of a file, or None and a diagnostic if it cannot be read."""
        read = self.workspace.content if may_be_binary else self.workspace.text
        try:
            text = read(path, named_at)
        except InputError as error:
            self.workspace.report(error)
            return None
        if reason := why_unavailable(text):
            self.diagnostics.blind_spot(Code.UNAVAILABLE, f"`{path}` {reason}", Span(path))
            return None
        return text

    def _report_unreadable(self, path: str) -> None:
        was_read = path in self.workspace.read_files
        try:
            if reason := why_unavailable(self.workspace.text(path)):
                self.diagnostics.blind_spot(Code.UNAVAILABLE, f"`{path}` {reason}", Span(path))
        except InputError as error:
            self.diagnostics.blind_spot(Code.INVALID_INPUT, error.message, error.span)
        if not was_read:
            self.workspace.pass_over(path)


def _has_rules(policy: Tree) -> bool:
    return any(items(policy, "spec", key) for key in ("ingress", "egress", "rules")) or bool(items(policy, "specs"))
