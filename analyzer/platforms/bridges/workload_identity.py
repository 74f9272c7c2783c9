"""Workload identity: the tokens that pods hold or can have made, and the cloud identities that take them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from analyzer.model.assumptions import Assumption, all_of, assume, if_maybe
from analyzer.model.diagnostics import BlindSpot, Code
from analyzer.model.edges import THROUGH_HOST, Access, Cause, Edge, Mechanism
from analyzer.model.facts import terraform as tf
from analyzer.model.nodes import CREDENTIAL_HOLDER, Kind, Node, Zone
from analyzer.model.ports import ALL_PORTS, Ports
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.bridges.cluster_match import Hosting
from analyzer.platforms.bridges.pods import Pod, Pods
from analyzer.platforms.bridges.provider import Account, Claim, Cloud, Trust, hub
from analyzer.platforms.kubernetes.contents import ACCOUNTS, TOKENS, Member
from analyzer.platforms.kubernetes.fields import Field
from analyzer.platforms.kubernetes.objects import Objects
from analyzer.platforms.kubernetes.rbac.authorizer import CLUSTER
from analyzer.platforms.kubernetes.workloads import Workload

Row = Mapping[str, Any]

_NOT_DNS = ALL_PORTS - Ports.of([("tcp", 53, 53), ("udp", 53, 53), ("sctp", 53, 53)])
_NO_ROUTE = assume("it finds a way to the cloud's token service, to which network policy gives it no route")


class Naming(NamedTuple):
    """An annotation or a variable that says which identity to ask for. `by` reads as "whose annotation"."""

    cloud: str
    name: SymbolicString
    by: str
    span: Span


class _Token(NamedTuple):
    """`cloud` is empty for one that may be meant for any."""

    cloud: str
    audience: SymbolicString
    why: str
    span: Span
    assumption: Assumption | None = None


class _Holder(NamedTuple):
    claim: Claim
    cloud: str
    namings: tuple[Naming, ...]


def _annotations(objects: Objects, account: Account) -> dict[str, Field]:
    declared = objects.find("", "ServiceAccount", *account)
    return declared.at("metadata.annotations").entries() if declared else {}


def namings(objects: Objects, account: Account) -> list[Naming]:
    given = _annotations(objects, account)
    return [
        Naming(row["cloud"], name, "whose annotation", field.span)
        for row in objects.catalog.table("joins")["identities"]
        if (field := given.get(row["annotation"])) and (name := field.text()) and name.pieces
    ]


def account_of(workload: Workload) -> Account:
    return workload.namespace, str(workload.account)


def is_meant(cloud: Cloud, trust: Trust, name: SymbolicString) -> bool:
    """A name of which nothing is known is taken for that of an identity which trusts the account."""
    return trust.identity in cloud.identities(name) or (_is_opaque(name) and not trust.vague)


def _is_opaque(name: SymbolicString) -> bool:
    return len(name.pieces) == 1 and name.literal is None


class Tokens:
    """An `EdgeSource`. Making it adds the identities that are named and not declared."""

    def __init__(self, pods: Pods, clouds: Sequence[Cloud]) -> None:
        self._pods = pods
        self._built = built = pods.built
        self._objects = built.objects
        self._hosting: Hosting = pods.hosting
        self._clouds = {cloud.name: cloud for cloud in clouds}
        self._rows: dict[str, Row] = {row["cloud"]: row for row in self._objects.catalog.table("joins")["identities"]}
        self._hubs: dict[_Holder, Node] = {}
        self._holders: dict[Node, _Holder] = {}
        self._onward: defaultdict[Node, list[Edge]] = defaultdict(list)
        self._undeclared: dict[tuple[str, SymbolicString], Node] = {}
        self._files = {built.contents.pod_files(host): host for host in built.pools.hosts}
        self._namings = {workload: self._named_by(workload) for workload in built.endpoints}
        self._standing_in: dict[Node, Edge] = {}
        self._add_accounts()
        for workload in built.endpoints:
            self._review(workload)
            self._review_unasked(workload)

    def __call__(self, node: Node, holding: Access, /) -> Iterator[Edge]:
        if holding is Access.READ and node in self._files:
            yield from self._from_files(node, self._files[node])
        if holding is not Access.CONTROL:
            return
        yield from self._onward.get(node, ())
        if node in self._standing_in and node.zone is Zone.SANDBOX:
            yield self._standing_in[node]
        if holder := self._holders.get(node):
            yield from self._exchanges(node, holder)
        elif (pod := self._pods.all.get(node)) and pod.workload:
            for token in self._tokens(pod, pod.workload):
                yield self._to_token(node, holding, pod.workload, token)

    def _add_accounts(self) -> None:
        """Whoever makes a pod or mints a token has any account's, for any audience."""
        objects = self._objects
        spans = {account_of(each): each.account_span for each in self._built.endpoints}
        members = self._built.contents.members(ACCOUNTS, CLUSTER)
        unused = {key: each.node for each in members if (key := (each.namespace, each.names[0])) not in spans}
        spans |= {
            (each.resource.namespace, each.resource.name): each.span for each in objects.of_kind("", "ServiceAccount")
        }
        unseen = [(name, "default") for name in objects.namespaces if self._clouds]
        unseen += [account for cloud in self._clouds.values() for account in cloud.accounts()]
        for account in dict.fromkeys([*spans, *unseen]):
            named = tuple(namings(objects, account))
            for naming in named:
                self._elsewhere(naming, account)
            if named or self._clouds:
                node = self._hub(_Holder(Claim(account, None), "", named))
                span = spans.get(account) or self._place(account[0])
                self._built.contents.add(TOKENS, Member(node, account[0], account[1:], span))
                if account in unused:
                    # An account that is the sandbox stands for pods that no file shows.
                    self._standing_in[unused[account]] = _step(unused[account], node, "has pods with its token", span)

    def _place(self, namespace: str) -> Span:
        declared = self._objects.namespaces.get(namespace)
        return (declared and declared.span) or self._objects.cluster.resources[0].span

    def _named_by(self, workload: Workload) -> tuple[Naming, ...]:
        variables = {row["variable"]: cloud for cloud, row in self._rows.items() if "variable" in row}
        own = [
            Naming(variables[each.name], each.value, f"for which `{each.name}`", each.span)
            for each in self._built.injection.written[workload]
            if each.name in variables and each.value.pieces
        ]
        return (*own, *namings(self._objects, account_of(workload)))

    def _review(self, workload: Workload) -> None:
        held = {each.cloud for each in self._file_tokens(workload)} if self._namings[workload] else set()
        for naming in self._namings[workload]:
            if held.isdisjoint({naming.cloud, ""}) and "audience" in self._rows[naming.cloud]:
                continue
            if node := self._elsewhere(naming, account_of(workload)):
                self._objects.inventory.blind_spots.append(self._undeclared_identity(workload.node, node, naming))
            else:
                workload.node.traits |= {CREDENTIAL_HOLDER}

    def _undeclared_identity(self, pod: Node, identity: Node, naming: Naming) -> BlindSpot:
        """A placeholder is most likely filled in from the Terraform that sets up the cluster's workload identities."""
        cloud = self._clouds.get(naming.cloud)
        if _is_opaque(naming.name) and cloud and any(cloud.accounts()):
            message = f"{pod} asks for {identity}, taken for one that these files declare; none of those trusts it"
            return BlindSpot(pod, Code.ASSUMED, message, naming.span)
        message = f"{pod} asks for {identity}, which is not in these files, so what it allows is not known"
        return BlindSpot(pod, Code.MISSING_REFERENCE, message, naming.span)

    def _review_unasked(self, workload: Workload) -> None:
        asking = (cloud for name, cloud in self._clouds.items() if "audience" not in self._rows[name])
        for cloud in asking:
            for trust in cloud.trusts(self._hosting, Claim(account_of(workload), None)):
                if trust.on_request and not any(is_meant(cloud, trust, each.name) for each in self._namings[workload]):
                    message = (
                        f"{trust.identity} trusts the service account of {workload.node}, which does not name it; that "
                        "is not followed, though code in the pod can ask for its tokens itself"
                    )
                    self._objects.inventory.blind_spots.append(
                        BlindSpot(workload.node, Code.UNSUPPORTED, message, trust.span)
                    )

    def _elsewhere(self, naming: Naming, account: Account) -> Node | None:
        """The node of the identity, unless that is declared."""
        if cloud := self._clouds.get(naming.cloud):
            if cloud.identities(naming.name):
                return None
            trusts = cloud.trusts(self._hosting, Claim(account, None)) if self._may_be_any(naming) else ()
            if any(not each.vague for each in trusts):
                return None
        key = (naming.cloud, naming.name)
        if key not in self._undeclared:
            cluster, spelt = self._objects.cluster, str(naming.name)
            names = tuple(dict.fromkeys([spelt.rpartition("/")[2] or spelt, spelt]))
            noun = self._rows[naming.cloud]["noun"]
            node = Node(f"{cluster.scope}/{naming.cloud}/{spelt}", Kind.IDENTITY, names, noun, None, cluster.deployment)
            self._undeclared[key] = self._objects.graph.add(node)
        return self._undeclared[key]

    def _may_be_any(self, naming: Naming) -> bool:
        """An id that the cloud assigns cannot be compared with any in Terraform."""
        return _is_opaque(naming.name) or bool(self._rows[naming.cloud].get("assigned"))

    def _tokens(self, pod: Pod, workload: Workload) -> Iterator[_Token]:
        for token in self._file_tokens(workload):
            host = self._rows.get(token.cloud, {}).get("exchange")
            is_cut_off = self._pods.may_send(pod, "0.0.0.0/0", _NOT_DNS, host) is Tristate.NO
            yield token._replace(assumption=all_of(token.assumption, _NO_ROUTE if is_cut_off else None))
        for cloud in dict.fromkeys([*self._clouds, *(each.cloud for each in self._namings[workload])]):
            if agent := self._rows[cloud].get("agent"):
                yield from self._from_agent(pod, workload, cloud, agent)

    def _has_webhook(self, row: Row) -> bool:
        """A cluster that leaves the switch unset may have the webhook from a chart."""
        clusters = [each.resource for each in self._hosting.hosts] if "switch" in row else []
        return not clusters or any(not each or tf.literal(each.get(row["switch"])) != "false" for each in clusters)

    def _file_tokens(self, workload: Workload) -> Iterator[_Token]:
        """A webhook adds its token whether or not the account's own is mounted."""
        account = "/".join(account_of(workload))
        given = _annotations(self._objects, account_of(workload))
        for cloud, row in self._rows.items():
            if (
                "audience" in row
                and self._has_webhook(row)
                and (injected := _is_injected(row, workload, given)) is not Tristate.NO
            ):
                chosen = given.get(row.get("audience_annotation", ""))
                audience = (chosen and chosen.text()) or SymbolicString.of(row["audience"])
                assumption = if_maybe(injected, f"its label `{row.get('label')}` is true")
                yield _Token(cloud, audience, f"runs as service account `{account}`", workload.account_span, assumption)
        for container in workload.pod.exposed:
            volumes = [mount.volume for mount in container.mounts if mount.volume]
            for source in (item for volume in volumes for item in volume.at("projected.sources").items()):
                token = source["serviceAccountToken"]
                if given_audience := token["audience"].text():
                    why = f"is given a token of service account `{account}`"
                    yield _Token("", given_audience, why, token.span, container.assumption)

    def _from_agent(self, pod: Pod, workload: Workload, cloud: str, agent: Row) -> Iterator[_Token]:
        seats = self._pods.seats(pod)
        served = Tristate.any(group.agent for group, _ in seats) if seats else Tristate.YES
        reached = Tristate.any(
            self._pods.may_send(pod, address, Ports.tcp(port)) for address, port in agent["addresses"]
        )
        if agent.get("intercepts"):
            served &= reached & ~pod.on_host
        else:
            served &= reached | Tristate.MAYBE
        if served is not Tristate.NO:
            why = f"runs as service account `{'/'.join(account_of(workload))}`"
            assumption = if_maybe(served, f"{agent['name']} answers it")
            yield _Token(cloud, SymbolicString.of(agent["audience"]), why, workload.account_span, assumption)

    def _from_files(self, files: Node, host: Node) -> Iterator[Edge]:
        for guest, assumption in self._built.pools.guests(host):
            for token in self._file_tokens(guest):
                edge = self._to_token(files, Access.READ, guest, token)
                why, assumption = f"including {edge.target}", all_of(assumption, edge.assumes)
                yield replace(edge, why=why, via=Mechanism.ESCAPE, assumes=assumption, traits=THROUGH_HOST)

    def _to_token(self, source: Node, holding: Access, workload: Workload, token: _Token) -> Edge:
        target = self._hub(_Holder(Claim(account_of(workload), token.audience), token.cloud, self._namings[workload]))
        return Edge(
            source=source,
            requires=holding,
            target=target,
            grants=Access.CONTROL,
            via=Mechanism.IDENTITY,
            why=token.why,
            span=token.span,
            assumes=token.assumption,
        )

    def _hub(self, holder: _Holder) -> Node:
        if holder not in self._hubs:
            cluster, name = self._objects.cluster, "/".join(holder.claim.account)
            node = hub(f"{cluster.scope}/ServiceAccount/{name}/cloud-token", "a token of", name, cluster.deployment)
            self._hubs[holder], self._holders[node] = node, holder
        return self._hubs[holder]

    def _exchanges(self, token: Node, holder: _Holder) -> Iterator[Edge]:
        named = [each for each in holder.namings if holder.cloud in ("", each.cloud)]
        for cloud in (each for name, each in self._clouds.items() if holder.cloud in ("", name)):
            for trust in cloud.trusts(self._hosting, holder.claim):
                naming = next((n for n in named if n.cloud == cloud.name and is_meant(cloud, trust, n.name)), None)
                if self._hosting.admits(trust.identity) and (naming or not (trust.vague or trust.on_request)):
                    yield self._exchange(token, trust, naming)
        for naming in named:
            row = self._rows[naming.cloud]
            is_agents = holder.claim.audience == SymbolicString.of(row.get("agent", {}).get("audience", ""))
            if (node := self._undeclared.get((naming.cloud, naming.name))) and not (is_agents and "audience" in row):
                assumption = assume(f"{node}, which is not in these files, trusts the account")
                yield _step(token, node, f"{naming.by} names {node}", naming.span, assumption)

    def _exchange(self, token: Node, trust: Trust, naming: Naming | None) -> Edge:
        """Where both sides name each other the identity is meant to be held, and its grants are what to blame."""
        cause = None
        if trust.broad or not (naming or trust.chosen):
            advice = "trust only the service accounts that need this identity, by their full names"
            cause = Cause(f"trust:{trust.identity.name}", f"the trust of {trust.identity}", trust.span, advice)
        last = _step(token, trust.identity, trust.why, trust.span, trust.assumption, cause)
        if not naming or trust.chosen:
            return last
        stop = hub(f"{token.id}/{trust.identity.id}", "a request for", trust.identity.name, token.deployment)
        self._onward[stop].append(replace(last, source=stop))
        return _step(token, stop, f"{naming.by} names {trust.identity}", naming.span)


def _is_injected(row: Row, workload: Workload, given: Mapping[str, Field]) -> Tristate:
    if "label" in row:
        return workload.labels.get(row["label"], SymbolicString()).equals(SymbolicString.of("true"))
    skipped = workload.annotations.get(row["skip_annotation"])
    names = {name.strip() for name in skipped.string().split(",")} if skipped else set()
    is_skipped = bool(names) and all(each.name in names for each in workload.pod.exposed)
    return Tristate.of(row["annotation"] in given and bool(given[row["annotation"]].string()) and not is_skipped)


def _step(
    source: Node, target: Node, why: str, span: Span, assumption: Assumption | None = None, cause: Cause | None = None
) -> Edge:
    return Edge(
        source=source,
        requires=Access.CONTROL,
        target=target,
        grants=Access.CONTROL,
        via=Mechanism.IDENTITY,
        why=why,
        span=span,
        cause=cause,
        assumes=assumption,
    )
