"""Sandbox pods that no file shows: the workloads that start them, and the policies and accounts made for them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from analyzer.catalog import words
from analyzer.catalog.sandboxes import Signals
from analyzer.model.diagnostics import Code
from analyzer.model.facts.kubernetes import Resource
from analyzer.model.nodes import Node
from analyzer.model.tree import Mapping, Scalar, Sequence, Tree
from analyzer.model.values import Tristate
from analyzer.platforms.kubernetes.accounts import Accounts
from analyzer.platforms.kubernetes.kinds import workload_kinds
from analyzer.platforms.kubernetes.objects import Objects
from analyzer.platforms.kubernetes.rbac.authorizer import Authorizer, Subject
from analyzer.platforms.kubernetes.workloads import Workload


def starts_sandboxes(objects: Objects, authorizer: Authorizer, workload: Workload) -> bool:
    """Whether a workload such as `sandbox-manager` is the control plane, by its right to create pods."""
    said = words(workload.name)
    if not said or said[-1] not in objects.table.control_plane_endings or workload.runtime:
        return False
    if objects.catalog.view(Signals).strong_word(workload.name) is None:
        return False
    return any(
        grant.rule.covers("create", kind.group, kind.plural) is Tristate.YES
        for grant in authorizer.grants(Subject.account(workload.namespace, workload.account))
        for kind in objects.catalog.view(workload_kinds).values()
    )


def report(objects: Objects, accounts: Accounts, unused_policies: Iterable[Resource]) -> None:
    """Reports each policy and service account that no pod uses, and that seems made for sandboxes."""
    for policy in unused_policies:
        namespace = objects.namespace(policy.namespace) if policy.namespace else None
        if _is_for_sandboxes(objects, [policy.name, *_selector_texts(policy)], namespace):
            objects.diagnostics.blind_spot(
                Code.RUN_TIME_SANDBOX,
                f"{policy.kind} `{policy.name}` selects no pod in these files and seems made for sandbox pods created "
                "at run time; add a Pod like them to have their paths checked",
                policy.span,
            )
    for account in accounts.all.values():
        node = account.node
        if account.declared and account not in accounts.users and _is_for_sandboxes(objects, [node.name], node.parent):
            objects.diagnostics.blind_spot(
                Code.RUN_TIME_SANDBOX,
                f"no pod in these files runs as {node}, which seems made for sandbox pods created at run time; add a "
                f"Pod like them, or check what it may do with `--sandbox {node.names[-1]}`",
                account.span,
            )


def _is_for_sandboxes(objects: Objects, texts: list[str], namespace: Node | None) -> bool:
    said = {word for text in texts for word in words(text)}
    if not said.isdisjoint(objects.table.sure_run_time_words):
        return True
    if not said.isdisjoint(objects.table.not_run_time_words):
        return False
    if namespace and namespace.labels.get("sandpath-zone") == "sandbox":
        return True
    return not said.union(words(namespace.name) if namespace else ()).isdisjoint(objects.table.run_time_words)


def _selector_texts(policy: Resource) -> Iterator[str]:
    """The keys and values by which a policy of any kind selects its pods."""
    spec = policy.tree.entries.get("spec")
    if isinstance(spec, Mapping):
        for key, tree in spec.entries.items():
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
