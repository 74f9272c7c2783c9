"""Puts the Kubernetes and Docker objects of Terraform roots beside those of manifests and Compose files."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from analyzer.catalog import Catalog
from analyzer.formats import Format, Part
from analyzer.formats.kubernetes import Claim
from analyzer.formats.kubernetes.entries import KubernetesChoice
from analyzer.formats.kubernetes.kinds import Kinds
from analyzer.formats.kubernetes.layout import Layout
from analyzer.formats.terraform.objects import docker
from analyzer.formats.terraform.objects.kubernetes import DeclaredObject, RootObjects
from analyzer.formats.terraform.roots import Applied
from analyzer.loader.helm_releases import Rendering
from analyzer.model.diagnostics import Code, Diagnostics
from analyzer.model.facts import Facts
from analyzer.model.facts.kubernetes import Cluster, Manifests
from analyzer.model.facts.terraform import Resource
from analyzer.model.inventory import Inventory
from analyzer.model.keys import Stable
from analyzer.model.nodes import Deployment
from analyzer.model.spans import Span
from analyzer.model.structs import replace

_MOST_VERSIONS = 4


def _read(parts: Sequence[Part], catalog: Catalog, facts: Facts) -> Iterator[object]:
    if applied := facts.of(Applied):
        objects = TerraformObjects(applied, catalog)
        yield objects
        yield from objects.projects
        yield from (Claim(part, objects.consumed, tuple(objects.charts(part))) for part in parts)


FORMAT = Format(_read)


def add_manifests(facts: Facts, diagnostics: Diagnostics) -> None:
    """Gives each root one set of manifests: its own objects, and the charts that were rendered for it."""
    for objects in facts.of(TerraformObjects):
        facts.add(objects.adopt_releases(facts.take(Manifests)))
        facts.add(objects.manifests())


def part_environments(facts: Facts, diagnostics: Diagnostics) -> None:
    for objects in facts.of(TerraformObjects):
        objects.mark_alternatives(facts.of(Cluster))


def tie_to_roots(facts: Facts, inventory: Inventory, catalog: Catalog, diagnostics: Diagnostics) -> None:
    """Gives the nodes that Terraform deploys their addresses as names, and puts them in their root's environment."""
    for objects in facts.of(TerraformObjects):
        objects.finish(facts.of(Cluster), inventory)


