"""Forms clusters from Kubernetes deployments: together where they agree, as alternatives where they conflict."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence

from msgspec import Struct

from analyzer.catalog import Catalog, words
from analyzer.model.diagnostics import Code, Diagnostics
from analyzer.model.facts import Facts
from analyzer.model.facts.kubernetes import Cluster, Manifests, Resource
from analyzer.model.nodes import Deployment
from analyzer.model.structs import replace
from analyzer.model.tree import Mapping, Scalar, Tree
from analyzer.model.values import SymbolicString

_Key = tuple[str, str, str, str]
_UNNAMED = "cluster"
_NAMES_SHOWN = 3
_RIVALRY = ("", "", "", "")  # what deployments dispute that are alternatives whatever they define
_POD_SECURITY = "pod-security.kubernetes.io/enforce"


class _Known:
    def __init__(self, catalog: Catalog) -> None:
        table = catalog.table("manifests")
        self.running = frozenset(table["running"])
        self.restricting = frozenset(table["restricting"])
        self.environments: dict[str, str] = {word: row[0] for row in table["environments"] for word in row}
        self.production: str = table["environments"][0][0]


class _Member(Struct, frozen=True, eq=False):
    """`claims` are what it says about things that others define too. Two that claim differently are in conflict.

    It `runs` workloads in some namespaces and `restricts` some; the empty name stands for them all.
    """

    manifests: Manifests
    claims: dict[tuple[_Key, str], int]
    words: frozenset[str]
    environments: frozenset[str]
    runs: frozenset[str]
    restricts: frozenset[str]


def form_clusters(facts: Facts, diagnostics: Diagnostics) -> None:
    facts.add(form(facts.take(Manifests), diagnostics))


def form(manifests: Sequence[Manifests], diagnostics: Diagnostics) -> list[Cluster]:
    """A deployment that names no cluster is part of each one that is named."""
    known = _Known(Catalog())
    names = sorted({each.cluster for each in manifests if each.cluster})
    if len(names) > 1:
        diagnostics.note(
            Code.ASSUMED,
            f"Kubernetes deployments are read as {len(names)} separate clusters: {_listed(names)}",
            subject=tuple(names),
        )
    clusters = []
    for name in names or [""]:
        here = [each for each in manifests if each.cluster in (None, name)]
        clusters += _alternatives(name, _members(here, known), known, diagnostics)
    return clusters


def _alternatives(name: str, members: list[_Member], known: _Known, diagnostics: Diagnostics) -> list[Cluster]:
    choices = _choices(name, members, known)
    choices += _without_other_environments(name, choices, known, diagnostics)
    choices += _without_shelved(choices, diagnostics)
    uses = Counter(member for choice in choices for member in choice)
    title = f"cluster {name}" if name else _UNNAMED
    objects = {member: _object_names(member.manifests) for member in members}
    clusters = []
    for choice in choices:
        own = [member for member in choice if uses[member] < len(choices)]
        files = tuple(sorted({file for member in choice for file in member.manifests.deployment.files}))
        deployment = Deployment(f"{title} {'with' if own else 'from'} {_shown(own or choice)}", "kubernetes", files)
        deployment.origins = (name, *(member.manifests.deployment.name for member in own or choice))
        deployment.members = {member.manifests.deployment.name: objects[member] for member in choice}
        clusters.append(Cluster(deployment, name or _UNNAMED, _resources(choice)))
    for cluster in clusters:
        cluster.deployment.alternatives.update(other.deployment for other in clusters if other is not cluster)
    if len(clusters) > 1:
        _explain(members, diagnostics)
    return clusters


def _object_names(manifests: Manifests) -> frozenset[str]:
    return frozenset(f"{each.kind}/{each.namespace}/{each.name}" for each in manifests.resources)


def _members(manifests: list[Manifests], known: _Known) -> list[_Member]:
    definitions = Counter(key for each in manifests for key in {_key(resource) for resource in each.resources})
    numbers: dict[Hashable, int] = {}
    members = []
    for each in manifests:
        claims: dict[tuple[_Key, str], Hashable] = {}
        if alternatives := each.deployment.alternatives:
            claims[_RIVALRY, min(one.name for one in (each.deployment, *alternatives))] = each.deployment
        limits = frozenset(_key(resource) for resource in each.resources if resource.kind in known.restricting)
        for resource in each.resources:
            key = _key(resource)
            if definitions[key] == 1:
                continue
            if resource.kind == "Namespace":
                claims |= {(key, label): _frozen(value) for label, value in _metadata(resource, "labels").items()}
            else:
                # The same workload with and without a policy is two versions: the policy must not seal both.
                claims[key, ""] = (_content(resource), limits if resource.kind in known.running else None)
        markers = {marker.lower() for resource in each.resources for marker in resource.markers}
        said = frozenset(markers | {word for marker in markers for word in words(marker)})
        numbered = {subject: numbers.setdefault(claim, len(numbers)) for subject, claim in claims.items()}
        runs = frozenset(resource.namespace for resource in each.resources if resource.kind in known.running)
        members.append(_Member(each, numbered, said, _environments(said, known), runs, _restricted(each, known)))
    return members


def _restricted(manifests: Manifests, known: _Known) -> frozenset[str]:
    return frozenset(
        resource.name if resource.kind == "Namespace" else resource.namespace
        for resource in manifests.resources
        if resource.kind in known.restricting
        or (resource.kind == "Namespace" and _POD_SECURITY in _metadata(resource, "labels"))
    )


def _without_other_environments(
    name: str, choices: list[list[_Member]], known: _Known, diagnostics: Diagnostics
) -> list[list[_Member]]:
    """Further choices, so that each workload is scanned at least once with no other environment's restrictions."""
    usual = _environments(frozenset(words(name)), known) or frozenset([known.production])
    free: set[_Member] = set()
    sealed: dict[_Member, tuple[list[_Member], frozenset[str]]] = {}
    for choice in choices:
        restricting: defaultdict[str, set[frozenset[str]]] = defaultdict(set)
        for member in choice:
            for namespace in member.restricts if member.environments else ():
                restricting[namespace].add(member.environments)
        for member in (each for each in choice if each.runs):
            around = (each for namespace in ("", *member.runs) for each in restricting[namespace])
            foreign = frozenset[str]().union(
                *(each for each in around if each.isdisjoint(member.environments or usual))
            )
            if foreign:
                sealed.setdefault(member, (choice, foreign))
            else:
                free.add(member)
    further: dict[tuple[int, frozenset[str]], list[_Member]] = {}
    for member, (choice, foreign) in sealed.items():
        if member not in free and (id(choice), foreign) not in further:
            further[id(choice), foreign] = [
                each for each in choice if not each.environments or each.environments - foreign
            ]
            diagnostics.note(
                Code.ASSUMED,
                f"{_shown([member])} is also scanned without {_listed(sorted(foreign))}, "
                "whose restrictions may not apply to it",
                subject=(member.manifests.deployment.name, frozenset(foreign)),
            )
    return list(further.values())


