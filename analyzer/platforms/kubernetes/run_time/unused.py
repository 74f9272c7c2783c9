"""The policies and service accounts that no pod uses, and that are made for sandboxes created at run time."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from functools import cache

from analyzer.catalog import words
from analyzer.catalog.run_time import RunTimeSigns
from analyzer.catalog.sandboxes import phrase_in
from analyzer.model.diagnostics import Code
from analyzer.model.facts.kubernetes import Resource
from analyzer.model.nodes import Node
from analyzer.model.spans import Span
from analyzer.model.tree import Mapping, Scalar, Sequence, Tree
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.kubernetes.accounts import Accounts
from analyzer.platforms.kubernetes.network.classes import PodIndex
from analyzer.platforms.kubernetes.network.conventions import conventions
from analyzer.platforms.kubernetes.network.declared import namespace_labels, read_declared
from analyzer.platforms.kubernetes.network.policy import NAMESPACE_NAME, Pods, picks_pods
from analyzer.platforms.kubernetes.objects import Key, Objects
from analyzer.platforms.kubernetes.pod import Endpoint
from analyzer.platforms.kubernetes.rbac.authorizer import ACCOUNT_PREFIX, Authorizer
from analyzer.platforms.kubernetes.run_time.launchers import Launcher
from analyzer.platforms.kubernetes.run_time.sketches import Sketch
from analyzer.platforms.kubernetes.workloads import Workload

# Labels that say who deploys a pod, and not what it is.
_OF_DEPLOYER = ("managed-by", "created-by", "part-of", "instance", "release", "heritage", "chart")
_DESCRIBE = "describe them under `run_time_sandboxes` in sandpath.yaml"


class Unused:
    """Sketches the pods that a cluster's unused policies and accounts are made for."""

    def __init__(self, objects: Objects, workloads: list[Workload], launchers: list[Launcher]) -> None:
        self._objects = objects
        self._workloads = workloads
        self._launchers = launchers
        self._signs = objects.catalog.view(RunTimeSigns)

    def accounts(self, authorizer: Authorizer) -> Iterator[Sketch]:
        used = {(workload.namespace, str(workload.account)) for workload in self._workloads}
        for (namespace, name), span in dict(self._entitled(authorizer)).items():
            if (namespace, name) in used or name == "default" or self._signs.is_of_something_else(name):
                continue
            if self._are_sandboxes([name], namespace):
                declared = self._objects.find("", "ServiceAccount", namespace, name)
                yield Sketch(
                    names=(name,),
                    namespace=namespace,
                    span=declared.span if declared else span,
                    sources=(f"service account `{name}`, which no pod uses",),
                    account=name,
                    markers=self._objects.cluster.markers_of(declared.resource) if declared else (),
                )

    def _entitled(self, authorizer: Authorizer) -> Iterator[tuple[Key, Span]]:
        """The accounts that a binding names, or that stand for an identity in a cloud."""
        for binding in authorizer.bindings:
            subject = binding.subject.name.literal or ""
            if subject.startswith(ACCOUNT_PREFIX) and subject.count(":") == 3:
                namespace, name = subject.split(":")[2:]
                yield (namespace, name), binding.span
        for root in self._objects.of_kind("", "ServiceAccount"):
            if self._objects.table.account_annotations.match_any(root.at("metadata.annotations").entries()):
                yield (root.resource.namespace, root.resource.name), root.span

    def policies(self, explained: Container[str]) -> Iterator[Sketch]:
        """The pods of policies outside the namespaces whose sandboxes are `explained` otherwise."""
        declared = read_declared(self._objects, self._objects.catalog.view(conventions))
        index = cache(lambda: PodIndex([_as_selected(workload) for workload in self._workloads], declared))
        for policy in declared.policies:
            subject = policy.subject
            if not isinstance(subject, Pods) or not picks_pods(subject):
                continue
            sketch = self._selected_by(subject, policy.resource)
            if sketch and sketch.namespace not in explained and not index().seen(subject):
                labels = {**sketch.labels, **namespace_labels(declared.namespaces, sketch.namespace)}
                if subject.matches(labels) is Tristate.YES:
                    yield sketch

    def _selected_by(self, subject: Pods, policy: Resource) -> Sketch | None:
        """A pod with the labels that a selector asks for, if they or the policy's name speak of sandboxes."""
        signs, wanted = self._signs, self._wanted_labels(subject)
        namespace = policy.namespace or str(wanted.get(NAMESPACE_NAME, ""))
        labels = {key: value for key, value in wanted.items() if ":" not in key}
        values = [str(value) for key, value in labels.items() if not key.endswith(_OF_DEPLOYER)]
        if not namespace or any(map(signs.is_of_something_else, values)):
            return None
        keys = [key for key, value in labels.items() if str(value) != "false" and key != "sandpath-zone"]
        if not self._are_sandboxes([self._subject_in(policy.name), *values, *keys], namespace):
            return None
        return Sketch(
            names=tuple(dict.fromkeys((policy.name, *filter(signs.suggests_sandbox, values)))),
            namespace=namespace,
            span=policy.span,
            sources=(f"{policy.kind} `{policy.name}`, which selects no pod",),
            labels=labels,
            markers=self._objects.cluster.markers_of(policy),
        )

    def _subject_in(self, name: str) -> str:
        """What a policy's name says of the pods that it selects. Those of `allow-from-sandbox` are no sandboxes."""
        subject = name.partition("from")[0]
        return "" if self._signs.has_other_word(subject.partition("-to-")[0]) else subject

    def _wanted_labels(self, subject: Pods) -> dict[str, SymbolicString]:
        """Labels that meet a selector. Of several values that do, the one that speaks most of sandboxes is taken."""

        def strength(value: SymbolicString) -> tuple[bool, bool]:
            return self._signs.says_sandbox(str(value)), self._signs.suggests_sandbox(str(value))

        return {
            wanted.key: max(wanted.values, key=strength, default=SymbolicString())
            for wanted in subject.selector.requirements
            if wanted.operator in ("In", "Exists")
        }

    def _are_sandboxes(self, names: list[str], namespace: str) -> bool:
        """A name that only suggests a sandbox counts where a launcher is seen that would create such pods."""
        if any(map(self._signs.says_sandbox, names)) or self._is_sandbox_namespace(namespace):
            return True
        return any(map(self._signs.suggests_sandbox, names)) and any(
            namespace in launcher.scopes or namespace == launcher.workload.namespace for launcher in self._launchers
        )

    def _is_sandbox_namespace(self, name: str) -> bool:
        declared = self._objects.namespaces.get(name)
        return declared is not None and declared.labels.get("sandpath-zone") == "sandbox"


