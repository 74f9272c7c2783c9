"""Organisations, folders, projects, and the resources in them."""

from __future__ import annotations

from analyzer.model.assumptions import Assumption, assume
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.spans import Span
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.cloud.lookup import shown
from analyzer.platforms.cloud.roles.directory import Directory
from analyzer.platforms.cloud.roles.model import Scope, attribute
from analyzer.platforms.cloud.roles.rows import ScopeKind

ORGANIZATION, FOLDER, PROJECT = "organization", "folder", "project"

_Scopes = list[tuple[Scope, Assumption | None]]


class Hierarchy:
    """Declares Google Cloud's scopes in the directory, and finds them by name."""

    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        folders = [
            directory.declare(root, folder, FOLDER, last_part(attribute(folder, "name")), None)
            for root, folder in directory.resources("google_folder")
        ]
        for folder in folders:
            if folder.resource and (parent := tf.text(folder.resource.get("parent"))):
                folder.put_in(self.container(folder.root, parent, FOLDER, folder.span))
        for root, resource in directory.resources("google_project"):
            self._declare_project(root, resource)
        # In the table's order, which has a dataset before the tables in it.
        for row in directory.table.scopes:
            for root, resource in directory.resources(*row.types):
                name = attribute(resource, row.name)
                directory.declare(root, resource, row.kind, name, self._outer(root, resource, row))

    def project_of(self, root: Root, resource: Resource) -> Scope:
        return self.container(root, attribute(resource, "project"), PROJECT, resource.span)

    def container(self, root: Root, name: SymbolicString, kind: str, span: Span) -> Scope:
        """The organisation, folder or project of a name such as `folders/12`. `kind` is that of a bare id."""
        if spelt := name.match(rf"(?:.*/)?({ORGANIZATION}|{FOLDER}|{PROJECT})s/([^/]+)"):
            kind, name = str(spelt[0]).lower(), spelt[1]
        if kind != PROJECT:
            return self._directory.refer(root, kind, name, None, span)
        numbered = (
            project for project in root.referenced(name, "google_project") if attribute(project, "number") == name
        )
        return self._directory.account(
            root, next((attribute(project, "project_id") for project in numbered), name), span
        )

    def named(self, root: Root, grant: Resource, row: ScopeKind, name: SymbolicString) -> _Scopes:
        """The resources of one row that a grant may be on."""
        if row.kind in (ORGANIZATION, FOLDER, PROJECT):
            return [(self.container(root, name, row.kind, grant.span), None)]
        in_name = name.match(r"projects/([^/]+)/.*")
        project_id = in_name[0] if in_name else tf.text(grant.get("project"))
        if declared := self._declared(root, row, name, project_id):
            return declared
        project = self.container(root, project_id or attribute(grant, "project"), PROJECT, grant.span)
        parent = None if row.is_global else project
        return [(self._directory.refer(root, row.kind, last_part(name), parent, grant.span), None)]

    def _declared(self, root: Root, row: ScopeKind, name: SymbolicString, project: SymbolicString | None) -> _Scopes:
        """The declared resources of a name. A reference, or else the project, tells namesakes apart."""
        matches = self._directory.resource_index.lookup.find(root, name, *row.types)
        scopes = [(self._directory.by_resource[match.resource], match.assumption) for match in matches]
        referred = root.referenced(name, *row.types)
        if len(meant := [scope for scope, _ in scopes if scope.resource in referred]) == 1:
            return [(meant[0], None)]
        if not project:
            return scopes
        kept = [(scope, assumption) for scope, assumption in scopes if self._may_lie_in(scope, project)]
        return [(kept[0][0], None)] if len(kept) == 1 < len(scopes) else kept

    def settle(self) -> None:
        """What these files put nowhere is in their organisation, and may be in a folder that they only refer to."""
        directory = self._directory
        referred = [scope for scope in directory.scopes if scope.kind in (ORGANIZATION, FOLDER) and not scope.resource]
        has_one_organization = len(directory.of_kind(ORGANIZATION)) == 1
        for project in directory.of_kind(PROJECT):
            for scope in referred:
                if _may_hold(scope, project):
                    assumption = assume(f"{directory.describe(project)} lies in {scope.kind} `{shown(scope.name)}`")
                    scope.inner[project] = None if scope.kind == ORGANIZATION and has_one_organization else assumption

    def _declare_project(self, root: Root, resource: Resource) -> None:
        project = self._directory.account(root, attribute(resource, "project_id"), resource.span)
        project.resource = resource
        self._directory.by_resource[resource] = project
        for argument, kind in (("folder_id", FOLDER), ("org_id", ORGANIZATION)):
            if (name := tf.text(resource.get(argument))) and name.pieces:
                project.put_in(self.container(root, name, kind, resource.span))

    def _outer(self, root: Root, resource: Resource, row: ScopeKind) -> Scope:
        if row.lies_in and (name := tf.text(resource.get(row.lies_in.argument))):
            return self.named(root, resource, self._directory.rows[row.lies_in.kind], name)[0][0]
        return self.project_of(root, resource)

    def _may_lie_in(self, scope: Scope, project: SymbolicString) -> bool:
        own = self._directory.account_of(scope)
        return not own or own.name.equals(project) is not Tristate.NO


def _may_hold(outer: Scope, project: Scope) -> bool:
    """Whether a project may lie in a folder or an organisation that it is not known to lie in."""
    *_, top = lineage = list(project.lineage())
    return outer not in lineage and top.kind != ORGANIZATION and not (top.resource and outer.kind == FOLDER)


def last_part(name: SymbolicString) -> SymbolicString:
    return name.split("/")[-1]
