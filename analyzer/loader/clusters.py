"""Forms clusters from Kubernetes deployments: together where they agree, as alternatives where they conflict."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import permutations

from msgspec.structs import astuple

from analyzer.catalog import Catalog
from analyzer.loader.cluster_members import (
    ALTERNATIVES,
    ClusterMember,
    ObjectKey,
    Subject,
    Vocabulary,
    key_of,
    members_of,
)
from analyzer.model.diagnostics import Code, Diagnostics
from analyzer.model.facts import Facts
from analyzer.model.facts.kubernetes import UNNAMED_CLUSTER, Cluster, Manifests, Resource
from analyzer.model.nodes import Deployment
from analyzer.model.structs import replace
from analyzer.model.tree import Mapping

_NAMES_SHOWN = 3


def form_clusters(facts: Facts, diagnostics: Diagnostics) -> None:
    facts.add(form(facts.take(Manifests), diagnostics))


def form(deployments: Sequence[Manifests], diagnostics: Diagnostics) -> list[Cluster]:
    """The clusters that these deployments make. One that names no cluster is part of each that is named."""
    vocabulary = Vocabulary(Catalog())
    names = sorted({manifests.cluster for manifests in deployments if manifests.cluster})
    if len(names) > 1:
        diagnostics.note(
            Code.ASSUMED,
            f"Kubernetes deployments are read as {len(names)} separate clusters: {_listed(names)}",
            subject=tuple(names),
        )
    clusters = []
    for name in names or [""]:
        here = [manifests for manifests in deployments if manifests.cluster in (None, name)]
        clusters += _alternatives(name, members_of(here, vocabulary), vocabulary, diagnostics)
    return clusters


def _alternatives(
    name: str, members: list[ClusterMember], vocabulary: Vocabulary, diagnostics: Diagnostics
) -> list[Cluster]:
    """The versions of one cluster. Each is made of a choice among the members."""
    choices = _choices(name, members, vocabulary)
    choices += _without_other_environments(choices, vocabulary.usual_environments(name), diagnostics)
    choices += _without_shelved(choices, diagnostics)
    in_all = set(members).intersection(*choices)
    objects = {member: _object_names(member.manifests) for member in members}
    clusters = [_cluster(name, choice, in_all, objects) for choice in choices]
    if len(clusters) > 1:
        clusters = list(_sharing_resources(clusters))
    for cluster, other in permutations(clusters, 2):
        cluster.deployment.alternatives.add(other.deployment)
    if len(clusters) > 1:
        _explain(members, diagnostics)
    return clusters


def _cluster(
    name: str, choice: list[ClusterMember], in_all: set[ClusterMember], objects: dict[ClusterMember, frozenset[str]]
) -> Cluster:
    """One version of a cluster, named for the members that set it apart from the others."""
    own = [member for member in choice if member not in in_all]
    title = UNNAMED_CLUSTER if name in ("", UNNAMED_CLUSTER) else f"cluster {name}"
    title += f" with {_shown(own)}" if own else f" from {_shown(choice)}"
    deployment = Deployment(title, "kubernetes", _files(choice))
    deployment.origins = (name, *(member.manifests.deployment.name for member in own or choice))
    deployment.members = {member.manifests.deployment.name: objects[member] for member in choice}
    return Cluster(deployment, name or UNNAMED_CLUSTER, _resources(choice))


def _sharing_resources(clusters: list[Cluster]) -> Iterator[Cluster]:
    """The clusters, with one `Resource` for all that differ in their markers alone, so that it is read only once."""
    first: dict[Hashable, Resource] = {}
    for cluster in clusters:
        markers = {first.setdefault(astuple(replace(own, markers=())), own): own.markers for own in cluster.resources}
        yield replace(cluster, resources=tuple(markers), markers=markers)


def _files(members: list[ClusterMember]) -> tuple[str, ...]:
    return tuple(sorted({file for member in members for file in member.manifests.deployment.files}))


def _object_names(manifests: Manifests) -> frozenset[str]:
    return frozenset(f"{resource.kind}/{resource.namespace}/{resource.name}" for resource in manifests.resources)


def _without_other_environments(
    choices: list[list[ClusterMember]], usual: frozenset[str], diagnostics: Diagnostics
) -> list[list[ClusterMember]]:
    """Further choices, so that each workload is scanned at least once with no other environment's restrictions."""
    free: set[ClusterMember] = set()
    sealed: dict[ClusterMember, tuple[list[ClusterMember], frozenset[str]]] = {}
    for choice in choices:
        for member, foreign in _foreign_restrictions(choice, usual):
            if foreign:
                sealed.setdefault(member, (choice, foreign))
            else:
                free.add(member)
    further: dict[tuple[int, frozenset[str]], list[ClusterMember]] = {}
    for member, (choice, foreign) in sealed.items():
        if member not in free and (id(choice), foreign) not in further:
            kept = [other for other in choice if not other.environments or other.environments - foreign]
            further[id(choice), foreign] = kept
            diagnostics.note(
                Code.ASSUMED,
                f"{_shown([member])} is also scanned without {_listed(sorted(foreign))}, "
                "whose restrictions may not apply to it",
                subject=(member.manifests.deployment.name, foreign),
            )
    return list(further.values())


def _foreign_restrictions(
    choice: list[ClusterMember], usual: frozenset[str]
) -> Iterator[tuple[ClusterMember, frozenset[str]]]:
    """Each member that runs workloads, with the environments other than its own that restrict them."""
    restricting: defaultdict[str, set[frozenset[str]]] = defaultdict(set)
    for member in choice:
        for namespace in member.restricts:
            restricting[namespace].add(member.environments)
    for member in choice:
        if member.runs:
            own = member.environments or usual
            around = (environments for namespace in ("", *member.runs) for environments in restricting[namespace])
            yield member, frozenset[str]().union(*filter(own.isdisjoint, around))


