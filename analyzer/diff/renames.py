"""Says which nodes, deployments and files of a change's head are those of its base."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from analyzer.analysis import Analysis
from analyzer.model.nodes import Deployment, Node


def renamed(base: Analysis, head: Analysis) -> dict[str, str]:
    """The new ids of nodes that only moved. Ids start with the name of a project, which may be that of its folder."""

    def by_name(node: Node, _: Analysis) -> object:
        return node.kind, node.noun, posixpath.basename(node.name), node.names[1:]

    def by_name_and_text(node: Node, side: Analysis) -> object:
        files = [node.span.file] if node.span else node.deployment.files[:1] if node.deployment else ()
        return by_name(node, side), *(hash(side.workspace.peek(file)) for file in files)

    def by_cloud_name(node: Node, _: Analysis) -> object:
        """An address changes when a resource moves into a module."""
        is_terraform = node.deployment and node.deployment.format == "terraform"
        return (node.kind, node.noun, node.names[1:]) if is_terraform and node.names[1:] else node.id

    def grouped(
        side: Analysis, taken: set[str], likeness: Callable[[Node, Analysis], object]
    ) -> dict[object, set[str]]:
        groups: defaultdict[object, set[str]] = defaultdict(set)
        for node in side.graph.nodes:
            if node.id not in taken:
                groups[likeness(node, side)].add(node.id)
        return groups

    kept = {node.id for node in base.graph.nodes} & {node.id for node in head.graph.nodes}
    ids: dict[str, str] = {}
    for likeness in (by_name_and_text, by_name, by_cloud_name):
        come = grouped(head, kept.union(ids.values()), likeness)
        for like, olds in grouped(base, kept.union(ids), likeness).items():
            if len(news := come.get(like, ())) == len(olds):
                ids.update(zip(sorted(olds), sorted(news), strict=True))
    return ids


class Alternatives:
    """One id stands in every overlay and variant, but a path in `dev` does not make the same path in `prod` old."""

    def __init__(self, base: Sequence[Node], head: Sequence[Node], ids: dict[str, str]) -> None:
        self._before: defaultdict[str, set[Deployment]] = defaultdict(set)
        self._after: defaultdict[str, set[str]] = defaultdict(set)
        for node in base:
            if node.deployment:
                self._before[ids.get(node.id, node.id)].add(node.deployment)
        for node in head:
            self._after[node.id].add(deployment_of(node))
        self._known = {deployment_of(node) for node in base}

    def had(self, node: Node, names: set[str]) -> bool:
        """Whether the deployment of a node of the head descends from those of the base that are named."""
        now, before = node.deployment, self._before.get(node.id)
        if now is None or not before:
            return True
        vanished = [old for old in before if old.name not in self._after[node.id]]
        # Alternatives that a change makes alike become one deployment, which then stands for each of them.
        if any(old.name not in names and _is_merged_into(now, old, before) for old in vanished):
            return False
        if any(old.name == now.name for old in before):
            return now.name in names
        if vanished:
            return not names.isdisjoint(_nearest(now, vanished))
        return now.name not in self._known and _inherits(now, names, before)


def _is_merged_into(new: Deployment, old: Deployment, alternatives: set[Deployment]) -> bool:
    """Whether the new deployment has a file that, among the alternatives, only the old one had."""
    shared = set(old.files).intersection(new.files)
    return bool(shared.difference(*(other.files for other in alternatives if other is not old)))


def _nearest(new: Deployment, vanished: list[Deployment]) -> set[str]:
    """The names of the vanished deployments that share most files with the new one."""
    shared = {old.name: len(set(old.files).intersection(new.files)) for old in vanished}
    most = max(shared.values())
    return {name for name, files in shared.items() if files == most}


def _inherits(new: Deployment, names: set[str], alternatives: set[Deployment]) -> bool:
    """A new alternative inherits from those that it only adds files to, and has what all the others have."""
    named = [old for old in alternatives if old.name in names]
    return len(named) == len(alternatives) or any(set(old.files) <= set(new.files) for old in named)


def deployment_of(node: Node) -> str:
    return node.deployment.name if node.deployment else ""


def most_alike(text: str, files: Iterable[str], read: Callable[[str], str], name: str) -> str | None:
    """The file that shares at least half of all lines with a text, or fewer if it is called `name` too."""
    lines = set(text.splitlines())

    def likeness(file: str) -> float:
        others = set(read(file).splitlines())
        is_namesake = posixpath.basename(file) == posixpath.basename(name)
        return len(lines & others) / max(len(lines | others), 1) + 0.25 * is_namesake

    best = max(files, key=likeness, default=None)
    return best if best is not None and likeness(best) >= 0.5 else None
