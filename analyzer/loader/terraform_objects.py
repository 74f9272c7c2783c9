"""Puts the Kubernetes and Docker objects of Terraform roots beside those of manifests and Compose files."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, permutations

from analyzer.catalog import Catalog
from analyzer.formats import Format, Part
from analyzer.formats.kubernetes import ClaimedFiles
from analyzer.formats.kubernetes.kinds import Kinds
from analyzer.formats.kubernetes.layout import Layout
from analyzer.formats.kubernetes.releases.request import NamedRequest
from analyzer.formats.terraform.objects import docker
from analyzer.formats.terraform.objects.kubernetes import DeclaredObject, RootObjects
from analyzer.formats.terraform.roots import Applied
from analyzer.loader.helm_releases import Rendering
from analyzer.model.assumptions import Assumption
from analyzer.model.diagnostics import Code, Diagnostics
from analyzer.model.facts import Facts
from analyzer.model.facts.kubernetes import Cluster, Manifests
from analyzer.model.facts.terraform import Resource
from analyzer.model.inventory import Inventory
from analyzer.model.keys import Stable
from analyzer.model.nodes import Deployment, Kind
from analyzer.model.spans import Span
from analyzer.model.structs import replace

_MOST_VERSIONS = 4


def _read(parts: Sequence[Part], catalog: Catalog, facts: Facts) -> Iterator[object]:
    if applied := facts.of(Applied):
        objects = TerraformObjects(applied, catalog)
        yield objects
        yield from objects.projects
        yield from (ClaimedFiles(part, objects.consumed, tuple(objects.releases(part))) for part in parts)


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
    """What the roots deploy. `consumed` are the files that are not to be read as manifests of their own."""

    def __init__(self, roots: Sequence[Applied], catalog: Catalog) -> None:
        self._catalog = catalog
        self._kinds = catalog.view(Kinds)
        self._objects = {applied: RootObjects(applied, catalog) for applied in roots}
        self._declared = {applied: objects.declared() for applied, objects in self._objects.items()}
        self._docker = [containers for applied in roots for containers in docker.read(applied)]
        self._chart_files: defaultdict[Applied, set[str]] = defaultdict(set)
        self._renderings: dict[str, tuple[Applied, Rendering]] = {}
        for applied, objects in self._objects.items():
            for release in objects.releases():
                name = f"{release.by.address} #{len(self._renderings)}"
                self._renderings[name] = applied, Rendering(release, name)
        self.projects = [containers.project for containers in self._docker]
        self.consumed = frozenset(path for applied in roots for path in applied.consumed)

    def releases(self, part: Part) -> list[NamedRequest]:
        return [
            rendering.request
            for applied, rendering in self._renderings.values()
            if applied.files.workspace is part.workspace
        ]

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
                DeclaredObject(rendering.restored(resource), by, by.assumption) for resource in manifests.resources
            ]
            self._chart_files[applied].update(manifests.deployment.files)
            rendering.report_lost(applied.files.workspace.diagnostics)

    def manifests(self) -> list[Manifests]:
        """The Kubernetes deployments of all the roots."""
        by_folder: defaultdict[str, list[Applied]] = defaultdict(list)
        for applied in self._declared:
            by_folder[applied.root.folder].append(applied)
        return [manifests for environments in by_folder.values() for manifests in self._alternatives(environments)]

    def mark_alternatives(self, clusters: Sequence[Cluster]) -> None:
        """Keep the pods of one environment from the cloud resources of the other environments of their root."""
        for applied, cluster in self._placed(clusters, only_running=True):
            for alternative in list(applied.root.deployment.alternatives):
                if alternative.format == "terraform":
                    cluster.deployment.alternatives.add(alternative)
                    alternative.alternatives.add(cluster.deployment)

    def finish(self, clusters: Sequence[Cluster], inventory: Inventory) -> None:
        self._add_names(inventory)
        leaders = {applied.group: applied.root.deployment for applied in self._declared}
        pairs = [(applied.root.deployment, leaders[applied.group]) for applied in self._declared]
        pairs += [(applied.root.deployment, cluster.deployment) for applied, cluster in self._placed(clusters)]
        _share_environments(inventory.environments, pairs)

    def _alternatives(self, environments: list[Applied]) -> list[Manifests]:
        """The environments of one root as alternatives, also one that declares nothing where another does."""
        if not any(self._declared[applied] for applied in environments):
            return []
        versions = [manifests for applied in environments for manifests in self._manifests(applied)]
        for manifests, other in permutations(versions, 2):
            if other.cluster == manifests.cluster:
                manifests.deployment.alternatives.add(other.deployment)
        return versions

    def _manifests(self, applied: Applied) -> Iterator[Manifests]:
        root, layout = applied.root, Layout(self._catalog, applied.files.workspace.paths)
        variables = [path for path in root.deployment.files if ".tfvars" in path]
        markers = (*layout.markers(root.folder), *(word for path in variables for word in layout.values_markers(path)))
        files = tuple(sorted({*root.deployment.files, *applied.consumed, *self._chart_files[applied]}))
        for cluster, objects in self._by_cluster(applied, layout).items():
            own = tuple(dict.fromkeys([*markers, *filter(None, [cluster])]))
            for suffix, kept in self._versions(objects, applied):
                resources = (replace(declared.object, markers=own, assumption=declared.assumption) for declared in kept)
                yield Manifests(
                    Deployment(root.deployment.name + suffix, "terraform", files), tuple(resources), cluster
                )

    def _by_cluster(self, applied: Applied, layout: Layout) -> dict[str | None, list[DeclaredObject]]:
        if not self._declared[applied]:
            return {applied.choice.cluster if applied.choice else None: []}
        by_cluster: defaultdict[str | None, list[DeclaredObject]] = defaultdict(list)
        for declared in self._declared[applied]:
            cluster = self._objects[applied].cluster(declared.by.provider) or layout.cluster(applied.root.folder)
            by_cluster[cluster].append(declared)
        return by_cluster

    def _versions(self, objects: list[DeclaredObject], applied: Applied) -> Iterator[tuple[str, list[DeclaredObject]]]:
        """The objects, and then the objects without each policy that may not exist, since that must seal nothing."""
        yield "", objects
        conditional = {
            declared.assumption: declared
            for declared in objects
            if declared.assumption and declared.object.kind in self._kinds.restricting
        }
        for unmet in _ways_to_fail(list(conditional)):
            first = conditional[unmet[0]]
            message = f"`{first.by.address}` exists only if {unmet[0]}, so the cluster is scanned with and without it"
            applied.files.workspace.diagnostics.note(Code.ASSUMED, message, first.by.span)
            kept = [declared for declared in objects if not _depends_on(declared, unmet)]
            others = " and others" if len(unmet) > 1 else ""
            yield Stable(f" without {first.by.address}{others}"), kept

    def _placed(self, clusters: Sequence[Cluster], only_running: bool = False) -> list[tuple[Applied, Cluster]]:
        """Each root with the clusters that its objects are in."""
        owners = {
            declared.object.tree: applied
            for applied, objects in self._declared.items()
            for declared in objects
            if not only_running or declared.object.kind in self._kinds.running
        }
        pairs = ((owners.get(resource.tree), cluster) for cluster in clusters for resource in cluster.resources)
        return list(dict.fromkeys((applied, cluster) for applied, cluster in pairs if applied))

    def _add_names(self, inventory: Inventory) -> None:
        """Give each node the addresses of the Terraform resources that declare it."""
        by_place = self._resources_by_place()
        if not by_place:
            return
        for node in inventory.graph.nodes:
            resources = [resource for name in node.names for resource in by_place.get((node.span, name), ())]
            addresses = [name for resource in resources for name in resource.names if f"{resource.type}." in name]
            node.names = tuple(dict.fromkeys([*node.names, *addresses]))
            if addresses and node.kind is Kind.WORKLOAD and "${" in node.name:
                inventory.titles[node] = addresses[0]

    def _resources_by_place(self) -> dict[tuple[Span | None, str], list[Resource]]:
        """The resources by the span and the name of what they make. The instances of a block share the span."""
        resources: defaultdict[tuple[Span | None, str], list[Resource]] = defaultdict(list)
        for declared in chain.from_iterable(self._declared.values()):
            made = declared.object
            resources[made.span, "/".join(filter(None, [made.kind, made.namespace, made.name]))].append(declared.by)
        for containers in self._docker:
            for name, resource in containers.resources:
                resources[resource.span, name].append(resource)
        return resources


def _ways_to_fail(assumptions: list[Assumption]) -> list[list[Assumption]]:
    """The sets of assumptions to scan as unmet: each alone if they are few, and all together."""
    ways = [[assumption] for assumption in assumptions] if len(assumptions) <= _MOST_VERSIONS else []
    if len(assumptions) > 1:
        ways.append(assumptions)
    return ways


def _depends_on(declared: DeclaredObject, assumptions: list[Assumption]) -> bool:
    return bool(declared.assumption and any(map(declared.assumption.implies, assumptions)))


def _share_environments(environments: dict[Deployment, Deployment], pairs: list[tuple[Deployment, Deployment]]) -> None:
    """Put each pair in one environment: deployments that are applied together are handed the same variables."""
    for first, second in pairs:
        old, new = environments.get(first, first), environments.get(second, second)
        if old is not new:
            for deployment in [old, *environments]:
                if environments.get(deployment, deployment) is old:
                    environments[deployment] = new
