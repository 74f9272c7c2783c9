"""Service accounts, and the tokens by which pods and Secrets hold them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from analyzer.model.assumptions import Assumption, assume, if_maybe
from analyzer.model.diagnostics import BlindSpot, Code
from analyzer.model.edges import Access, Cause, Edge, Mechanism
from analyzer.model.nodes import SYNTHETIC, Kind, Node
from analyzer.model.spans import Span
from analyzer.model.values import SymbolicString, Tristate
from analyzer.platforms.kubernetes.data import SECRET, Data
from analyzer.platforms.kubernetes.fields import Field
from analyzer.platforms.kubernetes.objects import Key, Objects
from analyzer.platforms.kubernetes.podspec import Container
from analyzer.platforms.kubernetes.rbac.authorizer import ACCOUNT_PREFIX, ACCOUNTS_GROUP, Authorizer, Subject
from analyzer.platforms.kubernetes.releases import AS_VALUES_SAY
from analyzer.platforms.kubernetes.workloads import Workload

NO_ROUTE = assume("the network policy that blocks every route to the API server is not enforced")

AUTOMOUNT = "automountServiceAccountToken"


class Account(Struct, frozen=True, eq=False):
    """A service account. `span` is where it is declared, or else first referred to."""

    node: Node
    key: Key
    subject: Subject
    span: Span
    declared: Field | None


class Token(Struct, frozen=True):
    """A pod's token for the API server."""

    account: Account
    why: str
    span: Span
    assumption: Assumption | None = None