def _without_shelved(choices: list[list[ClusterMember]], diagnostics: Diagnostics) -> list[list[ClusterMember]]:
    """Further choices, so that a policy that nothing deploys seals only the workloads that it is kept with."""
    further: dict[frozenset[ClusterMember], list[ClusterMember]] = {}
    for choice in choices:
        for foreign in _shelved_policies(choice):
            kept = [member for member in choice if member not in foreign]
            further[frozenset(kept)] = kept
            message = f"nothing is seen to deploy {_shown(foreign)}, so the cluster is also scanned without that"
            left_out = frozenset(member.manifests.deployment.name for member in foreign)
            diagnostics.note(Code.NOT_DEPLOYED, message, subject=left_out)
    existing = set(map(frozenset, choices))
    return [kept for members, kept in further.items() if members not in existing]


def _shelved_policies(choice: list[ClusterMember]) -> Iterator[list[ClusterMember]]:
    """For the workloads of each shelf, and for those of none, the members of other shelves that restrict them."""
    shelved = [member for member in choice if member.manifests.shelf]
    namespaces: defaultdict[str, set[str]] = defaultdict(set)
    for member in choice:
        if member.runs:
            namespaces[member.manifests.shelf] |= {"", *member.runs}
    for shelf, used in namespaces.items():
        if foreign := [member for member in shelved if member.manifests.shelf != shelf and member.restricts & used]:
            yield foreign


def _shown(members: Iterable[ClusterMember]) -> str:
    names = dict.fromkeys(member.manifests.deployment.name for member in members)
    return _listed([re.sub(r"^\.(?= |$)", "the top folder", name) for name in names])


def _choices(name: str, members: list[ClusterMember], vocabulary: Vocabulary) -> list[list[ClusterMember]]:
    """Sets of members without conflict, each as full as can be, that between them hold every member."""
    choices: list[list[ClusterMember]] = []
    placed: set[ClusterMember] = set()
    disputed = _disputed_claims(members)
    # Versions that are for no one environment go first, so that each of them meets production.
    for seed in sorted(members, key=lambda member: (bool(member.environments), not member.claims)):
        if seed in placed:
            continue
        wanted = seed.environments or vocabulary.usual_environments(name)
        claimed: dict[Subject, int] = {}
        chosen = set()
        for member in sorted(members, key=lambda member: _distance(member, seed, wanted, placed, vocabulary)):
            if all(claimed.get(subject, claim) == claim for subject, claim in disputed[member].items()):
                claimed |= disputed[member]
                chosen.add(member)
        placed |= chosen
        choices.append([member for member in members if member in chosen])
    return choices


def _disputed_claims(members: list[ClusterMember]) -> dict[ClusterMember, dict[Subject, int]]:
    """Each member's claims, less those on which all agree, as overlays do on most of their base."""
    versions = Counter(subject for subject, _ in {claim for member in members for claim in member.claims.items()})
    return {
        member: {subject: claim for subject, claim in member.claims.items() if versions[subject] > 1}
        for member in members
    }


def _distance(
    member: ClusterMember,
    seed: ClusterMember,
    wanted: frozenset[str],
    placed: set[ClusterMember],
    vocabulary: Vocabulary,
) -> tuple[int, ...]:
    """A key that sorts first the members which most likely run beside the seed."""
    return (
        member is not seed,
        member.manifests.cluster is None,
        wanted.isdisjoint(member.environments),
        -len(member.words & seed.words),
        bool(member.environments) and vocabulary.production not in member.environments,
        member in placed,
    )


def _resources(members: list[ClusterMember]) -> tuple[Resource, ...]:
    found: dict[ObjectKey, Resource] = {}
    for member in members:
        for resource in member.manifests.resources:
            first = found.setdefault(key_of(resource), resource)
            if first is not resource:
                # Terraform can add data to an object that it declares too.
                is_additive = resource.kind in ("Namespace", "ConfigMap", "Secret")
                tree = _merged(first.tree, resource.tree) if is_additive else first.tree
                markers = tuple(dict.fromkeys(first.markers + resource.markers))
                found[key_of(resource)] = replace(first, tree=tree, markers=markers)
    return tuple(found.values())


def _merged(first: Mapping, second: Mapping) -> Mapping:
    entries = first.entries | second.entries
    for key, value in first.entries.items():
        other = entries[key]
        if isinstance(value, Mapping) and value is not other:
            entries[key] = _merged(value, other) if isinstance(other, Mapping) else value
    return Mapping(entries, second.keys | first.keys, first.span)


def _explain(members: list[ClusterMember], diagnostics: Diagnostics) -> None:
    """Say for each deployment one object that makes it an alternative of an earlier one."""
    first: dict[Subject, ClusterMember] = {}
    for member in members:
        disputed = [
            subject
            for subject, claim in member.claims.items()
            if first.setdefault(subject, member).claims[subject] != claim
        ]
        if disputed and disputed[0][0] != ALTERNATIVES:
            resource = next(resource for resource in member.manifests.resources if key_of(resource) == disputed[0][0])
            both = f"`{first[disputed[0]].manifests.deployment.name}` and `{member.manifests.deployment.name}`"
            message = f"{both} both define {resource.kind} `{resource.name}`, so they are scanned as alternatives"
            diagnostics.note(Code.ASSUMED, message, resource.span)


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more