def _as_selected(workload: Workload) -> Endpoint:
    """As much of a workload's pods as a selector sees."""
    return Endpoint(workload.node, workload.root.resource, workload.labels, str(workload.account), ports=(), hosts=())


def report(objects: Objects, accounts: Accounts, unused_policies: Iterable[Resource]) -> None:
    """Reports each policy and service account that seems made for sandboxes, and from which no pod was built."""
    for policy in unused_policies:
        namespace = objects.namespace(policy.namespace) if policy.namespace else None
        if _is_for_sandboxes(objects, [policy.name, *_selector_texts(policy)], namespace):
            objects.diagnostics.blind_spot(
                Code.RUN_TIME_SANDBOX,
                f"{policy.kind} `{policy.name}` selects no pod in these files and seems made for sandbox pods created "
                f"at run time; {_DESCRIBE}",
                policy.span,
            )
    for account in accounts.all.values():
        node = account.node
        if account.declared and account not in accounts.users and _is_for_sandboxes(objects, [node.name], node.parent):
            objects.diagnostics.blind_spot(
                Code.RUN_TIME_SANDBOX,
                f"no pod in these files runs as {node}, which seems made for sandbox pods created at run time; "
                f"{_DESCRIBE}, or check what it may do with `--sandbox {node.names[-1]}`",
                account.span,
            )


def _is_for_sandboxes(objects: Objects, texts: list[str], namespace: Node | None) -> bool:
    said = {word for text in texts for word in words(text)}
    if any(phrase_in(objects.table.sure_run_time_words, text) for text in texts):
        return True
    if not said.isdisjoint(objects.table.not_run_time_words):
        return False
    if namespace and namespace.labels.get("sandpath-zone") == "sandbox":
        return True
    return not said.union(words(namespace.name) if namespace else ()).isdisjoint(objects.table.run_time_words)


def _selector_texts(policy: Resource) -> Iterator[str]:
    """The keys and values by which a policy of any kind selects its pods."""
    several = policy.tree.entries.get("specs")
    for spec in (policy.tree.entries.get("spec"), *(several.items if isinstance(several, Sequence) else ())):
        for key, tree in spec.entries.items() if isinstance(spec, Mapping) else ():
            if key.lower().endswith("selector") or key == "subject":
                yield from _texts(tree)


def _texts(tree: Tree) -> Iterator[str]:
    if isinstance(tree, Scalar):
        yield str(tree.value)
    elif isinstance(tree, Sequence):
        for item in tree.items:
            yield from _texts(item)
    else:
        for key, value in tree.entries.items():
            yield key
            yield from _texts(value)