def _without_shelved(choices: list[list[_Member]], diagnostics: Diagnostics) -> list[list[_Member]]:
    """Further choices, so that a policy that nothing deploys seals only the workloads that it is kept with."""
    further: dict[frozenset[_Member], list[_Member]] = {}
    for choice in choices:
        shelved = [member for member in choice if member.manifests.shelf and member.restricts]
        namespaces: defaultdict[str, set[str]] = defaultdict(set)
        for member in choice:
            if member.runs:
                namespaces[member.manifests.shelf] |= {"", *member.runs}
        for shelf, used in namespaces.items():
            foreign = [each for each in shelved if each.manifests.shelf != shelf and each.restricts & used]
            if foreign:
                kept = [member for member in choice if member not in foreign]
                further[frozenset(kept)] = kept
                message = f"nothing is seen to deploy {_shown(foreign)}, so the cluster is also scanned without that"
                left_out = frozenset(member.manifests.deployment.name for member in foreign)
                diagnostics.note(Code.NOT_DEPLOYED, message, subject=left_out)
    known = set(map(frozenset, choices))
    return [kept for members, kept in further.items() if members not in known]


def _shown(members: Iterable[_Member]) -> str:
    names = dict.fromkeys(member.manifests.deployment.name for member in members)
    return _listed([re.sub(r"^\.(?= |$)", "the top folder", name) for name in names])


