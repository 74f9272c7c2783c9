"""What the readers of Argo CD and Flux objects share: finding a source here, and the objects that they refer to."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import PurePosixPath

from analyzer.files.workspace import join
from analyzer.formats.kubernetes.builder import DeploymentBuilder
from analyzer.formats.kubernetes.objects import identity
from analyzer.formats.kubernetes.sources import Sources
from analyzer.formats.kubernetes.trees import decoded, entries, scalar, string
from analyzer.model.diagnostics import Code
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.tree import Mapping, Tree
from analyzer.model.unread import Unread

# Argo CD's name for the cluster that it runs in.
OWN_CLUSTER = "in-cluster"


class GitOpsContext:
    """The objects that are known so far, and what the controllers have been seen to use.

    `folders` are those that a controller deploys from, and `destinations` the other clusters that one names.
    """

    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self.reader = sources.reader
        self.diagnostics = sources.reader.diagnostics
        self.folders: set[str] = set()
        self.destinations: set[str] = set()
        self._known: dict[str, dict[str, list[tuple[Mapping, DeploymentBuilder]]]] = {}

    def learn(self, deployment: DeploymentBuilder) -> None:
        for tree in deployment.objects:
            key = identity(tree)
            self._known.setdefault(key.kind, {}).setdefault(key.name, []).append((tree, deployment))

    def all_of(self, kind: str) -> list[Mapping]:
        return [tree for named in self._known.get(kind, {}).values() for tree, _ in named]

    def find(self, kind: str, name: str, namespace: str, holder: DeploymentBuilder) -> Mapping | None:
        """The object that one in `holder` refers to: from its own deployment, or else from the most like it."""
        found = [
            (tree, deployment)
            for tree, deployment in self._known.get(kind, {}).get(name, ())
            if (identity(tree).namespace or namespace) == namespace or not namespace
            if deployment.cluster in (None, holder.cluster) or holder.cluster is None
        ]

        def closeness(pair: tuple[Mapping, DeploymentBuilder]) -> tuple[int, ...]:
            return pair[1] is holder, pair[1].cluster == holder.cluster, len(set(pair[1].markers) & set(holder.markers))

        return max(found, key=closeness)[0] if found else None

    def locate(self, path: str, url: str, at: Span) -> str | None:
        """A path of a Git source, if it is here. Whether the URL is this repository's cannot be told, only guessed."""
        tree = self.reader.workspace.tree
        relative = join(".", path.lstrip("/"))
        if relative == ".":  # every repository has a top, so here the name must agree
            name = url.rstrip("/").removesuffix(".git").rpartition("/")[2]
            return "." if not url or name.lower() == tree.name.lower() else None
        return self._below_any_top(relative, at.file) if relative else None

    def _below_any_top(self, relative: str, file: str) -> str | None:
        """A path below the top, or below a folder around `file`: the scanned repository may hold the deployed one."""
        tree = self.reader.workspace.tree
        for top in reversed(PurePosixPath(file).parents):
            place = join(str(top), relative)
            if place and (tree.is_folder(place) or tree.is_file(place)):
                return None if self.reader.is_absent_submodule(place) else place
        return None

    def published_chart(self, name: str, at: Span, unread: Unread) -> str | None:
        """The chart here that a published one is presumably made from."""
        folder = self.sources.charts.named(name)
        if folder is None:
            message = f"the Helm chart `{name}` is not in this repository, so it is not scanned"
            self.diagnostics.blind_spot(
                Code.UNREAD_CHART, f"{message}; commit its rendering, or pipe it into `sandpath scan -`", at
            )
            self.diagnostics.describe(at, replace(unread, names=(*unread.names, name)))
        else:
            self.diagnostics.note(
                Code.ASSUMED, f"the published chart `{name}` is taken to be the one in `{folder}`", at
            )
        return folder

    def not_here(self, tree: Mapping, at: Span, unread: Unread) -> None:
        key = identity(tree)
        message = f"what {key.kind} `{key.name}` deploys is not in this repository, so it is not scanned"
        self.diagnostics.blind_spot(Code.UNREAD_DEPLOYMENT, message, at)
        self.diagnostics.describe(at, unread)

    def deployed(
        self,
        deployment: DeploymentBuilder,
        tree: Mapping,
        holder: DeploymentBuilder,
        cluster: str,
        files: Iterable[str] = (),
    ) -> DeploymentBuilder:
        """A source's objects as the deployment that `tree` asks for. `files` are its values files."""
        layout, key = self.reader.layout, identity(tree)
        markers = [*holder.markers, *layout.markers(deployment.name)]
        if cluster:
            markers.append(cluster)
            self.destinations.add(cluster)
        markers += [marker for file in files for marker in layout.values_markers(file)]
        self.folders.add(deployment.name)
        inherited = holder.cluster if holder.cluster != OWN_CLUSTER else None
        return replace(
            deployment,
            name=f"{key.kind} {key.name} ({deployment.name})",
            files=tuple(sorted({*deployment.files, *files})),
            markers=tuple(dict.fromkeys(markers)),
            cluster=cluster or inherited or layout.cluster(deployment.name) or OWN_CLUSTER,
        )


def data_of(tree: Mapping) -> dict[str, Tree] | None:
    """The values of a ConfigMap or a Secret, unless they are encrypted."""
    if "sops" in tree.entries:
        return None
    if string(tree, "kind") != "Secret":
        return entries(tree, "data")
    plain = {key: scalar(decoded(string(value)) or "", value.span) for key, value in entries(tree, "data").items()}
    return plain | entries(tree, "stringData")
