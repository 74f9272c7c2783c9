"""Follows Argo CD and Flux objects to what they deploy, which may be more such objects."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct, field

from analyzer.formats.kubernetes.builder import DeploymentBuilder, content
from analyzer.formats.kubernetes.gitops import application_sets, argo, flux
from analyzer.formats.kubernetes.gitops.context import OWN_CLUSTER, Context
from analyzer.formats.kubernetes.objects import Identity, identity
from analyzer.model.tree import Mapping

_READERS: dict[tuple[str, str], Callable[[Mapping, DeploymentBuilder, Context], Iterator[DeploymentBuilder]]] = {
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
    """`files` are those that something deploys, which are then no deployments of their own."""

    def __init__(self, context: Context) -> None:
        self.files: set[str] = set()
        self._context = context
        self._roots: list[_Root] = []
        self._count = 0

    @property
    def deployed(self) -> list[DeploymentBuilder]:
        return [bundle for root in self._roots for bundle in root.deployed]

    def start_at(self, bundles: list[DeploymentBuilder]) -> None:
        for bundle in bundles:
            self._context.learn(bundle)
        starts = [(tree, bundle) for bundle in bundles for tree in deployers(bundle)]
        # A release deploys no file, and is most likely deployed by one of the others.
        for tree, bundle in sorted(starts, key=lambda start: _is_release(start[0])):
            root = _Root(bundle.entry or tree.span.file)
            if root.file not in self.files:
                root.deployed = list(self._follow(tree, bundle))
                files = {file for each in root.deployed for file in each.files}
                self._roots.append(root)
                self.files |= files
                if any(each.file in files for each in self._roots[:-1]):
                    self._roots = [each for each in self._roots if each is root or each.file not in files]
                    self.files = {file for each in self.deployed for file in each.files}

    def _follow(self, start: Mapping, bundle: DeploymentBuilder) -> Iterator[DeploymentBuilder]:
        pending = deque([(start, bundle, 0)])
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
                pending += ((each, deployed, depth + 1) for each in deployers(deployed))
                yield deployed


def deployers(bundle: DeploymentBuilder) -> Iterable[Mapping]:
    return (tree for tree in bundle.objects if identity(tree)[:2] in _READERS)


def _is_release(tree: Mapping) -> bool:
    return identity(tree).kind == "HelmRelease"