class Accounts:
    """A cluster's service accounts, with the workloads that run as each and the tokens that those are given."""

    def __init__(self, objects: Objects, authorizer: Authorizer) -> None:
        self._objects = objects
        self._authorizer = authorizer
        self.all: dict[Key, Account] = {}
        self.users: defaultdict[Account, list[Workload]] = defaultdict(list)
        self.tokens: dict[Workload, Token] = {}
        for root in objects.of_kind("", "ServiceAccount"):
            self._get(root.resource.namespace, SymbolicString.of(root.resource.name), root.span)
        for binding in authorizer.bindings:
            name = binding.subject.name.literal or ""
            if name.startswith(ACCOUNT_PREFIX) and name.count(":") == 3:
                self._get(name.split(":")[2], SymbolicString.of(name.split(":")[3]), binding.span)
            elif name.startswith(f"{ACCOUNTS_GROUP}:"):
                self._get(name.split(":")[2], SymbolicString.of("default"), binding.span)

    def _get(self, namespace: str, name: SymbolicString, span: Span) -> Account:
        key = (namespace, str(name))
        if key not in self.all:
            declared = self._objects.find("", "ServiceAccount", *key)
            node = self._objects.node(Kind.IDENTITY, "ServiceAccount", key, "service account", declared)
            if not declared and key[1] == "default":
                # Every namespace has one, so it is only worth a word for what it may do.
                node.traits |= {SYNTHETIC}
            self.all[key] = Account(node, key, Subject.account(namespace, name), span, declared)
        return self.all[key]

    def add(self, workload: Workload, api_route: Tristate) -> None:
        """Connects a workload to its account, if it has a token. `api_route` says if it can call the API server."""
        account = self._get(workload.namespace, workload.account, workload.account_span)
        self.users[account].append(workload)
        token = min(self._tokens(workload, account), key=lambda offered: bool(offered.assumption), default=None)
        if token is None:
            return
        self.tokens[workload] = token
        assumption = token.assumption or (NO_ROUTE if api_route is Tristate.NO else None)
        self._connect(workload.node, Access.CONTROL, account.node, token.why, token.span, assumption)
        for binding, _ in self._authorizer.bindings_of(account.subject):
            if binding.role is None:
                message = f"{binding} gives {account.node} the {binding.role_name}, which is not in these files"
                self._objects.inventory.blind_spots.append(
                    BlindSpot(workload.node, Code.MISSING_REFERENCE, message, binding.span)
                )

    def _tokens(self, workload: Workload, account: Account) -> Iterator[Token]:
        """The pod's automount setting beats its controller's and its account's. A projected token needs none."""
        switch = workload.pod[AUTOMOUNT]
        if not switch.present and workload.kind.automount and account.declared:
            switch = account.declared[AUTOMOUNT]
        mounted = switch.truth(default=workload.kind.automount)
        if mounted is not Tristate.NO:
            assumption = if_maybe(mounted, f"`{AUTOMOUNT}`, whose value is not known, is on")
            assumption = AS_VALUES_SAY if workload.root.resource.is_opaque else assumption
            if workload.root.resource.started and not workload.pod["serviceAccountName"].present:
                assumption = assume("its launcher leaves it the default account and its token")
            yield Token(account, f"runs as {account.node}", workload.account_span, assumption)
        for container in workload.pod.exposed:
            yield from self._projected_tokens(container, account)

    def _projected_tokens(self, container: Container, account: Account) -> Iterator[Token]:
        """The tokens in a container's volumes that the API server accepts, going by their audience."""
        why = f"is given a token of {account.node}"
        for volume in container.volumes:
            for source in volume.at("projected.sources").items():
                token = source["serviceAccountToken"]
                audience = token["audience"]
                if audience.unknown:
                    yield Token(account, why, token.span, assume("the token's audience is the API server"))
                elif token.present and self._objects.table.api_audiences.match(audience.string("api")):
                    yield Token(account, why, token.span, container.assumption)

    def connect_secrets(self, data: Data) -> None:
        """The cluster fills a Secret of the token type with a lasting token of the account that it names."""
        for root in self._objects.of_kind("", SECRET):
            name = root.at("metadata.annotations")["kubernetes.io/service-account.name"]
            if root["type"].string() == "kubernetes.io/service-account-token" and name.string():
                account = self._get(root.resource.namespace, SymbolicString.of(name.string()), name.span)
                secret = data.get(SECRET, (root.resource.namespace, root.resource.name), root.span).node
                for access in (Access.READ, Access.CREDENTIAL):
                    self._connect(secret, access, account.node, f"which is a token of {account.node}", name.span)

    def connect_sharers(self) -> None:
        """Pods that run as one account hold each other's credential, if anything trusts that account."""
        for account, workloads in self.users.items():
            if len(workloads) < 2 or not self._is_trusted(account):
                continue
            hub = self._objects.hub(f"{account.node.names[-1]}/token", "the token of", account.node.name)
            for workload in workloads:
                node, span = workload.node, workload.account_span
                why = f"which {node} runs as too"
                self._objects.graph.connect(
                    Edge(
                        source=hub,
                        requires=Access.READ,
                        target=node,
                        grants=Access.CREDENTIAL,
                        via=Mechanism.IDENTITY,
                        why=why,
                        span=span,
                    )
                )
                if token := self.tokens.get(workload):
                    cause = Cause(
                        account.node.names[-1],
                        f"the shared {account.node}",
                        span,
                        "give the sandbox a service account of its own",
                    )
                    self._objects.graph.connect(
                        Edge(
                            source=node,
                            requires=Access.CONTROL,
                            target=hub,
                            grants=Access.READ,
                            via=Mechanism.IDENTITY,
                            why=token.why,
                            span=span,
                            cause=cause,
                            assumes=token.assumption,
                        )
                    )

    def _is_trusted(self, account: Account) -> bool:
        """Whether a cloud identity is tied to the account, or a binding names it."""
        annotations = account.declared.at("metadata.annotations").entries() if account.declared else {}
        if any(map(self._objects.table.account_annotations.match, annotations)):
            return True
        return any(binding.subject == account.subject for binding, _ in self._authorizer.bindings_of(account.subject))

    def _connect(
        self, source: Node, requires: Access, target: Node, why: str, span: Span, assumption: Assumption | None = None
    ) -> None:
        self._objects.graph.connect(
            Edge(
                source=source,
                requires=requires,
                target=target,
                grants=Access.CONTROL,
                via=Mechanism.IDENTITY,
                why=why,
                span=span,
                assumes=assumption,
            )
        )