def _choices(name: str, members: list[_Member], known: _Known) -> list[list[_Member]]:
    """Sets of members without conflict, each as full as can be, that between them hold every member."""
    choices: list[list[_Member]] = []
    placed: set[_Member] = set()
    # Versions that are for no one environment go first, so that each of them meets production.
    for seed in sorted(members, key=lambda member: (bool(member.environments), not member.claims)):
        if seed in placed:
            continue
        wanted = seed.environments or _environments(frozenset(words(name)), known) or frozenset([known.production])
        claimed: dict[tuple[_Key, str], int] = {}
        chosen = set()
        for member in sorted(members, key=lambda member: _distance(member, seed, wanted, placed, known)):
            if all(claimed.get(subject, claim) == claim for subject, claim in member.claims.items()):
                claimed |= member.claims
                chosen.add(member)
        placed |= chosen
        choices.append([member for member in members if member in chosen])
    return choices


def _distance(
    member: _Member, seed: _Member, wanted: frozenset[str], placed: set[_Member], known: _Known
) -> tuple[int, ...]:
    return (
        member is not seed,
        member.manifests.cluster is None,
        wanted.isdisjoint(member.environments),
        -len(member.words & seed.words),
        bool(member.environments) and known.production not in member.environments,
        member in placed,
    )


def _environments(said: frozenset[str], known: _Known) -> frozenset[str]:
    return frozenset(known.environments[word] for word in said if word in known.environments)


def _resources(members: list[_Member]) -> tuple[Resource, ...]:
    found: dict[_Key, Resource] = {}
    for member in members:
        for resource in member.manifests.resources:
            first = found.setdefault(_key(resource), resource)
            if first is not resource:
                # Terraform can add data to an object that it declares too.
                is_additive = resource.kind in ("Namespace", "ConfigMap", "Secret")
                tree = _merged(first.tree, resource.tree) if is_additive else first.tree
                markers = tuple(dict.fromkeys(first.markers + resource.markers))
                found[_key(resource)] = replace(first, tree=tree, markers=markers)
    return tuple(found.values())


def _merged(first: Mapping, second: Mapping) -> Mapping:
    entries = first.entries | second.entries
    for key, value in first.entries.items():
        other = entries[key]
        if isinstance(value, Mapping) and value is not other:
            entries[key] = _merged(value, other) if isinstance(other, Mapping) else value
    return Mapping(entries, second.keys | first.keys, first.span)


def _explain(members: list[_Member], diagnostics: Diagnostics) -> None:
    """Say for each deployment one object that makes it an alternative of an earlier one."""
    first: dict[tuple[_Key, str], _Member] = {}
    for member in members:
        disputed = [
            each for each, claim in member.claims.items() if first.setdefault(each, member).claims[each] != claim
        ]
        if disputed and disputed[0][0] != _RIVALRY:
            resource = next(each for each in member.manifests.resources if _key(each) == disputed[0][0])
            both = f"`{first[disputed[0]].manifests.deployment.name}` and `{member.manifests.deployment.name}`"
            message = f"{both} both define {resource.kind} `{resource.name}`, so they are scanned as alternatives"
            diagnostics.note(Code.ASSUMED, message, resource.span)


def _key(resource: Resource) -> _Key:
    return resource.group, resource.kind, resource.namespace, resource.name


def _metadata(resource: Resource, key: str) -> dict[str, Tree]:
    metadata = resource.tree.entries.get("metadata")
    found = metadata.entries.get(key) if isinstance(metadata, Mapping) else None
    return found.entries if isinstance(found, Mapping) else {}


def _content(resource: Resource) -> Hashable:
    body = {
        key: value for key, value in resource.tree.entries.items() if key not in ("apiVersion", "metadata", "status")
    }
    parts = (body, _metadata(resource, "labels"), _metadata(resource, "annotations"))
    return tuple(frozenset((key, _frozen(value)) for key, value in part.items()) for part in parts)


def _frozen(tree: Tree) -> Hashable:
    if isinstance(tree, Scalar):
        # Terraform spells a number or a string of known origin as a `SymbolicString`.
        known = tree.value.literal if isinstance(tree.value, SymbolicString) else None
        return known if known is not None else str(tree.value) if type(tree.value) is int else tree.value
    if isinstance(tree, Mapping):
        return frozenset((key, _frozen(value)) for key, value in tree.entries.items())
    return tuple(map(_frozen, tree.items))


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more
