"""Follows Argo CD and Flux objects to what they deploy, which may be more such objects."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct, field

from analyzer.formats.kubernetes.builder import DeploymentBuilder, content, files_of
from analyzer.formats.kubernetes.gitops import application_sets, argo, flux
from analyzer.formats.kubernetes.gitops.context import OWN_CLUSTER, GitOpsContext
from analyzer.formats.kubernetes.objects import Identity, identity
from analyzer.model.tree import Mapping

_READERS: dict[tuple[str, str], Callable[[Mapping, DeploymentBuilder, GitOpsContext], Iterator[DeploymentBuilder]]] = {
    ("argoproj.io", "Application"): argo.application,
    ("argoproj.io", "ApplicationSet"): application_sets.application_set,
    ("kustomize.toolkit.fluxcd.io", "Kustomization"): flux.kustomization,
    ("helm.toolkit.fluxcd.io", "HelmRelease"): flux.helm_release,
}
_MOST_DEPLOYMENTS = 5000
_MOST_DEPTH = 10


class _Root(Struct):
    """An object that nothing known deploys. If another turns out to deploy its `file`, that one speaks for it."""

    file: str
    deployed: list[DeploymentBuilder] = field(default_factory=list)


class Walk:
    """All that GitOps objects deploy. Its `files` are then no deployments of their own."""

    def __init__(self, context: GitOpsContext) -> None:
        self.files: set[str] = set()
        self._context = context
        self._roots: list[_Root] = []
        self._count = 0

    @property
    def deployed(self) -> list[DeploymentBuilder]:
        return [deployment for root in self._roots for deployment in root.deployed]

    def start_at(self, deployments: list[DeploymentBuilder]) -> None:
        for deployment in deployments:
            self._context.learn(deployment)
        starts = [(tree, deployment) for deployment in deployments for tree in deployers(deployment)]
        # A release deploys no file, and is most likely deployed by one of the others.
        for tree, deployment in sorted(starts, key=lambda start: _is_release(start[0])):
            root = _Root(deployment.entry or tree.span.file)
            if root.file not in self.files:
                root.deployed = list(self._follow(tree, deployment))
                self._add(root)

    def _add(self, new: _Root) -> None:
        """Add a root, in the place of the earlier ones whose file it deploys."""
        files = files_of(new.deployed)
        kept = [root for root in self._roots if root.file not in files]
        replaces_any = len(kept) < len(self._roots)
        self._roots = [*kept, new]
        if replaces_any:
            self.files = files_of(self.deployed)
        else:
            self.files |= files

    def _follow(self, start: Mapping, deployment: DeploymentBuilder) -> Iterator[DeploymentBuilder]:
        pending = deque([(start, deployment, 0)])
        seen: dict[tuple[str, Identity], list[object]] = {}
        while pending:
            tree, holder, depth = pending.popleft()
            known = seen.setdefault((holder.cluster or OWN_CLUSTER, identity(tree)), [])
            if content(tree) in known:  # it deploys itself, as Flux's own Kustomization does
                continue
            known.append(content(tree))
            for deployed in _READERS[identity(tree)[:2]](tree, holder, self._context):
                self._count += 1
                if depth > _MOST_DEPTH or self._count > _MOST_DEPLOYMENTS:
                    message = f"Argo CD and Flux objects deploy each other more than {_MOST_DEPTH} deep"
                    self._context.diagnostics.error(f"{message}, or over {_MOST_DEPLOYMENTS:,} times", start.span)
                    return
                self._context.learn(deployed)
                pending += ((deployer, deployed, depth + 1) for deployer in deployers(deployed))
                yield deployed


def deployers(deployment: DeploymentBuilder) -> Iterable[Mapping]:
    return (tree for tree in deployment.objects if identity(tree)[:2] in _READERS)


def _is_release(tree: Mapping) -> bool:
    return identity(tree).kind == "HelmRelease"
