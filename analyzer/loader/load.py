"""Everything that the files of a scan declare, from every repository and format, ready for the platforms."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec import Struct

from analyzer.catalog import Catalog
from analyzer.files.multi_root import mounted
from analyzer.files.workspace import Workspace
from analyzer.formats.compose import projects as compose
from analyzer.formats.kubernetes import entry as kubernetes
from analyzer.formats.kubernetes import unread
from analyzer.formats.terraform import roots
from analyzer.formats.terraform.plan.discovery import find_plans
from analyzer.loader import clusters, docker_hosts, stray_labels
from analyzer.loader.repository import Part, Repository
from analyzer.loader.terraform_objects import TerraformObjects
from analyzer.model.facts.docker import Project
from analyzer.model.facts.kubernetes import Cluster, Manifests
from analyzer.model.inventory import Inventory
from analyzer.model.nodes import Deployment
from analyzer.model.structs import replace

if TYPE_CHECKING:
    from analyzer.loader.terraform_objects import TerraformObjects
    from analyzer.model.facts.terraform import Root

_TERRAFORM_ENDINGS = (".tf", ".tf.json", ".tofu", ".tofu.json", "terragrunt.hcl", "terragrunt.stack.hcl", ".hcl.json")


class Declared(Struct, frozen=True):
    projects: list[Project]
    clusters: list[Cluster]
    roots: list[Root]
    _terraform: TerraformObjects | None
    _workspace: Workspace

    @property
    def deployments(self) -> list[Deployment]:
        everything: list[Project | Cluster | Root] = [*self.projects, *self.clusters, *self.roots]
        return list(dict.fromkeys(each.deployment for each in everything))

    def finish(self, inventory: Inventory) -> None:
        """Once the platforms have made their nodes, tie Terraform's to their roots, and check the zone labels."""
        if self._terraform:
            self._terraform.finish(self.clusters, inventory)
        stray_labels.report(self.projects, self.clusters, self.roots, inventory.graph.nodes, self._workspace)


def read(repository: Repository) -> Declared:
    """Terraform goes first, since it decides which manifests and charts are its own."""
    catalog, terraform = repository.catalog, _terraform(repository)
    projects: list[Project] = []
    manifests: list[Manifests] = []
    for part in repository.parts:
        if part.options.compose_files or not repository.options.compose_files:
            projects += compose.read(part.workspace, part.options, catalog)
        if part.mount:
            _report_submodules(part, catalog)
        if terraform is None:
            manifests += kubernetes.read(part.workspace, part.options, catalog)
            continue
        options = replace(part.options, kubernetes=(*part.options.kubernetes, *terraform.charts(part)))
        workspace = repository.without(part, terraform.consumed)
        manifests += terraform.adopt_releases(kubernetes.read(workspace, options, catalog))
    if terraform:
        projects += terraform.projects
        manifests += terraform.manifests()
    formed = clusters.form(manifests, repository.workspace.diagnostics)
    if terraform:
        terraform.mark_rivals(formed)
    return Declared(
        docker_hosts.parted(projects), formed, terraform.roots if terraform else [], terraform, repository.workspace
    )


def _report_submodules(part: Part, catalog: Catalog) -> None:
    """A repository lists them at its own top, which among several is not the top of the scan."""
    empty = unread.empty_submodules(Workspace(part.tree))
    places = {mounted(part.mount, path): at._replace(file=mounted(part.mount, at.file)) for path, at in empty.items()}
    unread.report(part.workspace, catalog, places, lambda _: True)


def _terraform(repository: Repository) -> TerraformObjects | None:
    workspace = repository.workspace
    if not (repository.options.terraform or workspace.candidates(*_TERRAFORM_ENDINGS) or find_plans(workspace)):
        return None
    applied = roots.read_all([(part.workspace, part.options) for part in repository.parts], repository.catalog)
    return TerraformObjects(applied, repository.catalog)
