"""Organisations, folders, projects, and the resources in them."""

from __future__ import annotations

from analyzer.model.assumptions import Assumption, assume
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.spans import Span
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.cloud.lookup import shown
from analyzer.platforms.cloud.roles.directory import Directory
from analyzer.platforms.cloud.roles.model import Row, Scope, attribute

ORGANIZATION, FOLDER, PROJECT = "organization", "folder", "project"


class Hierarchy:
    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        folders = [
            directory.declare(root, each, FOLDER, last_part(attribute(each, "name")), None)
            for root, each in directory.resources("google_folder")
        ]
        for folder in folders:
            if folder.resource and (parent := tf.text(folder.resource.get("parent"))):
                folder.put_in(self.container(folder.root, parent, FOLDER, folder.span))
        for root, resource in directory.resources("google_project"):
            self._declare_project(root, resource)
        # In the table's order, which has a dataset before the tables in it.
        for row in directory.table["scopes"]:
            for root, resource in directory.resources(*row.get("types", ())):
                name = attribute(resource, row.get("name", "name"))
                directory.declare(root, resource, row["kind"], name, self._outer(root, resource, row))

    def project_of(self, root: Root, resource: Resource) -> Scope:
        return self.container(root, attribute(resource, "project"), PROJECT, resource.span)

    def container(self, root: Root, name: SymbolicString, kind: str, span: Span) -> Scope:
        """The organisation, folder or project of a name such as `folders/12`. `kind` is that of a bare id."""
        if spelt := name.match(rf"(?:.*/)?({ORGANIZATION}|{FOLDER}|{PROJECT})s/([^/]+)"):
            kind, name = str(spelt[0]).lower(), spelt[1]
        if kind != PROJECT:
            return self._directory.refer(root, kind, name, None, span)
        numbered = (each for each in root.referenced(name, "google_project") if attribute(each, "number") == name)
        return self._directory.account(root, next((attribute(each, "project_id") for each in numbered), name), span)

    def named(
        self, root: Root, grant: Resource, row: Row, name: SymbolicString
    ) -> list[tuple[Scope, Assumption | None]]:
        """The resources of one row that a grant may be on."""
        directory, kind = self._directory, row["kind"]
        if kind in (ORGANIZATION, FOLDER, PROJECT):
            return [(self.container(root, name, kind, grant.span), None)]
        found = [
            (directory.by_resource[match.resource], match.assumption)
            for match in directory.resource_index.lookup.find(root, name, *row["types"])
        ]
        referred = root.referenced(name, *row["types"])
        if len(meant := [scope for scope, _ in found if scope.resource in referred]) == 1:
            return [(meant[0], None)]
        given = name.match(r"projects/([^/]+)/.*") or (tf.text(grant.get("project")),)
        if given[0]:
            kept = [each for each in found if self._may_lie_in(each[0], given[0])]
            found = [(kept[0][0], None)] if len(kept) == 1 < len(found) else kept
        if found:
            return found
        project = self.container(root, given[0] or attribute(grant, "project"), PROJECT, grant.span)
        return [
            (directory.refer(root, kind, last_part(name), None if row.get("global") else project, grant.span), None)
        ]

    def settle(self) -> None:
        """What these files put nowhere is in their organisation, and may be in a folder that they only refer to."""
        directory = self._directory
        outer = [each for each in directory.scopes if each.kind in (ORGANIZATION, FOLDER) and not each.resource]
        for project in directory.of_kind(PROJECT):
            *_, top = lineage = list(project.lineage())
            for scope in outer:
                if scope not in lineage and top.kind != ORGANIZATION and not (top.resource and scope.kind == FOLDER):
                    is_sure = scope.kind == ORGANIZATION and len(directory.of_kind(ORGANIZATION)) == 1
                    assumption = assume(f"{directory.describe(project)} lies in {scope.kind} `{shown(scope.name)}`")
                    scope.inner[project] = None if is_sure else assumption

    def _declare_project(self, root: Root, resource: Resource) -> None:
        project = self._directory.account(root, attribute(resource, "project_id"), resource.span)
        project.resource = resource
        self._directory.by_resource[resource] = project
        for argument, kind in (("folder_id", FOLDER), ("org_id", ORGANIZATION)):
            if (name := tf.text(resource.get(argument))) and name.pieces:
                project.put_in(self.container(root, name, kind, resource.span))

    def _outer(self, root: Root, resource: Resource, row: Row) -> Scope:
        if "in" in row and (name := tf.text(resource.get(row["in"]["argument"]))):
            return self.named(root, resource, self._directory.rows[row["in"]["kind"]], name)[0][0]
        return self.project_of(root, resource)

    def _may_lie_in(self, scope: Scope, project: SymbolicString) -> bool:
        own = self._directory.account_of(scope)
        return not own or own.name.equals(project) is not Tristate.NO


def last_part(name: SymbolicString) -> SymbolicString:
    return name.split("/")[-1]
