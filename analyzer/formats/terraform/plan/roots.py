"""Reads each plan or state of a workspace as a root, and as an alternative to the root that it was made from."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from analyzer.catalog import Catalog
from analyzer.files.workspace import Workspace, folder_of
from analyzer.formats.terraform import budget
from analyzer.formats.terraform.cells import Cells
from analyzer.formats.terraform.expressions import Scope
from analyzer.formats.terraform.functions.registry import Files
from analyzer.formats.terraform.plan import document
from analyzer.formats.terraform.plan.discovery import find_plans
from analyzer.formats.terraform.plan.document import Document
from analyzer.formats.terraform.plan.instances import Instances
from analyzer.formats.terraform.providers import ProviderConfig
from analyzer.model.diagnostics import Code, InputError
from analyzer.model.facts.terraform import Provider, Root
from analyzer.model.nodes import Deployment


def read_plans(workspace: Workspace, catalog: Catalog, configured: Iterable[Root]) -> list[Root]:
    """The plans and states of a workspace, as roots. `configured` are those that were read from Terraform files."""
    paths = find_plans(workspace)
    known = _Known(configured if paths else ())
    roots = []
    for path in paths:
        try:
            if parsed := document.parse(workspace.text(path), path):
                alternatives = known.alike(
                    folder_of(path), [entry.address for entry in parsed.entries if not entry.is_data]
                )
                # Alternatives share a scope, so that one thing has one id in them all.
                scope = alternatives[0].scope if alternatives else folder_of(path)
                root = _root(parsed, scope, workspace, catalog)
                for alternative in alternatives:
                    alternative.deployment.alternatives.add(root.deployment)
                    root.deployment.alternatives.add(alternative.deployment)
                known.add(root)
                roots.append(root)
        except InputError as error:
            workspace.report(error)
        # A plan spells out every secret, often on one line, so no report may quote it.
        workspace.never_quoted.add(path)
    return roots


def _root(parsed: Document, name: str, workspace: Workspace, catalog: Catalog) -> Root:
    path, spending = parsed.span.file, budget.StepBudget()
    folder = folder_of(path)
    if parsed.is_incomplete:
        message = "this plan failed or covers only some resources, so the rest are not analysed"
        workspace.diagnostics.blind_spot(Code.UNREAD_DEPLOYMENT, message, parsed.span)
    scope = Scope(
        module=None,
        cells=Cells(workspace.diagnostics, spending, path),
        files=Files(workspace, folder, {}),
        place=lambda span: span,
    )
    providers: dict[ProviderConfig, Provider] = {}
    with budget.metered(spending):
        instances = Instances(parsed, name, scope, catalog).all.values()
        resources = tuple(instance.fact(providers, spending) for instance in instances)
    return Root(
        deployment=Deployment(path, "terraform", (path,)),
        scope=name,
        folder=folder,
        resources=resources,
        providers=tuple(providers.values()),
    )


class _Known:
    """The roots so far, by the blocks that they declare."""

    def __init__(self, roots: Iterable[Root]) -> None:
        self._declaring: defaultdict[str, list[Root]] = defaultdict(list)
        for root in roots:
            self.add(root)

    def add(self, root: Root) -> None:
        for block in _blocks(resource.address for resource in root.resources if not resource.is_data):
            self._declaring[block].append(root)
        for block in _blocks(call.address for call in root.missing_modules):
            self._declaring[block].append(root)

    def alike(self, folder: str, addresses: list[str]) -> list[Root]:
        """The roots in the same folder that declare any of these resources; failing that, any that declare most."""
        blocks = _blocks(addresses)
        shared = Counter(root for block in blocks for root in self._declaring.get(block, ()))
        beside = [root for root in shared if root.folder == folder]
        return beside or [root for root, count in shared.items() if 2 * count > len(blocks)]


def _blocks(addresses: Iterable[str]) -> list[str]:
    """The blocks of the root module. What a summary puts inside a module call differs from the real thing."""
    return sorted({match[0] for address in addresses if (match := re.match(r"[^.]+\.[^.\[]+", address))})
