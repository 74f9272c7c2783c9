"""What the readers of Argo CD and Flux objects share: finding a source here, and the objects that they refer to."""

from __future__ import annotations

from pathlib import PurePosixPath

from analyzer.files.workspace import join
from analyzer.formats.kubernetes.builder import DeploymentBuilder, ReadFrom
from analyzer.formats.kubernetes.objects import identity
from analyzer.formats.kubernetes.releases.request import ChartReference
from analyzer.formats.kubernetes.sources import Sources
from analyzer.formats.kubernetes.trees import decoded, entries, scalar, string
from analyzer.model.diagnostics import Code
from analyzer.model.remotes import FETCH_ADVICE, GitFolder, download_of, without_credentials
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.tree import Mapping, Tree
from analyzer.model.unread import Unread

# Argo CD's name for the cluster that it runs in.
OWN_CLUSTER = "in-cluster"


class GitOpsContext:
    """The objects that are known so far, and what the controllers have been seen to use.

    `folders` are those that a controller deploys from, and `destinations` the other clusters that one sends
    this repository's own files to.
    """

    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self.reader = sources.reader
        self.diagnostics = sources.reader.diagnostics
        self.folders: set[str] = set()
        self.destinations: set[str] = set()
        self.sends_remote_sources_elsewhere = False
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
        name = url.rstrip("/").removesuffix(".git").rpartition("/")[2]
        is_named_alike = not url or name.lower() == tree.name.lower()
        if relative == ".":  # every repository has a top, so here the name must agree
            return "." if is_named_alike else None
        if download_of(at.file) and not is_named_alike:  # another repository's files know nothing of our folders
            return None
        return self._below_any_top(relative, at.file) if relative else None

    def _below_any_top(self, relative: str, file: str) -> str | None:
        """A path below the top, or below a folder around `file`: the scanned repository may hold the deployed one."""
        tree = self.reader.workspace.tree
        for top in reversed(PurePosixPath(file).parents):
            place = join(str(top), relative)
            if place and (tree.is_folder(place) or tree.is_file(place)):
                return None if self.reader.is_absent_submodule(place) else place
        return None

    def download(self, remote: GitFolder | None, at: Span) -> str | None:
        return self.reader.workspace.downloaded(remote, at) if remote else None

    def git_chart(self, folder: str | None, path: str, remote: GitFolder | None, at: Span) -> ChartReference:
        """The chart at a `path` of a Git source. `folder` is where that path was located, if anywhere."""
        name = PurePosixPath(path).name or (PurePosixPath(without_credentials(remote.url)).stem if remote else "")
        is_here = folder is not None and self.sources.charts.is_chart(folder)
        return ChartReference(name=name, span=at, folder=folder if is_here else None, remote=remote)

    def not_here(self, tree: Mapping, at: Span, unread: Unread, remote: GitFolder | None) -> None:
        key = identity(tree)
        message = f"what {key.kind} `{key.name}` deploys is not in this repository, so it is not scanned"
        self.diagnostics.blind_spot(Code.UNREAD_DEPLOYMENT, f"{message}; {FETCH_ADVICE}" if remote else message, at)
        self.diagnostics.describe(at, unread)

    def deployed(
        self, deployment: DeploymentBuilder, tree: Mapping, holder: DeploymentBuilder, cluster: str
    ) -> DeploymentBuilder:
        """A source's objects as the deployment that `tree` asks for."""
        layout, key = self.reader.layout, identity(tree)
        markers = [*holder.markers, *layout.markers(deployment.name), *filter(None, [cluster]), *deployment.markers]
        is_ours = deployment.read_from is ReadFrom.REPOSITORY and not download_of(deployment.name)
        if cluster and is_ours:
            self.destinations.add(cluster)
        elif cluster and deployment.objects:
            self.sends_remote_sources_elsewhere = True
        self.folders.add(deployment.name)
        inherited = holder.cluster if holder.cluster != OWN_CLUSTER else None
        return replace(
            deployment,
            name=f"{key.kind} {key.name} ({deployment.name})",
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