class TerraformObjects:
    """`consumed` are the files that are not to be read as manifests of their own."""

    def __init__(self, applied: Sequence[Applied], catalog: Catalog) -> None:
        self._catalog = catalog
        self._kinds = catalog.view(Kinds)
        self._objects = {each: RootObjects(each, catalog) for each in applied}
        self._declared = {each: objects.declared() for each, objects in self._objects.items()}
        self._docker = [found for each in applied for found in docker.read(each)]
        self._chart_files: defaultdict[Applied, set[str]] = defaultdict(set)
        self._renderings: dict[str, tuple[Applied, Rendering]] = {}
        for each, objects in self._objects.items():
            for release in objects.releases():
                name = f"{release.by.address} #{len(self._renderings)}"
                self._renderings[name] = each, Rendering(release, name)
        self.projects = [each.project for each in self._docker]
        self.consumed = frozenset(path for each in applied for path in each.consumed)

    def charts(self, part: Part) -> list[KubernetesChoice]:
        return [each.choice for applied, each in self._renderings.values() if applied.files.workspace is part.workspace]

    def adopt_releases(self, found: list[Manifests]) -> Iterator[Manifests]:
        """Takes what was rendered for the roots, and gives back the rest."""
        for manifests in found:
            (name,) = manifests.deployment.origins
            if name not in self._renderings:
                yield manifests
                continue
            applied, rendering = self._renderings[name]
            by = rendering.release.by
            self._declared[applied] += [
                DeclaredObject(rendering.restored(each), by, by.assumption) for each in manifests.resources
            ]
            self._chart_files[applied].update(manifests.deployment.files)
            rendering.report_lost(applied.files.workspace.diagnostics)

    def manifests(self) -> list[Manifests]:
        """A root's environments are alternatives, also one that declares nothing where another declares something."""
        by_folder: defaultdict[str, list[Applied]] = defaultdict(list)
        for applied in self._declared:
            by_folder[applied.root.folder].append(applied)
        found: list[Manifests] = []
        for environments in by_folder.values():
            if any(self._declared[each] for each in environments):
                made = [manifests for each in environments for manifests in self._manifests(each)]
                for one in made:
                    alternatives = (other for other in made if other is not one and other.cluster == one.cluster)
                    one.deployment.alternatives.update(other.deployment for other in alternatives)
                found += made
        return found

    def mark_alternatives(self, clusters: Sequence[Cluster]) -> None:
        """A pod of one environment never meets the cloud resources of another environment of its root."""
        for applied, cluster in self._placed(clusters, only_running=True):
            for alternative in [each for each in applied.root.deployment.alternatives if each.format == "terraform"]:
                cluster.deployment.alternatives.add(alternative)
                alternative.alternatives.add(cluster.deployment)

    def finish(self, clusters: Sequence[Cluster], inventory: Inventory) -> None:
        self._add_names(inventory)
        leaders = {applied.group: applied.root.deployment for applied in self._declared}
        pairs = [(applied.root.deployment, leaders[applied.group]) for applied in self._declared]
        pairs += [(applied.root.deployment, cluster.deployment) for applied, cluster in self._placed(clusters)]
        _share_environments(inventory.environments, pairs)

    def _manifests(self, applied: Applied) -> Iterator[Manifests]:
        root, layout = applied.root, Layout(self._catalog, applied.files.workspace.paths)
        variables = [path for path in root.deployment.files if ".tfvars" in path]
        markers = (*layout.markers(root.folder), *(word for path in variables for word in layout.values_markers(path)))
        files = tuple(sorted({*root.deployment.files, *applied.consumed, *self._chart_files[applied]}))
        by_cluster: defaultdict[str | None, list[DeclaredObject]] = defaultdict(list)
        for each in self._declared[applied]:
            by_cluster[self._objects[applied].cluster(each.by.provider) or layout.cluster(root.folder)].append(each)
        chosen = applied.choice.cluster if applied.choice else None
        for cluster, declared in (by_cluster or {chosen: []}).items():
            for suffix, kept in self._versions(declared, applied):
                own = tuple(dict.fromkeys([*markers, *filter(None, [cluster])]))
                resources = tuple(replace(each.object, markers=own, assumption=each.assumption) for each in kept)
                yield Manifests(Deployment(root.deployment.name + suffix, "terraform", files), resources, cluster)

    def _versions(self, declared: list[DeclaredObject], applied: Applied) -> Iterator[tuple[str, list[DeclaredObject]]]:
        """A policy that may not exist must not seal anything, so the objects are also read without it."""
        yield "", declared
        doubtful = {
            each.assumption: each
            for each in declared
            if each.assumption and each.object.kind in self._kinds.restricting
        }
        ways = [[each] for each in doubtful] if len(doubtful) <= _MOST_VERSIONS else []
        for unmet in ways + ([list(doubtful)] if len(doubtful) > 1 else []):
            first = doubtful[unmet[0]]
            message = f"`{first.by.address}` exists only if {unmet[0]}, so the cluster is scanned with and without it"
            applied.files.workspace.diagnostics.note(Code.ASSUMED, message, first.by.span)
            kept = [each for each in declared if not (each.assumption and any(map(each.assumption.implies, unmet)))]
            yield Stable(f" without {first.by.address}{' and others' * bool(unmet[1:])}"), kept

    def _placed(self, clusters: Sequence[Cluster], only_running: bool = False) -> list[tuple[Applied, Cluster]]:
        """Each root with the clusters that its objects are in."""
        owners = {
            each.object.tree: applied
            for applied, declared in self._declared.items()
            for each in declared
            if not only_running or each.object.kind in self._kinds.running
        }
        found = ((owners.get(each.tree), cluster) for cluster in clusters for each in cluster.resources)
        return list(dict.fromkeys((applied, cluster) for applied, cluster in found if applied))

    def _add_names(self, inventory: Inventory) -> None:
        """A node is known by its place and its name, since the instances of a block share the first."""
        resources: defaultdict[tuple[Span | None, str], list[Resource]] = defaultdict(list)
        for each in (each for declared in self._declared.values() for each in declared):
            made = each.object
            resources[made.span, "/".join(filter(None, [made.kind, made.namespace, made.name]))].append(each.by)
        for name, resource in (pair for found in self._docker for pair in found.resources):
            resources[resource.span, name].append(resource)
        for node in inventory.graph.nodes if resources else ():
            found = [resource for name in node.names for resource in resources.get((node.span, name), ())]
            addresses = [name for resource in found for name in resource.names if f"{resource.type}." in name]
            node.names = tuple(dict.fromkeys([*node.names, *addresses]))


def _share_environments(environments: dict[Deployment, Deployment], pairs: list[tuple[Deployment, Deployment]]) -> None:
    """Deployments that are applied together are handed the same variables."""
    for one, other in pairs:
        old, new = environments.get(one, one), environments.get(other, other)
        if old is not new:
            environments.update({each: new for each in [old, *environments] if environments.get(each, each) is old})
